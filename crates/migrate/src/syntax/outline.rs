//! The declarations and named scopes of a file, from its syntax tree.

use std::ops::Range;

use tree_sitter::{Node, Parser};

use super::Source;

#[derive(Default)]
pub struct Outline {
    pub declarations: Vec<Declaration>,
    pub scopes: Vec<NamedScope>,
}

pub struct Declaration {
    pub name: String,
    pub place: Place,
}

pub enum Place {
    Global,
    /// Visible in these bytes only.
    Local(Range<usize>),
    /// In the class, scoped enum or namespace of this name.
    Member(String),
}

/// Bytes in which the members of a class or namespace can be named without qualification.
pub struct NamedScope {
    pub name: String,
    pub bytes: Range<usize>,
}

impl Outline {
    /// Records the declarations whose names start at one of the sorted offsets `suspects`.
    pub fn new(source: &Source, suspects: &[usize]) -> Self {
        let mut outline = Self::default();
        outline.add(&source.bytes, suspects);
        // To the grammar a macro's body is one token, so each gets a parse of its own.
        for definition in source.macros() {
            let body = source.span_of(definition.body);
            let first = suspects.partition_point(|&offset| offset < body.start);
            let inside = suspects[first..]
                .iter()
                .take_while(|offset| body.contains(offset));
            const PREFIX: &[u8] = b"void f(){";
            let inside: Vec<_> = inside
                .map(|offset| offset - body.start + PREFIX.len())
                .collect();
            if inside.is_empty() {
                continue;
            }
            let mut nested = Self::default();
            nested.add(
                &[PREFIX, &source.bytes[body.clone()], b";}"].concat(),
                &inside,
            );
            for Declaration { name, place } in nested.declarations {
                if !matches!(place, Place::Global) {
                    outline.declarations.push(Declaration {
                        name,
                        place: Place::Local(body.clone()),
                    });
                }
            }
        }
        outline
    }

    fn add(&mut self, text: &[u8], suspects: &[usize]) {
        let mut parser = Parser::new();
        let language = tree_sitter_cuda::LANGUAGE.into();
        parser
            .set_language(&language)
            .expect("the grammar matches the parser's version");
        let Some(tree) = parser.parse(text, None) else {
            return;
        };
        let mut cursor = tree.walk();
        // Each ancestor of the cursor's node and then the node, with its field name in its parent.
        let mut path = Vec::new();
        loop {
            let node = cursor.node();
            path.push((node, cursor.field_name()));
            self.add_scopes(text, &path);
            if cursor.goto_first_child() {
                continue;
            }
            if suspects.binary_search(&node.start_byte()).is_ok()
                && let Some(place) = declared_place(text, &path)
            {
                self.declarations.push(Declaration {
                    name: text_of(text, node),
                    place,
                });
            }
            loop {
                path.pop();
                if cursor.goto_next_sibling() {
                    break;
                }
                if !cursor.goto_parent() {
                    return;
                }
            }
        }
    }

    fn add_scopes(&mut self, text: &[u8], path: &Path) {
        let [.., (parent, _), (node, _)] = *path else {
            return;
        };
        let (names, bytes) = match node.kind() {
            "namespace_definition"
            | "class_specifier"
            | "struct_specifier"
            | "union_specifier"
            | "enum_specifier" => {
                let Some(body) = node.child_by_field_name("body") else {
                    return;
                };
                // The head holds the scope's own name and those of its bases.
                (node.start_byte()..body.start_byte(), body.byte_range())
            }
            "function_definition" => {
                let mut declarator = node;
                while let Some(inner) = inner_declarator(declarator) {
                    declarator = inner;
                }
                if declarator.kind() != "qualified_identifier" {
                    return;
                }
                (
                    declarator.byte_range(),
                    declarator.end_byte()..node.end_byte(),
                )
            }
            "using_declaration" if node.child(1).is_some_and(|next| next.kind() == "namespace") => {
                (node.byte_range(), node.end_byte()..parent.end_byte())
            }
            _ => return,
        };
        let words = text[names].split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
        self.scopes.extend(
            words
                .filter(|word| !word.is_empty())
                .map(|word| NamedScope {
                    name: String::from_utf8_lossy(word).into_owned(),
                    bytes: bytes.clone(),
                }),
        );
    }
}

type Path<'tree> = [(Node<'tree>, Option<&'tree str>)];

fn inner_declarator(node: Node) -> Option<Node> {
    match node.kind() {
        "reference_declarator" => node.named_child(0),
        _ => node.child_by_field_name("declarator"),
    }
}

fn text_of(text: &[u8], node: Node) -> String {
    String::from_utf8_lossy(&text[node.byte_range()]).into_owned()
}

/// `CHECK cudaMemset(p, 0, n);` parses as a variable of type `CHECK`, a macro that needs no semicolon.
fn is_call_after_macro(text: &[u8], path: &Path) -> bool {
    let [.., (declaration, _), (declarator, _), (name, _)] = *path else {
        return false;
    };
    let value = declarator.child_by_field_name("value");
    let is_macro = |kind: Node| {
        let spelling = &text[kind.byte_range()];
        kind.end_position().row < name.start_position().row
            || (spelling.len() > 1 && !spelling.iter().any(u8::is_ascii_lowercase))
    };
    value.is_some_and(|value| value.kind() == "argument_list")
        && declaration
            .child_by_field_name("type")
            .is_some_and(is_macro)
}

/// Where the name at the end of `path` is declared, if this is its declaration.
fn declared_place(text: &[u8], path: &Path) -> Option<Place> {
    let [ref outer @ .., (parent, _), (name, field)] = *path else {
        return None;
    };
    let ancestors = match (parent.kind(), field) {
        (_, Some("declarator")) | ("reference_declarator" | "structured_binding_declarator", _) => {
            &path[..path.len() - 1]
        }
        ("enumerator" | "alias_declaration", Some("name")) => outer,
        (_, Some("name")) if parent.child_by_field_name("body").is_some() => outer,
        _ => return None,
    };
    let is_function = parent.kind() == "function_declarator" || is_call_after_macro(text, path);
    let local = |scope: &Node| Some(Place::Local(name.start_byte()..scope.end_byte()));
    let in_function = ancestors
        .iter()
        .any(|(node, _)| node.kind() == "compound_statement");
    let mut is_parameter = false;
    for (node, _) in ancestors.iter().rev() {
        let own_name = || {
            node.child_by_field_name("name")
                .map(|name| text_of(text, name))
        };
        match node.kind() {
            "parameter_list" | "template_parameter_list" => is_parameter = true,
            // In a function, `int n(a * warpSize);` declares no function.
            "declaration" if is_parameter && in_function => return None,
            "function_definition"
            | "declaration"
            | "field_declaration"
            | "type_definition"
            | "lambda_expression"
            | "template_declaration"
            | "catch_clause"
                if is_parameter =>
            {
                return local(node);
            }
            // `MACRO cudaFree(p);` parses as a declaration, and a real one would name CUDA's function.
            "compound_statement" if is_function => return None,
            "compound_statement" | "for_statement" | "for_range_loop" | "if_statement"
            | "while_statement" => return local(node),
            "enum_specifier" if node.child(1).is_none_or(|next| next.is_named()) => {}
            "class_specifier" | "struct_specifier" | "union_specifier" | "enum_specifier" => {
                return Some(own_name().map_or(Place::Local(node.byte_range()), Place::Member));
            }
            "namespace_definition" => {
                if let Some(name) = own_name() {
                    let innermost = name.rsplit("::").next().unwrap_or_default();
                    return Some(Place::Member(innermost.trim().to_owned()));
                }
            }
            _ => {}
        }
    }
    Some(Place::Global)
}
