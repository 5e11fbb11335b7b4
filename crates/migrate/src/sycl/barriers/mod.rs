//! Returns before a barrier. CUDA's barrier does not wait for threads that have returned, and
//! SYCL's does. So such a work-item clears a flag, skips all work, and goes on to each barrier.

mod statement;
mod values;
mod varying;

use std::ops::Range;

use self::statement::{Shape, Statement};
use self::varying::Varying;
use super::groups::{self, Group};
use super::outline::declaration::Declaration;
use super::outline::tokens::Tokens;
use super::outline::{Function, Side};
use super::project::{Unit, node};
use super::{File, support};
use crate::codes;
use crate::syntax::Kind;

/// Whether the name at `token` is one of CUDA's own barriers for a block.
pub fn is_barrier(unit: &Unit, token: usize) -> bool {
    match unit.source.text(token) {
        "sync" => {
            unit.source.text(token + 1) == "("
                && groups::operand(unit, token)
                    .is_some_and(|group| groups::kind(unit, group) != Some(Group::Lanes))
        }
        "Sum" | "Reduce" | "InclusiveSum" | "ExclusiveSum" => {
            unit.source.is_member(token)
                && unit
                    .source
                    .names()
                    .any(|(_, name)| matches!(name, "BlockReduce" | "BlockScan"))
        }
        word => word.starts_with("__syncthreads"),
    }
}

pub(super) fn rewrite(file: &mut File) {
    let source = file.source;
    for function in &file.outline.functions {
        let waits = matches!(function.side, Side::Kernel | Side::Device)
            && file.project.uses_barrier.contains(node(source, function));
        let Some(tokens) = function.body.clone().filter(|_| waits) else {
            continue;
        };
        let Some(body) = Statement::all(source, tokens.clone(), 0) else {
            let early = tokens.clone().find(|&token| source.text(token) == "return");
            if let Some(token) = early.filter(|&token| leads_to_barrier(file, token..tokens.end)) {
                report(
                    file,
                    token,
                    "macros or directives hide the function's structure",
                );
            }
            continue;
        };
        let is_void =
            source.has(function.head.clone(), "void") && !source.has(function.head.clone(), "*");
        let parameters = function
            .parameters
            .clone()
            .filter(|_| function.side == Side::Device && is_void);
        let mut plan = Plan {
            varying: Varying::new(file, &body, parameters),
            flag: file.project.fresh("active"),
            file,
            edits: Vec::new(),
        };
        let Some((token, outcome)) = plan.function(function, &body, is_void) else {
            continue;
        };
        let edits = plan.edits;
        if let Err(obstacle) = outcome {
            report(file, token, obstacle);
            continue;
        }
        // Backwards, because what opens here goes before what other passes have opened.
        for (bytes, text) in edits.into_iter().rev() {
            match bytes.is_empty() {
                true => file.text.edits.prepend(bytes.start, text),
                false => file.text.edits.replace(bytes, text),
            }
        }
        file.need(support::PRELUDE);
    }
}

fn report(file: &mut File, token: usize, obstacle: &str) {
    let cause = format!("work-items that leave here miss a later barrier, and {obstacle}");
    let remedy = "unless the whole block decides alike, let all of it reach each barrier, and guard the work instead";
    file.text
        .refuse(token, codes::MISSED_BARRIER.finding(cause, remedy));
}

fn leads_to_barrier(file: &File, mut tokens: Range<usize>) -> bool {
    let File {
        source,
        project,
        unit,
        outline,
        ..
    } = file;
    tokens.any(|token| {
        is_barrier(unit, token)
            || (project.uses_barrier.contains(source.text(token))
                && source.is(token, Kind::Name)
                && outline.local(token).is_none())
    })
}

/// Says what stands in the way.
type Outcome = Result<(), &'static str>;

/// Edits that are made only if all of them can be.
struct Plan<'f> {
    file: &'f File<'f>,
    varying: Varying<'f>,
    flag: String,
    edits: Vec<(Range<usize>, String)>,
}

impl Plan<'_> {
    /// `None` if every work-item reaches each barrier already; else the first place where some leave.
    fn function(
        &mut self,
        function: &Function,
        body: &[Statement],
        is_void: bool,
    ) -> Option<(usize, Outcome)> {
        let source = self.file.source;
        let last = body
            .iter()
            .rposition(|statement| leads_to_barrier(self.file, statement.tokens.clone()))?;
        let last_barrier = body[last]
            .tokens
            .clone()
            .rfind(|&token| leads_to_barrier(self.file, token..token + 1))?;
        // A final `if (i < n) { ... }` is a return by another spelling.
        let tail = &body[last];
        let is_guard = last + 1 == body.len()
            && matches!(tail.shape, Shape::If(_))
            && tail.parts.len() == 1
            && self.varying.is(tail.control());
        let early = body[..=last]
            .iter()
            .enumerate()
            .find_map(|(place, statement)| {
                let token = self.varying.early_return(statement, false)?;
                let may_repeat = ["for", "while"]
                    .iter()
                    .any(|word| source.has(statement.tokens.start..token, word));
                (token < last_barrier || may_repeat).then_some((place, token))
            });
        let (first, token) = early.or(is_guard.then_some((last, tail.tokens.start)))?;
        let mut predicate = || {
            if !is_void || source.has(function.body.clone().unwrap_or_default(), "goto") {
                return Err("the function has a result or a goto");
            }
            let (start, flag) = (body[first].tokens.start, self.flag.clone());
            let line = self.file.line_break(start);
            let is_first = self.is_plain_guard(&body[first]);
            if is_first {
                let condition = body[first].control();
                self.replace(start..condition.start, format!("bool {flag} = !("));
                self.replace(condition.end..body[first].tokens.end, ");".to_owned());
            } else if early.is_some() {
                self.before(start, format!("bool {flag} = true;{line}"));
            }
            self.list(&body[first + usize::from(is_first)..last + usize::from(!is_guard)])?;
            if is_guard {
                let condition = tail.control();
                let opening = if early.is_some() {
                    format!("{flag} = {flag} && (")
                } else {
                    format!("bool {flag} = (")
                };
                self.replace(tail.tokens.start..condition.start, opening);
                self.replace(condition.end..condition.end + 1, ");".to_owned());
                self.branch(&tail.parts[0])?;
            } else if let Some(next) = body.get(last + 1) {
                self.after(
                    tail.tokens.end - 1,
                    format!(
                        "{}if (!{flag}) return;",
                        self.file.line_break(next.tokens.start)
                    ),
                );
            }
            Ok(())
        };
        Some((token, predicate()))
    }

    /// Whether it is `if (...) return;` and nothing more.
    fn is_plain_guard(&self, statement: &Statement) -> bool {
        let rest = self
            .file
            .source
            .words(statement.control().end + 1..statement.tokens.end);
        matches!(statement.shape, Shape::If(_))
            && rest
                .filter(|word| !matches!(*word, "{" | "}"))
                .eq(["return", ";"])
    }

    fn list(&mut self, statements: &[Statement]) -> Outcome {
        let source = self.file.source;
        let mut run = Vec::new();
        for statement in statements {
            let tokens = statement.tokens.clone();
            let declaration = matches!(statement.shape, Shape::Simple)
                .then(|| Declaration::parse(source, tokens.start, false))
                .flatten();
            let is_shared =
                leads_to_barrier(self.file, tokens.clone()) || statement.has_jump(source);
            let is_alias = matches!(
                source.text(tokens.start),
                "using" | "static_assert" | "namespace" | "struct" | ";"
            );
            let follows_directive =
                source.is(self.lead(tokens.start).wrapping_sub(1), Kind::DirectiveEnd);
            if is_shared || is_alias || follows_directive || declaration.is_some() {
                self.guard(std::mem::take(&mut run));
            }
            match declaration {
                _ if is_shared => self.shared(statement)?,
                Some(declaration) => self.declaration(&declaration)?,
                None if is_alias => {}
                None => run.push(statement),
            }
            if !is_shared && statement.has_return(source) {
                self.guard(std::mem::take(&mut run));
            }
        }
        self.guard(run);
        Ok(())
    }

    /// Where the statement at `start` begins, with its pragmas.
    fn lead(&self, mut start: usize) -> usize {
        let source = self.file.source;
        while let Some(line) = source
            .directive_at(start.wrapping_sub(1))
            .filter(|line| source.keyword(line) == "pragma")
        {
            start = line.start;
        }
        start
    }

    /// Lets only active work-items run statements, of which only the last may return.
    fn guard(&mut self, run: Vec<&Statement>) {
        let source = self.file.source;
        let (Some(first), Some(last)) = (run.first(), run.last()) else {
            return;
        };
        let (start, end) = (self.lead(first.tokens.start), last.tokens.end);
        let line = self.file.line_break(first.tokens.start);
        let is_short =
            run.len() == 1 && matches!(last.shape, Shape::Simple) && start == first.tokens.start;
        let label = self
            .file
            .project
            .fresh(&format!("returned_{}", source.line(end - 1)));
        let opening = if is_short {
            String::new()
        } else {
            format!("{{{line}  ")
        };
        self.before(start, format!("if ({}) {opening}", self.flag));
        for token in (start + 1..end)
            .filter(|&token| !is_short && source.line(token) > source.line(token - 1))
        {
            self.before(token, "  ".to_owned());
        }
        let jumps = self.returns(last, &label, true);
        let label = if jumps {
            format!("{line}{label}:;")
        } else {
            String::new()
        };
        self.after(
            end - 1,
            if is_short {
                label
            } else {
                format!("{line}}}{label}")
            },
        );
    }

    /// Makes each `return` clear the flag. One that is not last also jumps, which the result tells.
    fn returns(&mut self, statement: &Statement, label: &str, is_last: bool) -> bool {
        if let Some(token) = statement.as_return(self.file.source) {
            let flag = &self.flag;
            let text = if is_last {
                format!("{flag} = false;")
            } else {
                format!("{{ {flag} = false; goto {label}; }}")
            };
            if token + 2 < statement.tokens.end {
                self.replace(token..token + 1, "{".to_owned());
                self.after(statement.tokens.end - 1, format!(" {text} }}"));
            } else {
                self.replace(token..token + 2, text);
            }
            return !is_last;
        }
        let mut jumps = false;
        for (place, part) in statement.parts.iter().enumerate() {
            let ends = match statement.shape {
                Shape::If(_) => true,
                Shape::Block => place + 1 == statement.parts.len(),
                _ => false,
            };
            jumps |= self.returns(part, label, is_last && ends);
        }
        jumps
    }

    /// A statement that the whole work-group must enter. The active work-items decide for it.
    fn shared(&mut self, statement: &Statement) -> Outcome {
        let source = self.file.source;
        let tokens = statement.tokens.clone();
        let condition = match &statement.shape {
            Shape::Block => return self.list(&statement.parts),
            Shape::Simple => {
                let is_call = tokens.clone().any(|token| {
                    is_barrier(self.file.unit, token)
                        && matches!(source.text(token), "__syncthreads" | "sync")
                });
                let is_macro = self
                    .file
                    .project
                    .own
                    .expands_to(source.text(tokens.start), &|word| {
                        matches!(word, "__syncthreads" | "(" | ")" | ";")
                    });
                let is_plain = is_call || is_macro || statement.has_jump(source);
                return is_plain
                    .then_some(())
                    .ok_or("that barrier is inside another function or has a result");
            }
            Shape::Switch(_) => return Err("that barrier is inside a switch"),
            Shape::Loop(head) if source.text(tokens.start) == "for" => {
                match &source.split(head.start..head.end + 1, ";")[..] {
                    [start, condition, step]
                        if !self.reads(start.clone()) && !self.reads(step.clone()) =>
                    {
                        condition.clone()
                    }
                    _ => return Err("the loop around that barrier reads memory to advance"),
                }
            }
            _ => statement.control(),
        };
        if self.varying.is(condition.clone()) {
            return Err("that barrier is itself under a condition that differs between them");
        }
        let any = format!(
            "sycl::any_of_group(this_work_item::get_work_group<3>(), {}",
            self.flag
        );
        if condition.is_empty() {
            self.after(condition.start - 1, format!(" {any})"));
        } else if source.text(tokens.start + 1) != "constexpr" {
            self.before(condition.start, any + " && (");
            self.after(condition.end - 1, "))".to_owned());
        }
        statement
            .parts
            .iter()
            .try_for_each(|part| self.branch(part))
    }

    fn branch(&mut self, statement: &Statement) -> Outcome {
        if matches!(statement.shape, Shape::Block) {
            return self.list(&statement.parts);
        }
        self.before(statement.tokens.start, "{ ".to_owned());
        self.list(std::slice::from_ref(statement))?;
        self.after(statement.tokens.end - 1, " }".to_owned());
        Ok(())
    }

    fn before(&mut self, token: usize, text: String) {
        let start = self.file.source.span(token).start;
        self.edits.push((start..start, text));
    }

    fn after(&mut self, token: usize, text: String) {
        let end = self.file.source.span(token).end;
        self.edits.push((end..end, text));
    }

    fn replace(&mut self, tokens: Range<usize>, text: String) {
        self.edits.push((self.file.source.span_of(tokens), text));
    }
}
