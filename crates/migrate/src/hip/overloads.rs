//! Keeps the project's own overloads where HIP has one too and CUDA does not.

use std::ops::Range;

use super::Rewriter;
use super::vectors::{ELEMENTS, VectorTypes};
use crate::codes;
use crate::syntax::{Kind, Source};

const MARK: &str = "WAVELIFT_OWN_OVERLOAD";
/// HIP has these for more types than CUDA, such as `atomicMax` for `float`.
const FUNCTIONS: [&str; 9] = [
    "atomicAdd",
    "atomicSub",
    "atomicMin",
    "atomicMax",
    "atomicExch",
    "atomicCAS",
    "min",
    "max",
    "__ldg",
];

pub(super) fn rewrite(file: &mut Rewriter, vectors: &VectorTypes) {
    let source = file.source;
    // A host file can define its own `float4`, and then must not meet HIP's.
    let is_defined_at = |token: usize| {
        (source.before(token, 1) == "}" && source.text(token + 1) == ";")
            || (source.before(token, 1) == "struct" && source.text(token + 1) == "{")
    };
    let mut uses = source
        .names()
        .filter(|(_, name)| vectors.contains(name))
        .peekable();
    let has_vectors = uses.peek().is_some()
        && (file.has_extension("cu") || !uses.any(|(token, _)| is_defined_at(token)));
    // Members cannot tie with HIP's operators, and a definition outside its class must match.
    let mut class_ends: Vec<usize> = Vec::new();
    for (token, name) in file.names() {
        while class_ends.pop_if(|end| *end < token).is_some() {}
        match name {
            "struct" | "class" | "union" => class_ends.extend(class_end(source, token)),
            "operator"
                if has_vectors && !matches!(source.before(token, 1), "::" | "." | "->" | MARK) =>
            {
                operator(file, vectors, token, !class_ends.is_empty());
            }
            _ if FUNCTIONS.contains(&name)
                && class_ends.is_empty()
                && declares_for_device(source, token) =>
            {
                mark(file, token)
            }
            _ => {}
        }
    }
}

fn class_end(source: &Source, keyword: usize) -> Option<usize> {
    const LONGEST_HEAD: usize = 64;
    let is_aligned = source.text(keyword + 1).contains("align");
    let start = if is_aligned {
        source.closing(keyword + 2)? + 1
    } else {
        keyword
    };
    let open = (start..start + LONGEST_HEAD)
        .find(|&token| matches!(source.text(token), "{" | ";" | "(" | ")" | "="))?;
    source.closing(open).filter(|_| source.text(open) == "{")
}

fn mark(file: &mut Rewriter, name: usize) {
    file.edits
        .insert(file.source.span(name).start, format!("{MARK} "));
    file.support.insert("runtime.h");
}

/// Whether `name` is that of a `__device__` function being declared, and is not marked yet.
fn declares_for_device(source: &Source, name: usize) -> bool {
    let is_specifier =
        |&token: &usize| source.is(token, Kind::Name) || matches!(source.text(token), "&" | "*");
    let mut specifiers = (0..name)
        .rev()
        .take_while(is_specifier)
        .map(|token| source.text(token));
    source.text(name + 1) == "("
        && source.before(name, 1) != MARK
        && specifiers.any(|word| word == "__device__")
}

fn operator(file: &mut Rewriter, vectors: &VectorTypes, keyword: usize, in_class: bool) {
    let source = file.source;
    let Some(open) = (keyword + 2..keyword + 5).find(|&token| source.text(token) == "(") else {
        return;
    };
    let symbol: String = (keyword + 1..open)
        .map(|token| source.text(token))
        .collect();
    let Some(parameters) = source.arguments(open) else {
        return;
    };
    let definition = source
        .directive_at(keyword)
        .and_then(|directive| source.as_macro(directive));
    // In a macro, a parameter may stand for a vector type or for the operator's symbol.
    let is_argument = |name: &str| {
        definition
            .iter()
            .flat_map(|definition| definition.parameters.clone())
            .any(|token| source.text(token) == name)
    };
    let is_vector = |parameter: &Range<usize>| {
        let mut words = parameter.clone().map(|token| source.text(token));
        !words.clone().any(|word| word == "<") && words.any(|word| vectors.contains(word))
    };
    let generic = |parameter: &Range<usize>| {
        parameter
            .clone()
            .any(|token| is_argument(source.text(token)))
    };
    let is_arithmetic =
        symbol.starts_with(['+', '-', '*', '/', '%', '&', '|', '^', '~']) && symbol != "->";
    let has_a_twin =
        is_arithmetic || matches!(symbol.as_str(), "<<=" | ">>=") || is_argument(&symbol);
    if !has_a_twin || (in_class && parameters.len() < 2) {
        return;
    }
    let vector_count = parameters
        .iter()
        .filter(|parameter| is_vector(parameter))
        .count();
    let is_generic = parameters.iter().all(generic) && !parameters.is_empty() && !in_class;
    if vector_count == parameters.len() && vector_count > 0 || is_generic {
        mark(file, keyword);
    } else if !in_class
        && parameters
            .iter()
            .all(|parameter| is_template_parameter(source, keyword, parameter))
        && !parameters.is_empty()
    {
        let finding = codes::VECTOR_OPERATOR.finding(
            format!("for a vector type, HIP's element-wise operator{symbol} is called instead of this template"),
            "if that is wrong, add an overload for the vector type, marked WAVELIFT_OWN_OVERLOAD",
        );
        file.report(keyword, finding);
    } else if vector_count == 1
        && !is_element_wise(
            source,
            open,
            &symbol,
            parameters.iter().find(|parameter| !is_vector(parameter)),
        )
    {
        let finding = codes::VECTOR_OPERATOR.finding(
            format!("HIP's element-wise operator{symbol} is called instead of this one where an argument needs converting"),
            "give each scalar argument exactly this parameter's type, or make this a named function",
        );
        file.report(keyword, finding);
    }
}

/// Whether the type of `parameter` is just a parameter of the template that `keyword` is declared in.
fn is_template_parameter(source: &Source, keyword: usize, parameter: &Range<usize>) -> bool {
    let mut words = parameter
        .clone()
        .filter(|&token| !matches!(source.text(token), "const" | "volatile"));
    let Some(kind) = words.next() else {
        return false;
    };
    let mut head = (0..keyword)
        .rev()
        .take_while(|&token| !matches!(source.text(token), ";" | "{" | "}"));
    head.any(|token| {
        matches!(source.text(token), "class" | "typename")
            && source.text(token + 1) == source.text(kind)
    })
}

/// Whether an operator on a vector and a `scalar` seems to do what HIP's does.
fn is_element_wise(
    source: &Source,
    open: usize,
    symbol: &str,
    scalar: Option<&Range<usize>>,
) -> bool {
    let body = source
        .closing(open)
        .map(|close| close + 1)
        .filter(|&next| source.text(next) == "{");
    let (Some(body), Some(scalar)) = (body, scalar) else {
        return true;
    };
    let name = source.text(scalar.end - 1);
    let tokens = body..source.closing(body).unwrap_or(body);
    let uses = tokens
        .clone()
        .filter(|&token| source.text(token) == name)
        .count();
    let is_number = scalar
        .clone()
        .any(|token| ELEMENTS.contains(&source.text(token)));
    // Scaling is element-wise however it is written. Adding to a complex number is not.
    let scales = symbol.starts_with('*') || (symbol.starts_with('/') && scalar.start > open + 1);
    !is_number
        || scales
        || (uses > 1
            && !(symbol == "/" && tokens.into_iter().any(|token| source.text(token) == "*")))
}
