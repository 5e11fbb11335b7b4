//! `__shared__`, `__device__`, `__constant__` and `__managed__` variables, and their uses.

use std::collections::{HashMap, HashSet};

use super::File;
use super::outline::declaration::{Declaration, Declarator};
use super::outline::tokens::Tokens;
use super::outline::{Side, Variable};
use super::project::{Files, Unit, node};
use super::support::PRELUDE;
use crate::syntax::Source;

const SPACES: [&str; 4] = ["__shared__", "__managed__", "__constant__", "__device__"];
const GROUP: &str = "this_work_item::get_work_group<3>()";
/// The parameter that passes dynamic shared memory down the call graph.
pub const DYNAMIC: &str = "dynamic_local";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Storage {
    /// Constant in C++ already, which SYCL lets kernels read.
    Constant,
    /// `__constant__`, and nothing but its initializer gives it a value.
    Table,
    Device,
    Managed,
    Local,
    Dynamic,
}

/// Each name's meanings, with the files that can see them.
pub struct Globals<'a> {
    meanings: HashMap<&'a str, Vec<(Storage, HashSet<usize>)>>,
    exported: HashSet<&'a str>,
}

impl<'a> Globals<'a> {
    pub fn new(units: &[Unit<'a>], files: &Files) -> Self {
        let (mut on_host, mut exported) = (HashSet::new(), HashSet::new());
        for unit @ Unit {
            source, outline, ..
        } in units
        {
            let is_on_host = |token| {
                outline.owner(token).is_some_and(|owner| {
                    owner.side == Side::Host || is_symbol_argument(source, token)
                })
            };
            let uses = source
                .names()
                .filter(|&(token, _)| is_on_host(token) && outline.local(token).is_none());
            on_host.extend(uses.map(|(_, name)| name));
            for (declaration, declarator) in globals_of(unit) {
                exported.extend(
                    declaration
                        .has(source, "extern")
                        .then(|| source.text(declarator.name)),
                );
            }
        }
        let mut meanings: HashMap<_, Vec<_>> = HashMap::new();
        for unit in units {
            for (declaration, declarator) in globals_of(unit) {
                let source = unit.source;
                let is_fixed = |one: &Declarator| {
                    one.initializer.is_some() && !exported.contains(source.text(one.name))
                };
                let is_private =
                    |one: &Declarator| is_fixed(one) && !on_host.contains(source.text(one.name));
                let is_constant = |one: &Declarator| {
                    is_fixed(one) && !source.has(one.tokens.start..one.name, "*")
                };
                let (has, all) = (
                    |word| declaration.has(source, word),
                    &declaration.declarators,
                );
                let storage = match () {
                    _ if has("__shared__") && has("extern") => Storage::Dynamic,
                    _ if has("__shared__") => Storage::Local,
                    _ if has("__managed__") => Storage::Managed,
                    _ if has("constexpr") || (has("const") && all.iter().all(is_constant)) => {
                        Storage::Constant
                    }
                    _ if has("__constant__") && all.iter().all(is_private) => Storage::Table,
                    _ => Storage::Device,
                };
                let visible = files.below(files.above([unit.number]));
                meanings
                    .entry(source.text(declarator.name))
                    .or_default()
                    .push((storage, visible));
            }
        }
        Self { meanings, exported }
    }

    fn storage(&self, name: &str, file: usize) -> Option<Storage> {
        let mut all = self.meanings.get(name)?.iter();
        Some(all.find(|(_, files)| files.contains(&file))?.0)
    }
}

fn is_in_space(source: &Source, variable: &Variable) -> bool {
    SPACES
        .iter()
        .any(|space| variable.declaration.has(source, space))
}

fn globals_of<'u>(unit: &'u Unit) -> impl Iterator<Item = (&'u Declaration, &'u Declarator)> {
    let all = unit
        .outline
        .variables
        .iter()
        .filter(|one| one.scope.is_none() && is_in_space(unit.source, one));
    all.flat_map(|Variable { declaration, .. }| {
        declaration
            .declarators
            .iter()
            .map(move |one| (declaration, one))
    })
}

/// The functions and macros that declare dynamic shared memory, and its names outside them.
pub fn dynamic_users<'a>(units: &[Unit<'a>]) -> Vec<&'a str> {
    let mut users = Vec::new();
    for Unit {
        source, outline, ..
    } in units
    {
        for Variable { declaration, .. } in &outline.variables {
            if declaration.has(source, "__shared__") && declaration.has(source, "extern") {
                match outline.owner(declaration.specifiers.start) {
                    Some(owner) => users.push(node(source, owner)),
                    None => users.extend(
                        declaration
                            .declarators
                            .iter()
                            .map(|one| source.text(one.name)),
                    ),
                }
            }
        }
    }
    users
}

/// Whether the name at `token` is passed whole to a function such as `cudaMemcpyToSymbol`.
fn is_symbol_argument(source: &Source, token: usize) -> bool {
    const LONGEST_ARGUMENT: usize = 40;
    matches!(source.text(token + 1), "," | ")")
        && (token.saturating_sub(LONGEST_ARGUMENT)..token).any(|call| {
            source.text(call).contains("Symbol")
                && source
                    .arguments(call + 1)
                    .is_some_and(|all| all.iter().any(|one| one.end == token + 1))
        })
}

pub(super) fn rewrite_uses(file: &mut File) {
    let (source, outline) = (file.source, file.outline);
    for (token, name) in file.text.names() {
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

/// Runs when the names in types and initializers have been replaced.
pub(super) fn rewrite_declarations(file: &mut File) {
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
