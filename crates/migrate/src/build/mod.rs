//! Migrates Makefiles and CMake files to hipcc and CMake's HIP language.

mod cmake;
mod make;
mod nvcc;
pub mod sycl;

use std::ops::Range;
use std::path::Path;

use wavelift_diagnostic::Finding;

use crate::codes;
use crate::edit::Edits;

pub use cmake::{MODULE as CMAKE_MODULE, spans as cmake_commands};
pub use nvcc::compiler_options;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum System {
    Make,
    CMake,
}

pub struct BuildFile {
    pub system: System,
    pub bytes: Vec<u8>,
}

impl System {
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?.to_ascii_lowercase();
        let (stem, extension) = name.split_once('.').unwrap_or((&name, ""));
        if name == "cmakelists.txt" || name.ends_with(".cmake") {
            Some(Self::CMake)
        } else {
            let is_make = matches!(stem, "makefile" | "gnumakefile") || extension.ends_with("mk");
            (is_make || matches!(stem, "make") && !matches!(extension, "sh" | "bat" | "py"))
                .then_some(Self::Make)
        }
    }
}

pub struct Migrated {
    pub text: Option<Vec<u8>>,
    pub findings: Vec<Finding>,
    /// Whether the file includes [`CMAKE_MODULE`] now.
    pub uses_module: bool,
}

/// `support` leads from the file's folder to the support folder; `shown` names the file in findings.
pub fn migrate(file: &BuildFile, shown: &str, support: &Path, needs_cpp17: bool) -> Migrated {
    let mut script = Script::new(&file.bytes, shown);
    if needs_cpp17 {
        script.raise_standard();
    }
    let uses_module = match file.system {
        System::Make => {
            make::rewrite(&mut script);
            false
        }
        System::CMake => cmake::rewrite(&mut script, support),
    };
    Migrated {
        text: script.edits.finish(),
        findings: script.findings,
        uses_module,
    }
}

/// The paths in `file` that leave its folder, such as the `../common` of `-I../common`.
pub fn paths_outside(file: &BuildFile) -> Vec<String> {
    let text = String::from_utf8_lossy(&file.bytes);
    let text = match file.system {
        System::Make => make::expand(&text),
        System::CMake => text.into_owned(),
    };
    let code = text
        .lines()
        .map(|line| line.split('#').next().unwrap_or_default());
    let words = code.flat_map(|line| line.split([' ', '\t', '"', '(', ')', '=', ':', '}']));
    let paths = words.map(|word| {
        word.trim_start_matches("-I")
            .trim_start_matches('/')
            .trim_start_matches("./")
    });
    paths
        .filter(|path| path.starts_with(".."))
        .map(str::to_owned)
        .collect()
}

/// A build file being edited.
struct Script<'a> {
    /// With `?` for each byte that is not ASCII, so that offsets are the original's.
    text: String,
    edits: Edits<'a>,
    findings: Vec<Finding>,
    shown: &'a str,
    /// Rows that go before those of the table of nvcc's options.
    own_options: &'static str,
}

/// One character for each byte, so that offsets in the text are offsets in the file.
pub(crate) fn as_ascii(bytes: &[u8]) -> String {
    let letter = |&byte: &u8| {
        if byte.is_ascii() {
            char::from(byte)
        } else {
            '?'
        }
    };
    bytes.iter().map(letter).collect()
}

impl<'a> Script<'a> {
    fn new(bytes: &'a [u8], shown: &'a str) -> Self {
        Self {
            text: as_ascii(bytes),
            edits: Edits::new(bytes),
            findings: Vec::new(),
            shown,
            own_options: "",
        }
    }

    fn newline(&self) -> &'static str {
        if self.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        }
    }

    fn report(&mut self, offset: usize, cause: String, remedy: &str) {
        let line = self.text[..offset].matches('\n').count() as u32 + 1;
        self.findings.push(
            codes::BUILD_STEP
                .finding(cause, remedy)
                .at(self.shown, line),
        );
    }

    /// Each occurrence of `word` in `within` that is not part of a longer name.
    fn occurrences(&self, within: Range<usize>, word: &str) -> Vec<Range<usize>> {
        let in_name = |character: char| character.is_ascii_alphanumeric() || character == '_';
        let found = self.text[within.clone()]
            .match_indices(word)
            .map(|(at, _)| within.start + at);
        found
            .map(|start| start..start + word.len())
            .filter(|at| !self.text[at.end..].starts_with(in_name))
            .filter(|at| word.starts_with('/') || !self.text[..at.start].ends_with(in_name))
            .collect()
    }

    /// Asks for C++17 wherever the file asks for C++11 or C++14.
    fn raise_standard(&mut self) {
        const LEADS: [&str; 7] = [
            "std=c++",
            "--std c++",
            "std=gnu++",
            "CUDA_STANDARD ",
            "CXX_STANDARD ",
            "cuda_std_",
            "cxx_std_",
        ];
        for (at, _) in self.text.match_indices('1') {
            let (before, version) = (&self.text[..at], self.text.get(at..at + 2));
            let is_comment = || {
                before
                    .rsplit('\n')
                    .next()
                    .is_some_and(|line| line.contains('#'))
            };
            if matches!(version, Some("11" | "14"))
                && LEADS.iter().any(|lead| before.ends_with(lead))
                && !is_comment()
            {
                self.edits.replace(at..at + 2, "17");
            }
        }
    }

    /// Flags commands that ask NVIDIA's tools about the machine, and NVIDIA's other compilers.
    fn flag_probes(&mut self, within: Range<usize>) {
        for compiler in ["nvc++", "nvfortran"] {
            if let Some(at) = self.occurrences(within.clone(), compiler).first() {
                let cause = format!("the build uses {compiler}, of NVIDIA's HPC SDK");
                let remedy = "build with ROCm's hipcc or amdflang; `hipcc --hipstdpar` offloads parallel algorithms";
                self.report(at.start, cause, remedy);
            }
        }
        for probe in ["nvidia-smi", "__nvcc_device_query", "--list-gpu-arch"] {
            if let Some(at) = self.occurrences(within.clone(), probe).first() {
                let cause =
                    format!("the build asks {probe} about the GPU, and ROCm does not have it");
                self.report(
                    at.start,
                    cause,
                    "check what the build does without an answer; `amdgpu-arch` lists AMD GPUs",
                );
            }
        }
    }
}
