//! The declarations of variables in CUDA's memory spaces.

use std::collections::HashSet;

use super::{DYNAMIC, SPACES, Storage, is_in_space};
use crate::sycl::File;
use crate::sycl::outline::declaration::{Declaration, Declarator};
use crate::sycl::outline::tokens::Tokens;
use crate::sycl::support::PRELUDE;

const GROUP: &str = "this_work_item::get_work_group<3>()";

/// Runs when the names in types and initializers have been replaced.
pub(in crate::sycl) fn rewrite_declarations(file: &mut File) {
    let (source, outline) = (file.source, file.outline);
    let mut done = HashSet::new();
    for variable in outline
        .variables
        .iter()
        .filter(|one| is_in_space(source, one))
    {
        let declaration = &variable.declaration;
        if !file.text.is_cuda(declaration.specifiers.start)
            || done.contains(&declaration.specifiers.start)
        {
            continue;
        }
        let name = source.text(declaration.declarators[0].name);
        match (
            &variable.scope,
            file.project.globals.storage(name, file.unit.number),
        ) {
            (None, Some(storage)) => global(file, declaration, storage),
            _ if declaration.has(source, "__shared__") => shared(file, declaration),
            _ if declaration.has(source, "const") => global(file, declaration, Storage::Constant),
            _ => {
                file.refuse(
                    declaration.specifiers.start,
                    "SYCL has no static variables in kernels",
                    "move it out of the function, and migrate again",
                );
            }
        }
        done.extend(declaration.specifiers.clone());
    }
    for (token, word) in file.text.names() {
        let is_in_code = source
            .directive_at(token)
            .is_none_or(|line| source.keyword(line) == "define" && line.start + 2 < token);
        if SPACES[..3].contains(&word) && !done.contains(&token) && is_in_code {
            file.refuse(
                token,
                &format!("this {word} is not in a plain declaration of variables"),
                "declare the variable without a macro or a template, and migrate again",
            );
        }
    }
}

/// Takes the storage class and the alignment out of the specifiers, and returns the alignment.
fn strip(file: &mut File, declaration: &Declaration) -> Option<Vec<u8>> {
    let source = file.source;
    let mut alignment = None;
    for token in declaration.specifiers.clone() {
        let word = source.text(token);
        if SPACES.contains(&word) || matches!(word, "static" | "extern" | "inline") {
            file.remove(token..token + 1);
        } else if matches!(word, "__align__" | "alignas")
            && !source.has(declaration.specifiers.start..token, "{")
        {
            let end = source.past(token + 1);
            alignment = Some(file.render(token + 2..end - 1));
            file.remove(token..end);
        }
    }
    alignment
}

/// The variable's type, with `middle` in the place of its name and of the `skipped` tokens after it.
fn type_of(
    file: &File,
    declaration: &Declaration,
    declarator: &Declarator,
    middle: &str,
    skipped: usize,
) -> Vec<u8> {
    let source = file.source;
    let part = |tokens: std::ops::Range<usize>| {
        if tokens.is_empty() {
            Vec::new()
        } else {
            file.render(tokens)
        }
    };
    let mut end = declarator.name + 1 + skipped;
    while end < declarator.tokens.end && matches!(source.text(end), "[" | "(" | ")") {
        end = source.past(end);
    }
    let prefix = part(declarator.tokens.start..declarator.name);
    let space: &[u8] = if prefix.is_empty() && !middle.starts_with(['*', '(']) {
        b""
    } else {
        b" "
    };
    let specifiers = part(declaration.specifiers.clone());
    [
        specifiers.trim_ascii(),
        space,
        &prefix,
        middle.as_bytes(),
        &part(declarator.name + 1 + skipped..end),
    ]
    .concat()
}

/// The address of dynamic shared memory, as a pointer to the array's elements.
fn dynamic_pointer(file: &File, declaration: &Declaration, declarator: &Declarator) -> Vec<u8> {
    let source = file.source;
    let skipped = source
        .closing(declarator.name + 1)
        .map_or(0, |close| close - declarator.name);
    let is_nested = source.text(declarator.name + 1 + skipped) == "[";
    let pointer = type_of(
        file,
        declaration,
        declarator,
        if is_nested { "(*)" } else { "*" },
        skipped,
    );
    let address = if file.project.passes_dynamic {
        DYNAMIC
    } else {
        "wavelift::local(wavelift::published_local)"
    };
    [
        b"reinterpret_cast<",
        &pointer[..],
        b">(",
        address.as_bytes(),
        b")",
    ]
    .concat()
}

fn put(file: &mut File, declaration: &Declaration, statements: &[Vec<u8>]) {
    let separator = format!(";{}", file.line_break(declaration.specifiers.start));
    file.replace(
        declaration.specifiers.start..declaration.end,
        statements.join(separator.as_bytes()),
    );
    file.need(PRELUDE);
}

fn shared(file: &mut File, declaration: &Declaration) {
    let source = file.source;
    let alignment = strip(file, declaration);
    let mut statements = Vec::new();
    for declarator in &declaration.declarators {
        let name = source.text(declarator.name).as_bytes();
        if declaration.has(source, "extern") {
            let start: &[u8] = if declarator.is_array(source) {
                b"auto *"
            } else {
                b"auto &"
            };
            let equals: &[u8] = if declarator.is_array(source) {
                b" = "
            } else {
                b" = *"
            };
            statements.push(
                [
                    start,
                    name,
                    equals,
                    &dynamic_pointer(file, declaration, declarator),
                ]
                .concat(),
            );
            continue;
        }
        let mut kind = type_of(file, declaration, declarator, "", 0);
        if declaration.has(source, "{") {
            let alias = [name, b"_type"].concat();
            statements.push([b"using ", &alias[..], b" = ", &kind].concat());
            kind = alias;
        }
        let (before, after) = match &alignment {
            Some(alignment) => {
                kind = [b"wavelift::aligned<", &kind[..], b", ", alignment, b">"].concat();
                ("", "->value")
            }
            None => ("*", ""),
        };
        let start = format!(" = {before}wavelift::group_local_memory_for_overwrite<");
        statements.push(
            [
                b"auto &",
                name,
                start.as_bytes(),
                &kind,
                format!(">({GROUP}){after}").as_bytes(),
            ]
            .concat(),
        );
    }
    put(file, declaration, &statements);
}

fn global(file: &mut File, declaration: &Declaration, storage: Storage) {
    let source = file.source;
    if matches!(storage, Storage::Constant | Storage::Table) {
        for token in declaration
            .specifiers
            .clone()
            .filter(|&token| source.text(token) == "__constant__")
        {
            match storage {
                Storage::Table => file.text.replace(token, "constexpr"),
                _ => file.remove(token..token + 1),
            }
        }
        return;
    }
    strip(file, declaration);
    let mut statements = Vec::new();
    for declarator in &declaration.declarators {
        let name = source.text(declarator.name);
        let is_extern = declaration.has(source, "extern") && declarator.initializer.is_none();
        // Without separate compilation, each of CUDA's sources has its own copy.
        let linkage = match file.project.globals.exported.contains(name) {
            true if is_extern => "extern ",
            true => "",
            false => "static ",
        };
        let value = declarator.initializer.clone();
        let is_unsized = source
            .words(declarator.name + 1..declarator.name + 3)
            .eq(["[", "]"]);
        let kind = match &value {
            Some(value) if is_unsized => {
                let length = source
                    .list(value.start + 1..value.end - 1)
                    .iter()
                    .filter(|one| !one.is_empty())
                    .count();
                type_of(file, declaration, declarator, &format!("[{length}]"), 2)
            }
            _ => type_of(file, declaration, declarator, "", 0),
        };
        let around =
            |before: &str, after: &str| [before.as_bytes(), &kind, after.as_bytes()].concat();
        let parameter = if file.project.passes_dynamic {
            format!("wavelift::local_unit *{DYNAMIC}")
        } else {
            String::new()
        };
        statements.push(match storage {
            Storage::Dynamic => [
                format!("static constexpr auto {name} = []({parameter}) {{ return ").as_bytes(),
                &dynamic_pointer(file, declaration, declarator),
                b"; }",
            ]
            .concat(),
            Storage::Local => around("static wavelift::work_group_static<", &format!("> {name}")),
            Storage::Managed if declarator.is_array(source) => around(
                &format!("{linkage}wavelift::device_global<std::add_pointer_t<"),
                &format!(">> {name}"),
            ),
            Storage::Managed => around(
                &format!("{linkage}wavelift::device_global<"),
                &format!(" *> {name}"),
            ),
            _ => around(
                &format!("{linkage}wavelift::device_global<"),
                &format!("> {name}"),
            ),
        });
        let helper = match storage {
            Storage::Managed if !is_extern => "managed_storage",
            _ if value.is_some() => "initial_value",
            _ => continue,
        };
        let value = value.map_or(Vec::new(), |value| {
            [b", ", &file.render(value)[..]].concat()
        });
        statements.push(
            [
                format!("static const wavelift::{helper} {name}_{helper}({name}").as_bytes(),
                &value,
                b")",
            ]
            .concat(),
        );
    }
    put(file, declaration, &statements);
}
