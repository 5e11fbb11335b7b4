//! `hipcc`'s arguments, as clang's.

use std::{ffi::OsString, path::Path};

use wavelift_text::SourceKind;

use wavelift_arch::Target;

/// Options whose value is the next argument, which is therefore no input file.
const TAKE_A_VALUE: &[&str] = &[
    "-o",
    "-I",
    "-D",
    "-U",
    "-L",
    "-l",
    "-B",
    "-MF",
    "-MT",
    "-MQ",
    "-MJ",
    "-include",
    "-imacros",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-isysroot",
    "-mllvm",
    "-Xclang",
    "-Xlinker",
    "-Xpreprocessor",
    "-Xassembler",
    "-Xarch_device",
    "-Xarch_host",
    "-Xoffload-linker",
];

const STOP_BEFORE_LINKING: &[&str] = &[
    "-c",
    "-S",
    "-E",
    "-M",
    "-MM",
    "-fsyntax-only",
    "--cuda-device-only",
    "--offload-device-only",
];

/// The language in which `hipcc` compiles a file; none for objects and libraries.
fn language_of(file: &Path) -> Option<&'static str> {
    match SourceKind::of(file)? {
        SourceKind::C => Some("c"),
        SourceKind::Header => None,
        SourceKind::Hip | SourceKind::Cuda | SourceKind::CudaHeader | SourceKind::Cpp => {
            Some("hip")
        }
    }
}

/// `variable` reads the environment variables that `hipcc` honours.
pub(crate) fn translate(
    mut arguments: impl Iterator<Item = OsString>,
    variable: impl Fn(&str) -> Option<String>,
) -> Vec<OsString> {
    let mut translated: Vec<OsString> = Vec::new();
    let mut chosen_language: Option<String> = None;
    let (mut has_input, mut has_hip, mut has_target, mut has_level) = (false, false, false, false);
    let mut links = true;
    while let Some(mut argument) = arguments.next() {
        match &*argument.to_string_lossy().into_owned() {
            "--genco" => argument = "--cuda-device-only".into(),
            "-use_fast_math" | "--use_fast_math" => argument = "-ffast-math".into(),
            // There is no GPU to ask.
            "--offload-arch=native" if !Path::new("/dev/kfd").exists() => continue,
            text => {
                if let Some(targets) = text.strip_prefix("--amdgpu-target=") {
                    argument = format!("--offload-arch={targets}").into();
                }
            }
        }
        let text = argument.to_string_lossy().into_owned();
        has_target |= text.starts_with("--offload-arch=") || text.starts_with("--cuda-gpu-arch=");
        has_level |= text.starts_with("-O");
        links &= !STOP_BEFORE_LINKING.contains(&text.as_str());
        if let Some(joined) = text.strip_prefix("-x") {
            let language = match joined {
                "" => arguments
                    .next()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into_owned(),
                joined => joined.to_owned(),
            };
            chosen_language = match language.as_str() {
                "none" => None,
                "cu" => Some("hip".to_owned()),
                _ => Some(language),
            };
        } else if TAKE_A_VALUE.contains(&text.as_str()) {
            translated.push(argument);
            translated.extend(arguments.next());
        } else if text.starts_with(['-', '@']) && text != "-" {
            has_input |= text.starts_with('@');
            translated.push(argument);
        } else {
            let language = chosen_language
                .as_deref()
                .or(language_of(Path::new(&argument)));
            has_input = true;
            has_hip |= language == Some("hip");
            translated.extend(["-x".into(), language.unwrap_or("none").into(), argument]);
        }
    }

    let words = |name| -> Vec<OsString> {
        let value = variable(name).unwrap_or_default();
        value.split_whitespace().map(OsString::from).collect()
    };
    let mut defaults: Vec<OsString> = vec!["--start-no-unused-arguments".into()];
    if !has_level {
        defaults.push("-O3".into());
    }
    let mut appended = Vec::new();
    if has_hip {
        appended.extend(words("HIPCC_COMPILE_FLAGS_APPEND"));
    }
    if has_input && links {
        defaults.push("--hip-link".into());
        appended.extend(words("HIPCC_LINK_FLAGS_APPEND"));
    }
    has_target |= appended
        .iter()
        .any(|flag| flag.as_encoded_bytes().starts_with(b"--offload-arch="));
    if !has_target {
        let targets = variable("HCC_AMDGPU_TARGET")
            .unwrap_or_else(|| Target::DEFAULTS.map(Target::name).join(","));
        defaults.push(format!("--offload-arch={targets}").into());
    }
    defaults.push("--end-no-unused-arguments".into());
    [defaults, translated, appended].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clang_line(hipcc_line: &str) -> String {
        let arguments = translate(hipcc_line.split(' ').map(OsString::from), |_| None);
        let words = arguments.iter().map(|argument| argument.to_str().unwrap());
        let words: Vec<_> = words
            .filter(|word| !word.ends_with("unused-arguments"))
            .collect();
        words.join(" ")
    }

    #[test]
    fn sources_are_hip_and_objects_are_not() {
        assert_eq!(
            clang_line("a.cpp b.o c.c -o out.cpp"),
            "-O3 --hip-link --offload-arch=gfx942,gfx1100 -x hip a.cpp -x none b.o -x c c.c -o out.cpp"
        );
    }

    #[test]
    fn the_callers_choices_replace_the_defaults() {
        assert_eq!(
            clang_line("-O0 --amdgpu-target=gfx90a -c -x c++ a.cu -xnone b.cu"),
            "-O0 --offload-arch=gfx90a -c -x c++ a.cu -x hip b.cu"
        );
    }
}
