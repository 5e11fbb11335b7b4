//! Rewrites inline PTX as C++ that calls `wavelift/ptx.h`.

mod instruction;
mod memory;
mod operand;

use self::instruction::Translator;
use super::Rewriter;
use crate::codes;
use crate::syntax::Kind;
use crate::syntax::asm::Asm;
use crate::syntax::device::DeviceCode;

/// Runs after the names in operands have been replaced, and takes those edits over.
pub(super) fn rewrite(file: &mut Rewriter, device_code: &DeviceCode) {
    for (token, _) in file.names() {
        let Some(asm) = Asm::parse(file.source, token) else {
            continue;
        };
        if asm.is_literal && asm.statements().is_empty() && device_code.contains(token) {
            retarget_constraints(file, &asm);
        } else if asm.is_ptx() {
            match translate(file, &asm) {
                Ok(text) => {
                    file.edits.replace(file.source.span_of(asm.tokens), text);
                    file.support.insert("ptx.h");
                }
                Err(what) => {
                    let cause =
                        format!("this inline PTX cannot be rewritten as C++, because of {what}");
                    let remedy = "write it in C++ behind #ifdef __HIP_PLATFORM_AMD__";
                    file.refuse(token, codes::UNSUPPORTED_PTX.finding(cause, remedy));
                }
            }
        }
    }
}

/// An empty statement only hides values from the optimiser, and needs AMD's register class.
fn retarget_constraints(file: &mut Rewriter, asm: &Asm) {
    for operand in &asm.operands {
        let constraint = file
            .source
            .text(operand.constraint)
            .replace(['h', 'r', 'l', 'f', 'd'], "v");
        file.replace(operand.constraint, &constraint);
    }
}

/// The error names what stood in the way.
pub fn translate(file: &Rewriter, asm: &Asm) -> Result<Vec<u8>, String> {
    let source = file.source;
    if !asm.is_literal
        || asm
            .tokens
            .clone()
            .any(|token| source.is(token, Kind::DirectiveStart))
    {
        return Err("a macro, a directive or a named operand in it".to_owned());
    }
    let expressions = asm.operands.iter().map(|operand| {
        let text = file
            .edits
            .render(source.span_of(operand.expression.clone()));
        let text =
            String::from_utf8(text).map_err(|_| "an operand that is not UTF-8".to_owned())?;
        let is_macro_argument = source.directive_at(operand.constraint).is_some();
        let is_plain = text
            .chars()
            .all(|part| part.is_alphanumeric() || "_.[]".contains(part));
        Ok(if is_plain && !is_macro_argument {
            text
        } else {
            format!("({text})")
        })
    });
    let expressions = expressions.collect::<Result<Vec<_>, String>>()?;
    let statements = asm.statements();

    // One instruction that names each operand once can use the expressions themselves.
    let mut direct = Translator::new(expressions.clone());
    let code = direct.translate(&statements)?;
    let is_direct = direct.used_each_operand_once() && !asm.clobbers_memory;
    let comment = statements
        .join("; ")
        .replace("*/", "* /")
        .replace("{;", "{");
    let text = match &code[..] {
        [only] if is_direct && !only.starts_with("if ") => format!("/* {comment} */ {only}"),
        _ => {
            let body = with_registers(file, asm, &expressions, &statements)?;
            block(file, asm, &comment, &body)
        }
    };
    Ok(text.into_bytes())
}

/// One statement to a line, indented from the line that `asm` starts on.
fn block(file: &Rewriter, asm: &Asm, comment: &str, body: &[String]) -> String {
    let source = file.source;
    let before = &source.bytes[..source.span(asm.tokens.start).start];
    let line = before
        .rsplit(|&byte| byte == b'\n')
        .next()
        .unwrap_or_default();
    let indent: String = line
        .iter()
        .take_while(|byte| b" \t".contains(byte))
        .map(|&byte| char::from(byte))
        .collect();
    let splice = if source.directive_at(asm.tokens.start).is_some() {
        " \\"
    } else {
        ""
    };
    let mut lines = vec![format!("do {{ /* {comment} */")];
    let mut depth = 1;
    for statement in body {
        let is_brace = matches!(statement.as_str(), "{" | "}");
        depth -= usize::from(statement == "}" && depth > 1);
        lines.push(format!(
            "{}{statement}{}",
            "  ".repeat(depth),
            if is_brace { "" } else { ";" }
        ));
        depth += usize::from(statement == "{");
    }
    lines.push("} while (0)".to_owned());
    lines.join(&format!("{splice}{}{indent}", source.newline()))
}

/// Copies the operands into registers and the results out, as the compiler would.
fn with_registers(
    file: &Rewriter,
    asm: &Asm,
    expressions: &[String],
    statements: &[String],
) -> Result<Vec<String>, String> {
    let registers: Vec<_> = (0..expressions.len())
        .map(|number| format!("ptx_{number}"))
        .collect();
    let barrier = asm
        .clobbers_memory
        .then(|| r#"asm volatile("" ::: "memory")"#.to_owned());
    let (mut before, mut after) = (Vec::from_iter(barrier.clone()), Vec::new());
    for ((operand, expression), register) in asm.operands.iter().zip(expressions).zip(&registers) {
        let constraint = file.source.text(operand.constraint).trim_matches('"');
        let kind = match constraint.trim_start_matches(['=', '+', '&']) {
            "c" => "uint8_t",
            "h" => "uint16_t",
            "r" => "uint32_t",
            "l" | "n" => "uint64_t",
            "f" => "float",
            "d" => "double",
            _ => return Err(format!("the constraint \"{constraint}\"")),
        };
        let declaration = format!("wavelift::ptx::Reg<{kind}> {register}");
        if constraint.starts_with('=') {
            before.push(declaration);
            after.push(format!("{expression} = {register}"));
        } else if constraint.starts_with('+') {
            before.push(format!("auto &{register}_home = {expression}"));
            before.push(format!("{declaration} = {register}_home"));
            after.push(format!("{register}_home = {register}"));
        } else {
            before.push(format!("{declaration} = {expression}"));
        }
    }
    let body = Translator::new(registers).translate(statements)?;
    Ok(before
        .into_iter()
        .chain(body)
        .chain(after)
        .chain(barrier)
        .collect())
}
