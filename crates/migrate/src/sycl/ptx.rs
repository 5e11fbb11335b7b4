//! Inline PTX. The HIP back end's translator writes the C++, which has few words of CUDA's left.

use super::work_items::QUERIES;
use super::{File, form, support, table};
use crate::syntax::asm::Asm;
use crate::{codes, hip};

const HEADER: &str = "ptx.hpp";
const FENCE: &str =
    "sycl::atomic_fence(sycl::memory_order::acq_rel, sycl::memory_scope::sub_group)";

pub(super) fn rewrite(file: &mut File) {
    for (token, _) in file.text.names() {
        let Some(asm) = Asm::parse(file.source, token) else {
            continue;
        };
        if asm.is_literal && asm.statements().is_empty() && file.is_on_device(token) {
            // An empty statement only holds the optimiser back.
            file.replace(asm.tokens, FENCE);
            file.need(support::PRELUDE);
        } else if asm.is_ptx() {
            let code = hip::ptx::translate(&file.text, &asm);
            match code.and_then(|code| adapt(&String::from_utf8_lossy(&code))) {
                Ok(code) => {
                    file.replace(asm.tokens, code);
                    file.need(HEADER);
                }
                Err(what) => {
                    let cause =
                        format!("this inline PTX cannot be rewritten as C++, because of {what}");
                    let remedy = "write it in C++ behind #ifdef SYCL_LANGUAGE_VERSION";
                    file.text
                        .refuse(token, codes::UNSUPPORTED_PTX.finding(cause, remedy));
                }
            }
        }
    }
}

/// The error names what SYCL lacks.
fn adapt(code: &str) -> Result<String, String> {
    let headers: String = support::closure([HEADER])
        .into_iter()
        .map(|(_, text)| text)
        .collect();
    for function in code.split("wavelift::ptx::").skip(1) {
        let name = function
            .split(|next: char| !next.is_alphanumeric() && next != '_')
            .next()
            .unwrap_or_default();
        let spellings = [
            format!(" {name}("),
            format!("({name},"),
            format!(" {name} "),
            format!("*{name}("),
        ];
        if !name.starts_with("redux_")
            && !spellings.iter().any(|spelling| headers.contains(spelling))
        {
            return Err(format!("its `{name}`, which SYCL lacks"));
        }
    }
    if let Some(word) = ["clock64()", "__bf16", "__builtin_debugtrap"]
        .iter()
        .find(|word| code.contains(**word))
    {
        return Err(format!("its `{word}`, which SYCL lacks"));
    }
    let mut code = code
        .replace(r#"asm volatile("" ::: "memory")"#, FENCE)
        .replace("wavelift_syncwarp(", "wavelift::ptx::meet(")
        .replace("__nanosleep(", "(void)(")
        .replace("__builtin_trap()", "__trap()");
    for name in [
        "__syncthreads",
        "__threadfence",
        "__threadfence_block",
        "__threadfence_system",
        "__trap",
    ] {
        let new = table::rows_for(name)[0].form.as_deref().unwrap_or_default();
        code = code.replace(&format!("{name}()"), new);
    }
    for (name, query) in QUERIES {
        for (dimension, axis) in ["z", "y", "x"].iter().enumerate() {
            code = code.replace(
                &format!("{name}.{axis}"),
                &format!("wavelift::{query}({dimension})"),
            );
        }
    }
    while let Some((before, rest)) = code.split_once(">(atomic") {
        let (name, arguments) = rest.split_once('(').unwrap_or_default();
        let Some(row) = table::rows_for(&format!("atomic{name}")).first() else {
            break;
        };
        let parameters = if name.starts_with("CAS") {
            "auto arg1, auto arg2, auto arg3"
        } else {
            "auto arg1, auto arg2"
        };
        let call = form::with_names(row.form.as_deref().unwrap_or_default(), 0);
        code = format!("{before}>([]({parameters}) {{ return {call}; }}({arguments}");
    }
    Ok(code)
}
