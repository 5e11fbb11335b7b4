//! `kernel<<<...>>>(...)` becomes a `parallel_for` whose lambda calls the kernel.

mod arguments;

use std::ops::Range;

use self::arguments::call;
use super::File;
use super::outline::Side;
use super::outline::declaration::is_builtin;
use super::outline::tokens::Tokens;
use super::support::PRELUDE;
use super::variables::DYNAMIC;
use crate::codes;
use crate::syntax::{Kind, Source};

pub struct Launch {
    pub kernel: Range<usize>,
    /// Grid, block, and perhaps dynamic shared memory and stream.
    pub configuration: Vec<Range<usize>>,
    /// Without their parentheses; `None` in a macro that holds only a part of a launch.
    arguments: Option<Range<usize>>,
}

impl Launch {
    /// The token of the kernel's name, without namespace and template arguments.
    pub fn name(&self, source: &Source) -> usize {
        let mut path = self
            .kernel
            .clone()
            .take_while(|&token| !matches!(source.text(token), "<" | "["));
        let names = path.by_ref().filter(|&token| source.is(token, Kind::Name));
        names.last().unwrap_or(self.kernel.start)
    }
}

pub fn find(source: &Source) -> impl Iterator<Item = Launch> {
    let opens = (1..source.tokens.len()).filter(|&token| {
        source.is_chevron(token, "<") && !matches!(source.before(token, 1), "operator" | "<")
    });
    opens.filter_map(|open| {
        let mut close = open + 3;
        while !source.is_chevron(close, ">") || source.text(close + 3) == ">" {
            if close >= source.tokens.len()
                || source.text(close) == ";"
                || source.is_chevron(close, "<")
            {
                return None;
            }
            close = source.past(close);
        }
        let end = source
            .closing(close + 3)
            .filter(|_| source.text(close + 3) == "(");
        Some(Launch {
            kernel: source.postfix_start(open - 1)..open,
            configuration: source.list(open + 3..close),
            arguments: end.map(|end| close + 4..end),
        })
    })
}

pub(super) fn rewrite(file: &mut File) {
    let source = file.source;
    for launch in find(source)
        .filter(|launch| file.text.is_cuda(launch.kernel.end))
        .collect::<Vec<_>>()
    {
        let (start, name) = (launch.kernel.start, launch.name(source));
        let is_split =
            (start..launch.configuration.last().map_or(start, |last| last.end)).any(|token| {
                source.is(token, Kind::DirectiveStart) || source.is(token, Kind::DirectiveEnd)
            });
        let is_whole = (2..=4).contains(&launch.configuration.len())
            && !is_split
            && !file.outline.declared.contains(&start);
        if file
            .outline
            .owner(start)
            .is_some_and(|owner| matches!(owner.side, Side::Device | Side::Kernel))
        {
            let finding = codes::DEVICE_LAUNCH.finding(
                "SYCL cannot launch a kernel from device code",
                "launch it from the host, or do its work in a loop here",
            );
            file.text.refuse(start, finding);
        } else if let Some(arguments) = launch.arguments.clone().filter(|_| is_whole) {
            let is_element = source.text(name + 1) == "[";
            let is_pointer = !file.project.kernels.contains_key(source.text(name))
                && file.project.own.declares(source.text(name));
            let is_indirect = file.outline.local(name).is_some()
                || is_element
                || is_pointer
                || source.is_member(name);
            let candidates = is_indirect.then(|| candidates(file, start));
            if candidates.as_ref().is_some_and(Vec::is_empty) {
                file.refuse(start, "this kernel is launched through a pointer, and SYCL must know it when it compiles", "choose with if or switch between launches by name, or make the kernel a template parameter");
            } else {
                submit(file, &launch, arguments, candidates);
            }
        } else {
            file.refuse(
                start,
                "a macro or a directive holds a part of this launch",
                "write the kernel, its configuration and its arguments together, and migrate again",
            );
        }
    }
}

/// The kernels whose address this file takes, as far as they can be named at the token `start`.
fn candidates(file: &File, start: usize) -> Vec<Vec<u8>> {
    let (source, outline) = (file.source, file.outline);
    let here = outline
        .owner(start)
        .and_then(|owner| owner.body.clone())
        .unwrap_or_default();
    let mut found = Vec::new();
    for (token, name) in source
        .names()
        .filter(|(_, name)| file.project.kernels.contains_key(name))
    {
        let is_launch = source.is_chevron(token + 1, "<");
        let end = source.closing_angle(token + 1).unwrap_or(token) + 1;
        let is_address = !is_launch
            && matches!(source.text(end), ";" | "," | ")" | "}" | ":")
            && outline.local(token).is_none();
        let declared = outline
            .functions
            .iter()
            .filter_map(|function| function.name)
            .find(|&other| source.text(other) == name);
        let is_concrete = here.contains(&token)
            || source
                .words(token + 1..end)
                .all(|word| is_builtin(word) || !word.starts_with(char::is_alphabetic));
        let text = file.render(source.postfix_start(token)..end);
        if is_address
            && is_concrete
            && declared.is_none_or(|first| first < start)
            && !outline.declared.contains(&token)
            && !found.contains(&text)
        {
            found.push(text);
        }
    }
    found
}

/// A launch through a pointer is compiled for each of `candidates`, and chooses when it runs.
fn submit(
    file: &mut File,
    launch: &Launch,
    arguments: Range<usize>,
    candidates: Option<Vec<Vec<u8>>>,
) {
    let (source, project) = (file.source, file.project);
    let name = source.text(launch.name(source));
    let has_lanes = project.may_reach(name, &project.uses_lanes);
    let is_passed = project.passes_dynamic && project.uses_dynamic.contains(name);
    let is_published = !project.passes_dynamic
        && project.may_reach(name, &project.uses_dynamic)
        && launch.configuration.len() > 2;
    let setting = |place: usize| {
        let given = launch.configuration.get(place).filter(|one| {
            one.len() > 1 || !matches!(source.text(one.start), "0" | "NULL" | "nullptr")
        });
        given.map(|one| file.render(one.clone()))
    };
    let queue = [
        b"wavelift::queue(",
        &setting(3).unwrap_or_default()[..],
        b")",
    ]
    .concat();
    let bytes = setting(2).unwrap_or(b"0".to_vec());
    let [groups, items] = [0, 1].map(|place| file.render(launch.configuration[place].clone()));
    let range: &[u8] = if has_lanes {
        b"wavelift::warp_range("
    } else {
        b"wavelift::nd_range("
    };
    let range = [range, &groups, b", ", &items, b")"].concat();

    let memory = format!("&{DYNAMIC}[0]");
    let (written, chosen) = (file.render(launch.kernel.clone()), project.fresh("chosen"));
    let kernel = candidates
        .as_ref()
        .map_or(&written[..], |_| chosen.as_bytes());
    let (captures, mut body) = call(
        file,
        launch,
        kernel,
        arguments.clone(),
        is_passed.then_some(&memory),
    );
    if is_published {
        body.splice(
            ..0,
            format!("wavelift::published_local = {memory}; ").into_bytes(),
        );
    }
    let attribute = if has_lanes {
        " [[sycl::reqd_sub_group_size(32)]]"
    } else {
        ""
    };
    let head = [
        b"[=",
        &captures[..],
        b"](sycl::nd_item<3>)",
        attribute.as_bytes(),
        b" {",
    ]
    .concat();
    let outer = file.line_break(launch.kernel.start);
    let line = format!("{outer}{}", if candidates.is_some() { "  " } else { "" });
    let parallel_for = |indent: &str| {
        let line = |more: &str| format!("{line}{indent}{more}").into_bytes();
        let fits = captures.is_empty() && !has_lanes && range.len() < 48;
        let between = if fits { b" ".to_vec() } else { line("    ") };
        [
            b"parallel_for(",
            &range[..],
            b",",
            &between,
            &head,
            &line(if fits { "  " } else { "      " }),
            &body,
            b";",
            &line(if fits { "" } else { "    " }),
            b"})",
        ]
        .concat()
    };
    let text = if is_passed || is_published {
        let handler = project.fresh("handler");
        let open = format!(
            ".submit([&](sycl::handler &{handler}) {{{line}  sycl::local_accessor<wavelift::local_unit> {DYNAMIC}(wavelift::local_units("
        );
        let next = format!("), {handler});{line}  {handler}.");
        [
            &queue,
            open.as_bytes(),
            &bytes,
            next.as_bytes(),
            &parallel_for("  "),
            format!(";{line}}})").as_bytes(),
        ]
        .concat()
    } else {
        [&queue[..], b".", &parallel_for("")].concat()
    };
    let text = candidates.map_or(text.clone(), |all| {
        let (open, close) = (
            format!(", [&](auto {chosen}) {{{line}"),
            format!(";{outer}}})"),
        );
        [
            b"wavelift::dispatch<",
            &all.join(&b", "[..])[..],
            b">(",
            &written,
            open.as_bytes(),
            &text,
            close.as_bytes(),
        ]
        .concat()
    });
    file.replace(launch.kernel.start..arguments.end + 1, text);
    file.need(PRELUDE);
}
