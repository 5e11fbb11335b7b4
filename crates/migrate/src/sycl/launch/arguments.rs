//! How the arguments of a launch get into its lambda.

use std::ops::Range;

use super::Launch;
use crate::sycl::File;
use crate::sycl::outline::declaration::is_builtin;
use crate::sycl::outline::tokens::Tokens;
use crate::syntax::Kind;

/// The lambda's captures after its `=`, and the call in it. CUDA evaluates arguments on the host, so
/// whatever is not a constant or a plain local variable is captured by its value.
pub(super) fn call(
    file: &mut File,
    launch: &Launch,
    kernel: &[u8],
    arguments: Range<usize>,
    first: Option<&String>,
) -> (Vec<u8>, Vec<u8>) {
    let source = file.source;
    let all = source.list(arguments.clone());
    let inside = |file: &File| {
        file.text
            .edits
            .render(source.span(arguments.start - 1).end..source.span(arguments.end).start)
    };
    let is_list = |token| {
        let word = source.text(token);
        word == "__VA_ARGS__"
            || source.is(token, Kind::DirectiveStart)
            || source.words(token..token + 3).all(|dot| dot == ".")
            || file.project.own.is_list(word)
    };
    let lead = |is_alone| {
        first.map_or(String::new(), |first| {
            format!("{first}{}", if is_alone { "" } else { ", " })
        })
    };
    if arguments.clone().any(is_list) {
        let (bound, values) = (
            file.project.fresh("with_arguments"),
            file.project.fresh("values"),
        );
        let captures = [
            format!(", {bound} = wavelift::bind(").as_bytes(),
            &inside(file),
            b")",
        ]
        .concat();
        let (open, close) = (
            format!("{bound}([&](auto... {values}) {{ "),
            format!("({}{values}...); }})", lead(false)),
        );
        return (
            captures,
            [open.as_bytes(), kernel, close.as_bytes()].concat(),
        );
    }
    let parameters = file
        .project
        .kernels
        .get(source.text(launch.name(source)))
        .filter(|names| names.len() >= all.len());
    let (mut captures, mut taken) = (Vec::new(), Vec::<String>::new());
    for (place, argument) in all
        .iter()
        .enumerate()
        .filter(|(_, one)| !stays(file, one))
        .collect::<Vec<_>>()
    {
        let word = source.text(argument.start);
        // A capture hides whatever else has its name in the lambda.
        let is_free = |name: &&str| {
            let mut kept = all
                .iter()
                .filter(|other| stays(file, other))
                .chain([&launch.kernel]);
            !kept.any(|other| source.has(other.clone(), name))
                && !file.project.own.has_macro(name)
                && source.directive_at(argument.start).is_none()
                && !taken.iter().any(|other| other == name)
        };
        let is_name = argument.len() == 1 && file.render(argument.clone()) == word.as_bytes();
        let liked = [
            is_name.then_some(word),
            parameters.map(|names| names[place]),
        ];
        let name = liked.into_iter().flatten().find(is_free).map(str::to_owned);
        let name = name.unwrap_or_else(|| file.project.fresh(&format!("argument{}", place + 1)));
        captures.extend(
            [
                format!(", {name} = ").into_bytes(),
                file.render(argument.clone()),
            ]
            .concat(),
        );
        let bytes = source.span_of(argument.clone());
        file.text.edits.remove_insertion(bytes.start);
        file.text.edits.replace(bytes, name.as_str());
        taken.push(name);
    }
    (
        captures,
        [
            kernel,
            b"(",
            lead(all.is_empty()).as_bytes(),
            &inside(file),
            b")",
        ]
        .concat(),
    )
}

/// Whether `argument` means the same inside the lambda.
fn stays(file: &File, argument: &Range<usize>) -> bool {
    let source = file.source;
    if let Some((declaration, declarator)) = file
        .outline
        .local(argument.start)
        .filter(|_| argument.len() == 1)
    {
        return !declarator.is_array(source)
            && !declaration.has(source, "static")
            && !declaration.has(source, "extern");
    }
    let is_constant = |word: &str| {
        word.starts_with(|first: char| !first.is_alphabetic() && !"_\"".contains(first))
            || is_builtin(word)
            || matches!(word, "NULL" | "nullptr" | "true" | "false" | "sizeof")
    };
    source.text(argument.start) == "{"
        || argument.clone().all(|token| {
            !file.outline.is_macro_parameter(token)
                && file
                    .project
                    .own
                    .expands_to(source.text(token), &is_constant)
        })
}
