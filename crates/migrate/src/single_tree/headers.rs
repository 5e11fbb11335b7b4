//! The support folder of a single tree: aliases, stand-in headers and the files that never vary.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::names::{LAUNCH_BOUNDS, overrides};
use super::{ENTRANCE, STAND_INS, torch};
use crate::hip::{self, PRELUDE};
use crate::syntax::Source;
use crate::tree::SUPPORT_FOLDER;

pub const ALIASES: &str = "aliases.h";
pub const MAKE_MODULE: &str = "hip.mk";
pub const CMAKE_MODULE: &str = "use_hip.cmake";
pub const LICENCE_FILE: &str = "LICENSE";
pub const RUNTIME: &str = "runtime.h";
const LICENCE: &str = "// SPDX-License-Identifier: MIT OR Apache-2.0\n";
/// Libraries whose headers use HIP's warp operations, and must not see the aliases for them.
const KNOW_HIP: [&str; 8] = [
    "thrust/", "hip/", "hipcub/", "rocprim/", "rocwmma/", "hiprand/", "rocrand/", "Eigen/",
];

/// What an include line names.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Support(&'static str),
    /// With its angle brackets.
    System(String),
}

impl Target {
    /// `None` for a header of the project's.
    pub fn of(spelling: &str) -> Option<Self> {
        if spelling.starts_with('<') {
            return Some(Self::System(spelling.to_owned()));
        }
        let (_, name) = spelling.rsplit_once(&format!("{SUPPORT_FOLDER}/"))?;
        hip::support_header(name.trim_end_matches('"')).map(Self::Support)
    }

    /// `up` leads from the including file to the support folder.
    fn line(&self, up: &str) -> String {
        match self {
            Self::Support(name) => format!("#include \"{up}{name}\"\n"),
            Self::System(spelling) => format!("#include {spelling}\n"),
        }
    }

    fn support(&self) -> Option<&'static str> {
        match self {
            Self::Support(name) => Some(name),
            Self::System(_) => None,
        }
    }
}

/// What the project's files rely on.
#[derive(Default)]
pub struct Needs {
    pub aliases: BTreeMap<String, String>,
    /// By the path that the project includes.
    pub stand_ins: BTreeMap<String, Target>,
    /// What nvcc supplies without an include.
    pub implicit: BTreeSet<Target>,
    /// Support files that are named outright.
    pub support: BTreeSet<&'static str>,
    libraries: BTreeSet<String>,
    pub has_register: bool,
    pub reads_warp_size_field: bool,
    pub tests_use_rocm: bool,
}

impl Needs {
    pub fn extend(&mut self, other: Self) {
        self.aliases.extend(other.aliases);
        self.stand_ins.extend(other.stand_ins);
        self.implicit.extend(other.implicit);
        self.support.extend(other.support);
        self.libraries.extend(other.libraries);
        self.has_register |= other.has_register;
        self.reads_warp_size_field |= other.reads_warp_size_field;
        self.tests_use_rocm |= other.tests_use_rocm;
    }

    pub fn note_include(&mut self, path: &str) {
        let knows_hip = KNOW_HIP.iter().any(|start| path.starts_with(start));
        if knows_hip && !path.contains("..") && !path.starts_with("hip/hip_runtime") {
            self.libraries.insert(path.to_owned());
        }
    }
}

pub fn placed((name, text): (String, Vec<u8>)) -> (PathBuf, Vec<u8>) {
    (Path::new(SUPPORT_FOLDER).join(name), text)
}

/// The files that are the same in every project, by their place in the support folder.
pub fn fixed(needs: &Needs, is_torch: bool) -> Vec<(String, String)> {
    let targets = needs.implicit.iter().chain(needs.stand_ins.values());
    let mut wanted: BTreeSet<_> = targets.filter_map(Target::support).collect();
    wanted.extend(needs.support.iter().chain([&RUNTIME]));
    let mut files = vec![(
        LICENCE_FILE.to_owned(),
        include_str!("../../../../LICENSE-MIT").to_owned(),
    )];
    if is_torch {
        files.extend(needs.support.iter().map(|header| torch::forwarding(header)));
    } else {
        wanted.remove(PRELUDE);
        files.push(("README.md".into(), include_str!("files/README.md").into()));
    }
    if wanted.remove(MAKE_MODULE) {
        files.push((MAKE_MODULE.into(), include_str!("files/hip.mk").into()));
    }
    if wanted.remove(CMAKE_MODULE) {
        files.push((
            CMAKE_MODULE.into(),
            include_str!("files/use_hip.cmake").into(),
        ));
        wanted.extend([crate::build::CMAKE_MODULE, PRELUDE]);
    }
    let headers = hip::support_closure(wanted)
        .into_iter()
        .map(|(path, text)| {
            let name = path.strip_prefix(SUPPORT_FOLDER).unwrap_or(&path);
            (name.display().to_string(), text.to_owned())
        });
    files.extend(headers);
    files
}

/// Adds the files that depend on the project. One that exists only gains lines, so hand edits stay.
pub fn generate(
    needs: &Needs,
    existing: &dyn Fn(&str) -> Option<Vec<u8>>,
    added: &mut Vec<(PathBuf, Vec<u8>)>,
) {
    let start = |name: &str, text: String| Source::new(existing(name).unwrap_or(text.into()));
    let mut add = |name: &str, text| added.push(placed((name.to_owned(), text)));

    let head = "// CUDA's names as HIP's. Lines that you add or change here are kept when migrating again.\n";
    let old = start(ALIASES, format!("{head}{LICENCE}"));
    let defined: BTreeSet<_> = old.macros().map(|one| old.text(one.name)).collect();
    let new = needs
        .aliases
        .iter()
        .filter(|(cuda, _)| !defined.contains(cuda.as_str()));
    let mut lines: Vec<_> = new.map(|(cuda, hip)| alias(cuda, hip)).collect();
    if needs.reads_warp_size_field && needs.aliases.contains_key("warpSize") {
        lines.push(include_str!("files/properties.h").to_owned());
    }
    if needs.has_register {
        lines.push(
            "#ifdef __clang__\n#pragma clang diagnostic ignored \"-Wregister\"\n#endif\n"
                .to_owned(),
        );
    }
    add(ALIASES, grow(&old, lines, None));

    // Hiding __launch_bounds__ would hide HIP's own macro too.
    let hidden = needs
        .aliases
        .iter()
        .filter(|(cuda, hip)| overrides(cuda, hip) && *cuda != LAUNCH_BOUNDS);
    let hidden: Vec<_> = hidden.map(|(cuda, _)| cuda).collect();
    let head = "// ROCm's headers mean HIP's own by these names, so their aliases are set aside until resume.h.\n";
    let lines = hidden
        .iter()
        .map(|name| format!("#pragma push_macro(\"{name}\")\n#undef {name}\n"));
    add(
        "suspend.h",
        grow(
            &start("suspend.h", format!("{head}{LICENCE}")),
            lines.collect(),
            None,
        ),
    );
    let lines = hidden
        .iter()
        .map(|name| format!("#pragma pop_macro(\"{name}\")\n"));
    let head = "// Undoes suspend.h.\n";
    add(
        "resume.h",
        grow(
            &start("resume.h", format!("{head}{LICENCE}")),
            lines.collect(),
            None,
        ),
    );

    let entrance = format!("{STAND_INS}/{ENTRANCE}");
    let is_brought = |target: &&Target| {
        *target == &Target::Support(PRELUDE) || needs.stand_ins.values().any(|own| own == *target)
    };
    let implicit = needs.implicit.iter().filter(|target| !is_brought(target));
    let mut lines: Vec<_> = implicit
        .map(|target| format!("#ifdef __cplusplus\n{}#endif\n", target.line("../")))
        .collect();
    lines.extend(
        needs
            .tests_use_rocm
            .then(|| "#ifndef USE_ROCM\n#define USE_ROCM 1\n#endif\n".to_owned()),
    );
    let old = start(&entrance, include_str!("files/cuda_to_hip.h").to_owned());
    add(&entrance, grow(&old, lines, Some(ALIASES)));

    let replaced = needs
        .stand_ins
        .iter()
        .map(|(path, target)| (path, Some(target)));
    let wrapped = needs
        .libraries
        .iter()
        .filter(|path| !hidden.is_empty() && !needs.stand_ins.contains_key(*path));
    for (path, target) in replaced.chain(wrapped.map(|path| (path, None))) {
        let name = format!("{STAND_INS}/{path}");
        add(&name, start(&name, stand_in(path, target)).bytes);
    }
}

fn alias(cuda: &str, hip: &str) -> String {
    match cuda {
        // A host compiler has no such variable, and the host's code may have its own.
        "warpSize" => format!("#ifdef __HIP__\n#define {cuda} {hip}\n#endif\n"),
        LAUNCH_BOUNDS => format!(
            "// HIP would read a second argument as waves, where CUDA means blocks.\n#ifdef __HIP__\n#undef {cuda}\n\
             #define {cuda}(threads, ...) __attribute__((amdgpu_flat_work_group_size(1, threads)))\n#endif\n"
        ),
        _ => format!("#define {cuda} {hip}\n"),
    }
}

/// `old` with those of `additions` that it lacks: at its end, or before the line that includes `before`.
fn grow(old: &Source, additions: Vec<String>, before: Option<&str>) -> Vec<u8> {
    let text = String::from_utf8_lossy(&old.bytes).replace('\r', "");
    let mut new: String = additions
        .into_iter()
        .filter(|lines| !text.contains(lines))
        .collect();
    let include = before.and_then(|name| {
        old.includes()
            .find(|include| include.path.ends_with(name.as_bytes()))
    });
    let at = include
        .as_ref()
        .map_or(old.bytes.len(), |include| old.span(include.token - 2).start);
    if !new.is_empty() && include.is_none() && !text.ends_with('\n') {
        new.insert(0, '\n');
    }
    [
        &old.bytes[..at],
        new.replace('\n', old.newline()).as_bytes(),
        &old.bytes[at..],
    ]
    .concat()
}

/// Without a `target`, the header of the same name further along the search path is included.
fn stand_in(path: &str, target: Option<&Target>) -> String {
    let level = "../".repeat(path.matches('/').count());
    let up = format!("{level}../");
    let entrance = format!("#include \"{level}{ENTRANCE}\"\n");
    let line = match target {
        Some(Target::Support(RUNTIME)) => return entrance,
        Some(Target::System(own)) if own[1..own.len() - 1] != *path => format!("#include {own}\n"),
        Some(target @ Target::Support(_)) => target.line(&up),
        _ => format!("#include_next <{path}>\n"),
    };
    format!(
        "#pragma GCC system_header\n{entrance}#include \"{up}suspend.h\"\n{line}#include \"{up}resume.h\"\n"
    )
}
