//! The uses of global variables, and the parameter for dynamic shared memory.

use super::{DYNAMIC, Storage, indices, is_symbol_argument};
use crate::sycl::File;
use crate::sycl::outline::Side;
use crate::sycl::outline::tokens::Tokens;
use crate::sycl::support::PRELUDE;

pub(in crate::sycl) fn rewrite_uses(file: &mut File) {
    let (source, outline) = (file.source, file.outline);
    for (token, name) in file.text.names() {
        if source.text(token + 1) == "[" {
            indices::keep_wrapping(file, token);
        }
        let is_global = !source.is_member(token)
            && !outline.declared.contains(&token)
            && outline.local(token).is_none()
            && !outline.is_macro_parameter(token);
        if let Some(storage) = file
            .project
            .globals
            .storage(name, file.unit.number)
            .filter(|_| is_global)
        {
            global_use(file, token, storage);
        }
    }
    pass_dynamic(file);
}

fn global_use(file: &mut File, token: usize, storage: Storage) {
    let source = file.source;
    let is_measured =
        (1..=3).any(|distance| matches!(source.before(token, distance), "sizeof" | "decltype"));
    let is_subscripted = source.text(token + 1) == "[";
    let is_value =
        is_measured || !(file.is_in_host_function(token) || is_symbol_argument(source, token));
    let argument = if file.project.passes_dynamic {
        format!("({DYNAMIC})")
    } else {
        "()".to_owned()
    };
    let (before, after) = match storage {
        Storage::Managed => ("wavelift::managed(", ")"),
        Storage::Device if is_value && !is_subscripted => ("", ".get()"),
        Storage::Local if is_value => ("wavelift::local(", ")"),
        Storage::Dynamic if is_value => ("", argument.as_str()),
        Storage::Table
            if file.is_on_device(token)
                && matches!(source.before(token, 1), "(" | "," | "&")
                && matches!(source.text(token + 1), "," | ")")
                && !is_measured =>
        {
            ("wavelift::writable(", ")")
        }
        _ => return,
    };
    let start = source.postfix_start(token);
    let name: String = source.words(start..token + 1).collect();
    file.replace(start..token + 1, format!("{before}{name}{after}"));
    file.need(PRELUDE);
}

/// Gives each function on the way to dynamic shared memory a first parameter, and each call of it the argument.
fn pass_dynamic(file: &mut File) {
    let (source, outline, project) = (file.source, file.outline, file.project);
    for (token, name) in file.text.names() {
        let is_function = project.uses_dynamic.contains(name)
            && project.globals.storage(name, file.unit.number).is_none();
        let Some(open) = source
            .call_after(token)
            .filter(|_| project.passes_dynamic && is_function)
        else {
            continue;
        };
        let is_declaration = outline.declared.contains(&token);
        let owner = outline.owner(if is_declaration { open + 1 } else { token });
        let declared = outline
            .functions
            .iter()
            .find(|function| function.name == Some(token));
        let is_device = declared
            .or(owner)
            .is_some_and(|function| matches!(function.side, Side::Device | Side::Kernel));
        if !is_device || outline.local(token).is_some() {
            continue;
        }
        let text = if is_declaration {
            format!("wavelift::local_unit *{DYNAMIC}")
        } else {
            DYNAMIC.to_owned()
        };
        match (source.text(open + 1), source.text(open + 2)) {
            ("void", ")") => file.text.replace(open + 1, &text),
            (")", _) => file.text.replace(open, &format!("({text}")),
            _ if source.span(open).end < source.span(open + 1).start => {
                file.text.replace(open, &format!("({text},"))
            }
            _ => file.text.replace(open, &format!("({text}, ")),
        }
        file.need(PRELUDE);
    }
}
