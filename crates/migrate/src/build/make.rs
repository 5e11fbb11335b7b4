//! Makefiles: the compiler's name, its options and the toolkit's paths.

use std::collections::HashMap;
use std::ops::Range;

use super::{Script, nvcc};

/// Empty by default, and then hipcc builds for the GPUs of the machine.
const TARGETS: &str = "$(addprefix --offload-arch=,$(HIP_ARCHS))";

pub(super) fn rewrite(script: &mut Script) {
    let lines = logical_lines(&script.text);
    let lowercase = script.text.to_ascii_lowercase();
    if !is_for_cuda(&lowercase) {
        return;
    }
    let mut compilers = vec!["nvcc".to_owned()];
    let has_cpp_standard = lowercase.contains("std=c++") && !lowercase.contains("-x cu");
    let mut makes_from_c = false;
    for line in lines.iter().cloned() {
        let text = &lowercase[line.clone()];
        let is_recipe = text.starts_with('\t');
        if !is_recipe && !text.trim().is_empty() {
            makes_from_c = is_rule_for_c(text);
        }
        let variable = text
            .split_once('=')
            .map(|(name, _)| name.trim_end_matches([':', '+', '?']).trim());
        let variable = variable.filter(|name| !name.contains([' ', '\t']));
        let names_compiler = compilers.iter().any(|name| text.contains(name));
        if names_compiler {
            compilers.extend(variable.map(|name| format!("$({name})")));
        }
        if is_recipe
            && names_compiler
            && has_cpp_standard
            && compiles_c(&script.text[line.clone()], makes_from_c)
        {
            script
                .edits
                .insert(line.start + text.trim_end().len(), C_STANDARD);
        }
        let context = nvcc::Context {
            is_for_compiler: names_compiler || variable.is_some_and(holds_options),
            targets: TARGETS,
            code_object: "--genco",
            separator: " ",
        };
        toolkit_paths(script, line.clone());
        script.flag_probes(line.clone());
        nvcc::rewrite(script, line, &context);
    }
    // Clang must be told of separate compilation at the link too, where nvcc finds out by itself.
    let rewritten = script.edits.render(0..script.text.len());
    let is_separate = String::from_utf8_lossy(&rewritten).contains("-fgpu-rdc");
    for line in lines {
        let is_condition = script.text[line.clone()].trim_start().starts_with("if");
        rename_compiler(
            script,
            line,
            "nvcc",
            if is_separate && !is_condition {
                "hipcc -fgpu-rdc"
            } else {
                "hipcc"
            },
        );
    }
}

pub(super) fn is_for_cuda(lowercase: &str) -> bool {
    ["nvcc", "cuda", "-gencode", "sm_", "-xcompiler", "-x cu"]
        .iter()
        .any(|sign| lowercase.contains(sign))
}

pub(super) fn holds_options(lowercase_name: &str) -> bool {
    ["flag", "opt", "cu"]
        .iter()
        .any(|part| lowercase_name.contains(part))
}

pub(super) fn is_rule_for_c(line: &str) -> bool {
    let first = line
        .split_once(':')
        .and_then(|(_, needs)| needs.split_whitespace().next());
    first.is_some_and(|first| first.ends_with(".c")) || line.starts_with(".c.o")
}

/// nvcc ignores a C++ standard for a C file, and clang refuses it unless a later option names C's.
pub(super) const C_STANDARD: &str = " -std=gnu17";

/// Whether `recipe` is one command that compiles C alone.
pub(super) fn compiles_c(recipe: &str, makes_from_c: bool) -> bool {
    let text = recipe.trim_end();
    let mut words = text.split_whitespace();
    let is_cpp = |word: &str| {
        word.starts_with("-x")
            || [".cu", ".cpp", ".cc", ".cxx"]
                .iter()
                .any(|end| word.ends_with(end))
    };
    let is_c = |word: &str| word.ends_with(".c") || (makes_from_c && matches!(word, "$<" | "$^"));
    let is_one_command = !text.contains([';', '|', '&']) && !text.ends_with(C_STANDARD);
    is_one_command && words.clone().any(is_c) && !words.any(is_cpp)
}

/// `text` with the values of its plain variables in place of `$(NAME)`. Others stay as they are.
pub(super) fn expand(text: &str) -> String {
    const LONGEST_VALUE: usize = 4096;
    let mut values: HashMap<&str, String> = HashMap::new();
    let substitute = |line: &str, values: &HashMap<&str, String>| {
        let mut pieces = line.split('$');
        let mut expanded = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let reference = piece
                .strip_prefix(['(', '{'])
                .and_then(|rest| rest.split_once([')', '}']));
            match reference.and_then(|(name, rest)| Some((values.get(name)?, rest))) {
                Some((value, rest)) => expanded.extend([value, rest]),
                None => expanded.extend(["$", piece]),
            }
        }
        expanded
    };
    let lines = logical_lines(text).into_iter().map(|line| &text[line]);
    for (name, value) in lines.clone().filter_map(|line| line.split_once('=')) {
        let value = substitute(value.trim(), &values);
        if !name.ends_with('+') && value.len() <= LONGEST_VALUE {
            values.insert(name.trim_end_matches([':', '?']).trim(), value);
        }
    }
    lines.map(|line| substitute(line, &values) + "\n").collect()
}

/// Lines joined by their backslashes, without comments.
pub(super) fn logical_lines(text: &str) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let (mut start, mut at) = (0, 0);
    for line in text.split_inclusive('\n') {
        at += line.len();
        if !line.trim_end().ends_with('\\') || at == text.len() {
            lines.push(
                start
                    ..text[start..at]
                        .find('#')
                        .map_or(at, |comment| start + comment),
            );
            start = at;
        }
    }
    lines
}

pub(super) fn rename_compiler(script: &mut Script, line: Range<usize>, old: &str, compiler: &str) {
    let program = compiler.split(' ').next().unwrap_or_default();
    for name in script.occurrences(line.clone(), old) {
        let (before, after) = (
            &script.text[line.start..name.start],
            &script.text[name.end..line.end],
        );
        let is_variable = before.ends_with(['(', '{'])
            || (before.trim().is_empty()
                && after
                    .trim_start_matches([' ', ':', '+', '?'])
                    .starts_with('='));
        if is_variable || after.starts_with(['.', '-', '/']) || before.ends_with(['.', '-']) {
            continue;
        }
        // The toolkit's folder goes too, so that the hipcc on PATH is used.
        let path = if before.ends_with('/') {
            before
                .rsplit([' ', '\t', '=', '"', ',', '@'])
                .next()
                .unwrap_or_default()
                .len()
        } else {
            0
        };
        let is_probe = after.contains("--version") || after.trim_start().starts_with("-V");
        let is_looked_up = before.contains("which") || before.contains("command -v");
        script.edits.replace(
            name.start - path..name.end,
            if is_looked_up { program } else { compiler },
        );
        if is_probe {
            let cause = format!(
                "the build reads {old}'s version, and {program} prints its own differently"
            );
            script.report(
                name.start,
                cause,
                "check what the build does with the answer",
            );
        }
    }
}

fn toolkit_paths(script: &mut Script, line: Range<usize>) {
    for root in script.occurrences(line.clone(), "/usr/local/cuda") {
        let after = &script.text[root.end..line.end];
        let version = after.strip_prefix('-').map_or(0, |rest| {
            1 + rest
                .bytes()
                .take_while(|byte| b"0123456789.".contains(byte))
                .count()
        });
        script
            .edits
            .replace(root.start..root.end + version, "/opt/rocm");
    }
    for folder in script.occurrences(line.clone(), "/lib64") {
        let path = script.text[line.start..folder.start]
            .rsplit([' ', '\t'])
            .next()
            .unwrap_or_default();
        if path.to_ascii_lowercase().contains("cuda") {
            script.edits.replace(folder, "/lib");
        }
    }
}
