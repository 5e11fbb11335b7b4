//! CMake files. The CUDA language becomes the HIP language, and `wavelift/hip.cmake` stands in for
//! the `CUDAToolkit` and `CUDA` packages, so that their targets and commands stay as written.

use std::ops::Range;
use std::path::Path;

use super::{Script, nvcc};

pub const MODULE: &str = "hip.cmake";

/// Variables, properties and features that have a twin with HIP in place of CUDA. A final `*` stands
/// for any ending. Lists of architectures are not among them: CMake ignores those.
const TWINS: [&str; 13] = [
    "CMAKE_CUDA_COMPILER",
    "CMAKE_CUDA_COMPILER_LOADED",
    "CMAKE_CUDA_COMPILER_LAUNCHER",
    "CMAKE_CUDA_EXTENSIONS",
    "CMAKE_CUDA_FLAGS*",
    "CMAKE_CUDA_STANDARD*",
    "CMAKE_CUDA_VISIBILITY_PRESET",
    "CUDA_EXTENSIONS",
    "CUDA_STANDARD*",
    "CUDA_VISIBILITY_PRESET",
    "cuda_std_*",
    "COMPILE_LANGUAGE:CUDA",
    "LINK_LANGUAGE:CUDA",
];

const COMPILERS: [&str; 4] = [
    "${CMAKE_CUDA_COMPILER}",
    "${CUDA_NVCC_EXECUTABLE}",
    "${CUDAToolkit_NVCC_EXECUTABLE}",
    "nvcc",
];

pub(super) struct Command {
    pub name: String,
    pub bytes: Range<usize>,
    /// Without their quotes, each with whether it had any.
    pub arguments: Vec<(Range<usize>, bool)>,
}

/// Returns whether the file includes the module afterwards.
pub(super) fn rewrite(script: &mut Script, support: &Path) -> bool {
    let include = format!(
        "include(\"${{CMAKE_CURRENT_LIST_DIR}}/{}\")",
        support.join(MODULE).display()
    );
    let mut uses_module = script.text.contains(&include);
    let newline = script.newline();
    let mentions_cuda = script.text.to_ascii_lowercase().contains("cuda");
    for command in commands(&script.text).into_iter().filter(|_| mentions_cuda) {
        let words: Vec<String> = command
            .arguments
            .iter()
            .map(|(bytes, _)| script.text[bytes.clone()].to_owned())
            .collect();
        if command.name == "message" {
            continue;
        }
        if command.name == "find_package"
            && words
                .first()
                .is_some_and(|name| name == "CUDA" || name == "CUDAToolkit")
        {
            script.edits.replace(command.bytes, include.as_str());
            uses_module = true;
            continue;
        }
        let enables = matches!(command.name.as_str(), "project" | "enable_language");
        for (index, (bytes, _)) in command
            .arguments
            .iter()
            .enumerate()
            .filter(|&(index, _)| words[index] == "CUDA")
        {
            let follows_keyword =
                index > 0 && matches!(words[index - 1].as_str(), "LANGUAGE" | "LINKER_LANGUAGE");
            let is_project_name = command.name == "project" && index == 0;
            if follows_keyword || command.name == "check_language" || (enables && !is_project_name)
            {
                script.edits.replace(bytes.clone(), "HIP");
            }
            if enables && !is_project_name {
                let line = script.text[..command.bytes.start]
                    .rsplit('\n')
                    .next()
                    .unwrap_or_default();
                let indent = &line[..line.len() - line.trim_start().len()];
                let end = script.text[command.bytes.end..]
                    .find(['\r', '\n'])
                    .map_or(script.text.len(), |rest| command.bytes.end + rest);
                script
                    .edits
                    .insert(end, format!("{newline}{indent}{include}"));
                uses_module = true;
            }
        }
        for (bytes, _) in &command.arguments {
            rename_twins(script, bytes.clone(), "HIP");
            script.flag_probes(bytes.clone());
        }
        for (index, pair) in words.windows(2).enumerate() {
            let runs_compiler = pair[0] == "COMMAND" && COMPILERS.contains(&pair[1].as_str());
            if runs_compiler && command.name.starts_with("add_custom_") {
                let (bytes, is_quoted) = &command.arguments[index + 1];
                let quote = usize::from(*is_quoted);
                script.edits.replace(
                    bytes.start - quote..bytes.end + quote,
                    "${WAVELIFT_HIP_COMMAND}",
                );
            }
        }
        options(script, &command, &words);
        if matches!(
            command.name.as_str(),
            "cuda_compile"
                | "cuda_compile_ptx"
                | "cuda_compile_cubin"
                | "cuda_compile_fatbin"
                | "cuda_wrap_srcs"
        ) {
            let cause = format!("{} has no counterpart", command.name);
            script.report(
                command.bytes.start,
                cause,
                "add the sources to an OBJECT library instead",
            );
        }
    }
    uses_module
}

pub(super) fn options(script: &mut Script, command: &Command, words: &[String]) {
    let is_for_compiler = words
        .iter()
        .any(|word| word.contains("CUDA") || word.contains("NVCC"));
    let context = |separator| nvcc::Context {
        is_for_compiler,
        targets: "",
        code_object: "--cuda-device-only",
        separator,
    };
    // An option and its value may be two unquoted arguments.
    let has_comment = |gap: Range<usize>| script.text[gap].contains('#');
    let runs: Vec<_> = command
        .arguments
        .chunk_by(|(earlier, a), (later, b)| !a && !b && !has_comment(earlier.end..later.start))
        .collect();
    for run in runs {
        let [(first, is_quoted), ..] = run else {
            continue;
        };
        let bytes = first.start..run[run.len() - 1].0.end;
        let text = &script.text[bytes.clone()];
        let is_list = text.contains("$<")
            || (*is_quoted && command.name != "set" && command.name != "string");
        let separator = if is_list && !text.contains("SHELL:") {
            ";"
        } else {
            " "
        };
        nvcc::rewrite(script, bytes, &context(separator));
    }
}

pub(super) fn rename_twins(script: &mut Script, within: Range<usize>, language: &str) {
    for twin in TWINS {
        let stem = twin.trim_end_matches('*');
        let text = &script.text[within.clone()];
        let in_name = |character: char| character.is_ascii_alphanumeric() || character == '_';
        let starts: Vec<_> = (text.match_indices(stem).map(|(at, _)| at))
            .filter(|&at| !text[..at].ends_with(in_name))
            .filter(|&at| stem != twin || !text[at + stem.len()..].starts_with(in_name))
            .collect();
        for start in starts.into_iter().map(|at| within.start + at) {
            script.edits.replace(
                start..start + stem.len(),
                stem.replace("CUDA", language)
                    .replace("cuda", &language.to_ascii_lowercase()),
            );
        }
    }
}

/// Each command's name in lower case, and its bytes.
pub fn spans(text: &str) -> Vec<(String, Range<usize>)> {
    let ascii = Script::new(text.as_bytes(), "").text;
    let commands = commands(&ascii).into_iter();
    commands.map(|one| (one.name, one.bytes)).collect()
}

pub(super) fn commands(text: &str) -> Vec<Command> {
    let mut commands = Vec::new();
    let mut current: Option<Command> = None;
    let (mut at, mut depth) = (0, 0usize);
    while at < text.len() {
        let rest = &text[at..];
        let start = at;
        at += match rest.as_bytes()[0] {
            b'#' => bracket(&rest[1..]).map_or_else(
                || rest.find('\n').unwrap_or(rest.len()),
                |length| length + 1,
            ),
            b'(' => {
                depth += 1;
                1
            }
            b')' => {
                depth = depth.saturating_sub(1);
                commands.extend(current.take_if(|_| depth == 0).map(|command| Command {
                    bytes: command.bytes.start..at + 1,
                    ..command
                }));
                1
            }
            byte if byte.is_ascii_whitespace() || byte == b'?' => 1,
            b'[' if bracket(rest).is_some() => bracket(rest).unwrap_or(1),
            byte => {
                let is_quoted = byte == b'"';
                let length = argument(rest);
                let bytes = if is_quoted {
                    start + 1..(start + length - 1).max(start + 1)
                } else {
                    start..start + length
                };
                match &mut current {
                    Some(command) if depth > 0 => command.arguments.push((bytes, is_quoted)),
                    _ => {
                        current = Some(Command {
                            name: text[bytes.clone()].to_ascii_lowercase(),
                            bytes,
                            arguments: Vec::new(),
                        })
                    }
                }
                length
            }
        };
    }
    commands
}

/// The length of the `[==[...]==]` that `text` starts with.
fn bracket(text: &str) -> Option<usize> {
    let level = text
        .strip_prefix('[')?
        .find(|next| next != '=')
        .filter(|&level| text[1 + level..].starts_with('['))?;
    let close = format!("]{}]", "=".repeat(level));
    Some(
        text.find(&close)
            .map_or(text.len(), |end| end + close.len()),
    )
}

/// The length of the quoted or unquoted argument that `text` starts with.
fn argument(text: &str) -> usize {
    let bytes = text.as_bytes();
    let (mut at, mut in_quotes) = (0, false);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\\' => at += 1,
            b'"' if in_quotes && bytes[0] == b'"' => return at + 1,
            b'"' => in_quotes = !in_quotes,
            _ if !in_quotes && at > 0 && (byte.is_ascii_whitespace() || b"()#".contains(&byte)) => {
                return at;
            }
            _ => {}
        }
        at += 1;
    }
    text.len()
}
