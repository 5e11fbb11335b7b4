//! What nvcc accepts and clang refuses or reads differently.

use std::collections::HashSet;
use std::ops::Range;

use super::Rewriter;
use crate::codes;
use crate::syntax::device::DeviceCode;
use crate::syntax::{Kind, Source};

pub(super) fn rewrite(file: &mut Rewriter, device_code: &DeviceCode) {
    let source = file.source;
    let mut type_parameters = HashSet::new();
    for (token, name) in file.names() {
        match name {
            "typename" | "class" if matches!(source.before(token, 1), "<" | ",") => {
                type_parameters.insert(source.text(token + 1));
            }
            "register" if !file.has_extension("c") => drop_register(file, token),
            "__launch_bounds__" => launch_bounds(file, token),
            _ if source.text(token + 1) == "<" && source.before(token, 1) == "::" => {
                dependent_template(file, token, &type_parameters)
            }
            _ => {}
        }
    }
    for token in 0..source.tokens.len() {
        if source.is_chevron(token, "<")
            && source.before(token, 1) != "operator"
            && file.is_cuda(token)
        {
            close_up_launch(file, token);
            if device_code.contains(token) {
                let finding = codes::DEVICE_LAUNCH.finding(
                    "HIP cannot launch a kernel from device code",
                    "launch it from the host, or do its work in a loop here",
                );
                file.refuse(token, finding);
            }
        }
    }
}

/// nvcc takes the call `Class<T>::function<N>(...)`, where C++ wants `template` before `function`.
fn dependent_template(file: &mut Rewriter, name: usize, type_parameters: &HashSet<&str>) {
    let source = file.source;
    let Some(close) = name
        .checked_sub(2)
        .filter(|&close| source.text(close) == ">")
    else {
        return;
    };
    let (Some(open), Some(end)) = (
        matching_angle(source, (0..=close).rev()),
        matching_angle(source, name + 1..source.tokens.len()),
    ) else {
        return;
    };
    let mut start = open.saturating_sub(1);
    while start >= 2 && source.before(start, 1) == "::" {
        start -= 2;
    }
    // After a type, this would be the function's definition.
    let lead = source.before(start, 1);
    let follows_type = matches!(lead, ">" | "*" | "&")
        || (start > 0 && source.is(start - 1, Kind::Name) && !matches!(lead, "return" | "else"));
    let is_dependent = (open..close).any(|token| type_parameters.contains(source.text(token)));
    if is_dependent && !follows_type && source.text(end + 1) == "(" {
        file.edits.insert(source.span(name).start, "template ");
    }
}

/// The partner of the angle bracket that `tokens` start with, within one expression.
pub(super) fn matching_angle(
    source: &Source,
    tokens: impl Iterator<Item = usize>,
) -> Option<usize> {
    const LONGEST_LIST: usize = 128;
    let mut depth = 0;
    let mut inside = tokens
        .take(LONGEST_LIST)
        .take_while(|&token| !matches!(source.text(token), ";" | "{" | "}" | "?" | "&&" | "||"));
    inside.find(|&token| {
        depth += i32::from(source.text(token) == "<") - i32::from(source.text(token) == ">");
        depth == 0
    })
}

/// C++17 removed the keyword, and nvcc still takes it.
pub fn drop_register(file: &mut Rewriter, token: usize) {
    let source = file.source;
    let declaration = (token..token + 8).map(|next| source.text(next));
    let names_a_register = declaration
        .take_while(|&text| text != ";")
        .any(|text| text.contains("asm"));
    let is_in_code = source.directive_at(token).is_none_or(|directive| {
        source
            .as_macro(directive)
            .is_some_and(|definition| definition.body.contains(&token))
    });
    if is_in_code && !names_a_register {
        let Range { start, end } = source.span(token);
        let spaces = source.bytes[end..]
            .iter()
            .take_while(|&&byte| byte == b' ')
            .count();
        file.edits.replace(start..end + spaces, "");
    }
}

/// HIP reads a second argument as waves per SIMD, where CUDA means blocks per multiprocessor.
fn launch_bounds(file: &mut Rewriter, token: usize) {
    let source = file.source;
    let has_hints = source.arguments(token + 1).is_some_and(|arguments| {
        arguments.len() > 1
            || arguments
                .iter()
                .any(|only| source.text(only.start) == "__VA_ARGS__")
    });
    if has_hints && source.before(token, 1) != "define" {
        file.replace(token, "WAVELIFT_LAUNCH_BOUNDS");
        file.support.insert("runtime.h");
    }
}

/// nvcc takes `<< <` and `>> >`, which is how some editors format a launch.
fn close_up_launch(file: &mut Rewriter, open: usize) {
    let source = file.source;
    let statement = (open + 3..source.tokens.len())
        .take_while(|&token| source.text(token) != ";" && !source.is_chevron(token, "<"));
    let close = statement
        .filter(|&token| source.is_chevron(token, ">"))
        .find(|&token| source.text(token + 3) != ">");
    let Some(close) = close else { return };
    for (first, text) in [(open, "<<<"), (close, ">>>")] {
        let bytes = source.span_of(first..first + 3);
        if source.bytes[bytes.clone()]
            .iter()
            .all(|byte| b"<> \t".contains(byte))
        {
            file.edits.replace(bytes, text);
        }
    }
}
