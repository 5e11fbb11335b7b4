//! Makefiles and CMake files for icpx. CUDA sources become C++ sources with an extension of their own.

use std::ops::Range;
use std::path::Path;

use super::{BuildFile, Migrated, Script, System, cmake, make, nvcc};
use crate::sycl::FLAGS;

const OPTIONS: &str = include_str!("../../tables/icpx.tsv");

/// `module` leads from the file's folder to the CMake module.
pub fn migrate(file: &BuildFile, shown: &str, module: &Path, extension: &str) -> Migrated {
    let mut script = Script::new(&file.bytes, shown);
    script.own_options = OPTIONS;
    for old in extensions(&script, "cu") {
        script.edits.replace(old, extension);
    }
    let uses_module = match file.system {
        System::Make => {
            makefile(&mut script);
            false
        }
        System::CMake => lists(&mut script, module),
    };
    Migrated {
        text: script.edits.finish(),
        findings: script.findings,
        uses_module,
    }
}

pub fn names_extension(file: &BuildFile, extension: &str) -> bool {
    !extensions(&Script::new(&file.bytes, ""), extension).is_empty()
}

fn extensions(script: &Script, extension: &str) -> Vec<Range<usize>> {
    let mut found = script.occurrences(0..script.text.len(), extension);
    found.retain(|at| script.text[..at.start].ends_with('.'));
    found
}

fn makefile(script: &mut Script) {
    if !make::is_for_cuda(&script.text.to_ascii_lowercase()) {
        return;
    }
    let icpx = format!("icpx {FLAGS}");
    let mut compilers = Vec::new();
    let mut makes_from_c = false;
    for line in make::logical_lines(&script.text) {
        let text = script.text[line.clone()].to_owned();
        let variable = text
            .split_once('=')
            .map(|(name, _)| name.trim_end_matches([':', '+', '?']).trim());
        let variable = variable.filter(|name| !name.contains([' ', '\t']));
        let names_compiler = text.contains("nvcc")
            || text.contains("g++")
            || compilers.iter().any(|name| text.contains(name));
        if names_compiler {
            compilers.extend(variable.map(|name| format!("$({name})")));
        }
        let context = nvcc::Context {
            is_for_compiler: names_compiler
                || variable.is_some_and(|name| make::holds_options(&name.to_ascii_lowercase())),
            targets: "",
            code_object: "",
            separator: " ",
        };
        script.flag_probes(line.clone());
        nvcc::rewrite(script, line.clone(), &context);
        let compiler = if text.trim_start().starts_with("if") {
            "icpx"
        } else {
            &icpx
        };
        // The host's compiler goes too: it could neither read SYCL's headers nor link its kernels.
        for old in ["nvcc", "g++"] {
            make::rename_compiler(script, line.clone(), old, compiler);
        }
        if !text.starts_with('\t') && !text.trim().is_empty() {
            makes_from_c = make::is_rule_for_c(&text);
        } else if names_compiler && make::compiles_c(&text, makes_from_c) {
            // With -fsycl, C would be read as C++.
            let words = text.trim_start_matches(['\t', ' ', '@']);
            let start = line.end - words.len();
            script
                .edits
                .replace(start..start + words.find([' ', '\t']).unwrap_or(0), "icx");
            script
                .edits
                .insert(line.start + text.trim_end().len(), make::C_STANDARD);
        }
    }
    if script.text.contains("$(CXX)") && !compilers.iter().any(|name| name == "$(CXX)") {
        let newline = script.newline();
        script
            .edits
            .prepend(0, format!("override CXX = {icpx}{newline}"));
    }
}

/// Returns whether the file includes the module afterwards.
fn lists(script: &mut Script, module: &Path) -> bool {
    let include = format!(
        "include(\"${{CMAKE_CURRENT_LIST_DIR}}/{}\")",
        module.display()
    );
    let mut uses_module = script.text.contains(&include);
    let mut is_included = false;
    let mentions_cuda = script.text.to_ascii_lowercase().contains("cuda");
    for command in cmake::commands(&script.text)
        .into_iter()
        .filter(|command| mentions_cuda && command.name != "message")
    {
        let words: Vec<String> = command
            .arguments
            .iter()
            .map(|(bytes, _)| script.text[bytes.clone()].to_owned())
            .collect();
        let (name, first) = (
            command.name.as_str(),
            words.first().map_or("", String::as_str),
        );
        if (name == "find_package" && matches!(first, "CUDA" | "CUDAToolkit"))
            || (name == "enable_language" && words == ["CUDA"])
        {
            // One that stands at the top level has done the work already.
            script.edits.replace(
                command.bytes,
                if is_included { "" } else { include.as_str() },
            );
            uses_module = true;
            continue;
        }
        for (place, (bytes, _)) in command.arguments.iter().enumerate().skip(usize::from(
            name != "check_language" && name != "enable_language",
        )) {
            let previous = place
                .checked_sub(1)
                .map_or("", |earlier| words[earlier].as_str());
            let enables = matches!(name, "project" | "enable_language");
            match words[place].as_str() {
                "CUDA" if enables => {
                    let has_cxx = words.iter().any(|word| word == "CXX");
                    let gap = usize::from(has_cxx && script.text[..bytes.start].ends_with(' '));
                    script.edits.replace(
                        bytes.start - gap..bytes.end,
                        if has_cxx { "" } else { "CXX" },
                    );
                    let end = script.text[command.bytes.end..]
                        .find(['\r', '\n'])
                        .map_or(script.text.len(), |rest| command.bytes.end + rest);
                    let newline = script.newline();
                    script.edits.insert(end, format!("{newline}{include}"));
                    is_included |= script.text[..command.bytes.start].ends_with('\n');
                    uses_module = true;
                }
                "CUDA" if name == "check_language" || previous.ends_with("LANGUAGE") => {
                    script.edits.replace(bytes.clone(), "CXX")
                }
                // SYCL needs C++17.
                "98" | "03" | "11" | "14"
                    if previous.ends_with("CXX_STANDARD")
                        || previous.ends_with("CUDA_STANDARD") =>
                {
                    script.edits.replace(bytes.clone(), "17")
                }
                _ => {}
            }
        }
        // The path of nvcc must not become that of the C++ compiler.
        let is_compiler_path = name == "set" && first == "CMAKE_CUDA_COMPILER";
        for (bytes, _) in command.arguments.iter().filter(|_| !is_compiler_path) {
            cmake::rename_twins(script, bytes.clone(), "CXX");
            script.flag_probes(bytes.clone());
        }
        cmake::options(script, &command, &words);
        if name.starts_with("cuda_compile") || name == "cuda_wrap_srcs" {
            script.report(
                command.bytes.start,
                format!("{name} has no counterpart"),
                "add the sources to an OBJECT library instead",
            );
        }
    }
    uses_module
}
