//! The functions, macros and variables of a file, in every `#if` branch at once.
//!
//! HIP needs none of this, because there only names change. It is read from tokens, which cover
//! macro bodies and qualifiers that are macros, where the syntax tree has errors.

pub mod declaration;
pub mod tokens;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use self::declaration::{ATTRIBUTES, Declaration, Declarator};
use self::tokens::{KEYWORDS, Tokens};
use crate::syntax::{Kind, Source};

/// `__global__`, `__device__` and `__host__`, each with the macros that stand for it.
pub struct Markers<'a> {
    pub kernel: HashSet<&'a str>,
    pub device: HashSet<&'a str>,
    pub host: HashSet<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Host,
    Both,
    Device,
    Kernel,
    /// It runs wherever it is used.
    Macro,
}

pub struct Function {
    /// `None` for what is called without being named: an operator, a constructor or a lambda.
    pub name: Option<usize>,
    pub side: Side,
    /// What comes before the parameters.
    pub head: Range<usize>,
    /// Without their parentheses.
    pub parameters: Range<usize>,
    /// Without its braces.
    pub body: Option<Range<usize>>,
}

pub struct Variable {
    pub declaration: Declaration,
    /// Where its names can be used; `None` outside functions.
    pub scope: Option<Range<usize>>,
    pub is_member: bool,
}

pub struct Outline<'a> {
    pub functions: Vec<Function>,
    pub variables: Vec<Variable>,
    /// The names of the classes that the file defines.
    pub classes: Vec<usize>,
    /// The tokens that are names being declared.
    pub declared: HashSet<usize>,
    source: &'a Source,
    /// For each token, the innermost function or macro that holds it.
    owners: Vec<Option<u32>>,
    /// Each name's variables and declarators, in order.
    locals: HashMap<&'a str, Vec<(usize, usize)>>,
}

impl<'a> Outline<'a> {
    pub fn new(source: &'a Source, markers: &Markers) -> Self {
        let mut outline = Self {
            functions: Vec::new(),
            variables: Vec::new(),
            classes: Vec::new(),
            declared: HashSet::new(),
            source,
            owners: vec![None; source.tokens.len()],
            locals: HashMap::new(),
        };
        outline.read_scopes(0..source.tokens.len(), markers, false);
        for definition in source.macros() {
            outline.add(Function {
                name: Some(definition.name),
                side: Side::Macro,
                head: definition.name..definition.name,
                parameters: definition.parameters,
                body: Some(definition.body.clone()),
            });
            outline.read_scopes(definition.body, markers, true);
        }
        for (token, word) in source.names() {
            if markers.device.contains(word) && source.before(token, 1) == "]" {
                outline.read_lambda(token);
            }
        }
        outline
    }

    pub fn owner(&self, token: usize) -> Option<&Function> {
        Some(&self.functions[(*self.owners.get(token)?)? as usize])
    }

    /// The parameter or local variable that the name at `token` refers to.
    pub fn local(&self, token: usize) -> Option<(&Declaration, &Declarator)> {
        let all = self.locals.get(self.source.text(token))?;
        let visible = all.iter().rev().find_map(|&(variable, declarator)| {
            let Variable {
                declaration, scope, ..
            } = &self.variables[variable];
            let declarator = &declaration.declarators[declarator];
            let is_visible = declarator.name <= token && scope.as_ref()?.contains(&token);
            is_visible.then_some((declaration, declarator))
        });
        visible.filter(|_| !self.source.is_member(token) && self.source.before(token, 1) != "::")
    }

    pub fn is_macro_parameter(&self, token: usize) -> bool {
        let source = self.source;
        let directive = source.directive_at(token);
        let definition = directive.and_then(|directive| source.as_macro(directive));
        definition.is_some_and(|definition| source.has(definition.parameters, source.text(token)))
    }

    /// Walks namespaces and classes. In a macro, only functions with a qualifier count.
    fn read_scopes(&mut self, tokens: Range<usize>, markers: &Markers, in_macro: bool) {
        let source = self.source;
        // For each open brace, the name of its class.
        let mut scopes: Vec<Option<&str>> = Vec::new();
        let mut start = source.code_from(tokens.start);
        let mut token = start;
        while token < tokens.end {
            let word = source.text(token);
            let class = scopes.last().copied().flatten();
            let is_label = word == ":"
                && matches!(source.before(token, 1), "public" | "private" | "protected");
            let head = matches!(word, "{" | ";").then(|| Head::read(source, start..token));
            let mut next = token + 1;
            let mut ends_declaration = is_label || head.is_some() || word == "}";
            match head {
                None if word == "}" => drop(scopes.pop()),
                None => next = source.past(token),
                Some(Head::Scope(name)) if word == "{" => {
                    scopes.push(name.map(|name| source.text(name)));
                    self.classes.extend(name);
                    self.declared.extend(name);
                }
                Some(Head::Function {
                    name,
                    open,
                    is_operator,
                }) => {
                    let body = source.closing(token).map(|close| token + 1..close);
                    next = body.as_ref().map_or(next, |body| body.end + 1);
                    let text = source.text(name);
                    let is_constructor = class == Some(text)
                        || (source.before(name, 1) == "::" && source.before(name, 2) == text);
                    let function = Function {
                        name: Some(name).filter(|_| !is_operator && !is_constructor),
                        side: markers.side(source, start..open),
                        head: start..open,
                        parameters: open + 1..source.past(open) - 1,
                        body,
                    };
                    if !in_macro || function.side != Side::Host {
                        self.add(function);
                    }
                }
                _ if word == "{" => (next, ends_declaration) = (source.past(token), false),
                _ if in_macro => {}
                _ => self.add_variable(start, None, class.is_some()),
            }
            token = source.code_from(next);
            if ends_declaration {
                start = token;
            }
        }
    }

    fn read_lambda(&mut self, marker: usize) {
        let source = self.source;
        let open = (marker..marker + 3).find(|&token| source.text(token) == "(");
        let after = open.map_or(marker, |open| source.past(open));
        let brace = (after..after + 32).find(|&token| source.text(token) == "{");
        if let Some((brace, close)) = brace.and_then(|brace| Some((brace, source.closing(brace)?)))
        {
            self.add(Function {
                name: None,
                side: Side::Device,
                head: marker..marker + 1,
                parameters: open.map_or(after..after, |open| open + 1..after - 1),
                body: Some(brace + 1..close),
            });
        }
    }

    fn add(&mut self, function: Function) {
        let source = self.source;
        let end = function.body.as_ref().unwrap_or(&function.parameters).end;
        let whole = function.parameters.start.min(end)..end;
        self.owners[whole.clone()].fill(Some(self.functions.len() as u32));
        self.declared.extend(function.name);
        let mut parameter = function.parameters.start;
        while function.side != Side::Macro && parameter < function.parameters.end {
            let count = self.variables.len();
            self.add_declaration(
                Declaration::parse(source, parameter, true),
                Some(whole.clone()),
                false,
            );
            let rest = self
                .variables
                .get(count)
                .map_or(parameter, |one| one.declaration.end);
            let parts = source.split(rest..function.parameters.end, ",");
            parameter = source.code_from(parts.first().map_or(rest, |part| part.end) + 1);
        }
        if let Some(body) = function.body.clone() {
            self.read_body(body);
        }
        self.functions.push(function);
    }

    fn read_body(&mut self, body: Range<usize>) {
        let source = self.source;
        // Variables whose block has not ended yet, by the block's depth.
        let mut open = vec![self.variables.len()];
        let (mut token, mut starts_statement) = (source.code_from(body.start), true);
        while token < body.end {
            let word = source.text(token);
            if starts_statement
                && self
                    .variables
                    .last()
                    .is_none_or(|last| last.declaration.end < token)
            {
                let is_loop = source.before(token, 2) == "for";
                let end = is_loop.then(|| source.statement_end(token - 2)).flatten();
                self.add_variable(token, Some(token..end.unwrap_or(body.end)), false);
            }
            match word {
                "{" => open.push(self.variables.len()),
                "}" if open.len() > 1 => {
                    let inner = self.variables[open.pop().unwrap_or_default()..].iter_mut();
                    for scope in inner.filter_map(|variable| variable.scope.as_mut()) {
                        scope.end = scope.end.min(token);
                    }
                }
                _ => {}
            }
            starts_statement = matches!(word, ";" | "{" | "}")
                || (word == "(" && source.before(token, 1) == "for");
            token = source.code_from(token + 1);
        }
    }

    fn add_variable(&mut self, start: usize, scope: Option<Range<usize>>, is_member: bool) {
        self.add_declaration(
            Declaration::parse(self.source, start, false),
            scope,
            is_member,
        );
    }

    fn add_declaration(
        &mut self,
        declaration: Option<Declaration>,
        scope: Option<Range<usize>>,
        is_member: bool,
    ) {
        let Some(declaration) = declaration else {
            return;
        };
        for (number, declarator) in declaration.declarators.iter().enumerate() {
            self.declared.insert(declarator.name);
            if scope.is_some() {
                let same = self.locals.entry(self.source.text(declarator.name));
                same.or_default().push((self.variables.len(), number));
            }
        }
        self.variables.push(Variable {
            declaration,
            scope,
            is_member,
        });
    }
}

impl Markers<'_> {
    fn side(&self, source: &Source, head: Range<usize>) -> Side {
        let has =
            |words: &HashSet<&str>| source.words(head.clone()).any(|word| words.contains(word));
        match (has(&self.kernel), has(&self.device), has(&self.host)) {
            (true, ..) => Side::Kernel,
            (_, true, true) => Side::Both,
            (_, true, false) => Side::Device,
            _ => Side::Host,
        }
    }
}

/// What the tokens before a `{` or a `;` declare.
enum Head {
    /// A namespace, or the class of this name.
    Scope(Option<usize>),
    Function {
        name: usize,
        open: usize,
        is_operator: bool,
    },
    Other,
}

impl Head {
    fn read(source: &Source, tokens: Range<usize>) -> Self {
        let (mut head, mut token) = (Self::Other, tokens.start);
        while token < tokens.end {
            let (word, mut next) = (source.text(token), source.past(token));
            let is_function = matches!(head, Self::Function { .. });
            match word {
                "namespace" => return Self::Scope(None),
                "extern" if token + 2 == tokens.end && source.is(next, Kind::Literal) => {
                    return Self::Scope(None);
                }
                "enum" | "typedef" if source.text(tokens.end) == ";" => return Self::Other,
                "enum" => return Self::Other,
                "=" if !is_function => return Self::Other,
                // A member's braced initializer is not the constructor's body.
                ":" if is_function
                    && source.text(tokens.end) == "{"
                    && source.is(tokens.end - 1, Kind::Name) =>
                {
                    return Self::Other;
                }
                ":" | "->" | "=" => return head,
                "<" => next = source.closing_angle(token).map_or(next, |close| close + 1),
                "struct" | "class" | "union" => {
                    let is_aligned = ATTRIBUTES.contains(&source.text(next));
                    head = Self::Scope(Some(if is_aligned {
                        source.past(next + 1)
                    } else {
                        next
                    }));
                }
                "operator" => {
                    let open = (token + 2..tokens.end).find(|&open| source.text(open) == "(");
                    return open.map_or(Self::Other, |open| Self::Function {
                        name: token,
                        open,
                        is_operator: true,
                    });
                }
                _ if source.is(token, Kind::Name)
                    && !ATTRIBUTES.contains(&word)
                    && !KEYWORDS.contains(&word) =>
                {
                    let open = source
                        .call_after(token)
                        .filter(|&open| source.text(open + 1) != "*");
                    if let Some(open) = open {
                        head = Self::Function {
                            name: token,
                            open,
                            is_operator: false,
                        };
                        next = source.past(open);
                    }
                }
                _ => {}
            }
            token = source.code_from(next);
        }
        head
    }
}
