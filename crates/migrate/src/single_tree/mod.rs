//! One tree that builds for CUDA as before, and for HIP behind a switch.
//!
//! It starts from the HIP back end's edits and makes as few of them as it can. Most become macros
//! and stand-in headers that only the HIP build sees. The rest are written so that nvcc reads the
//! same tokens as before.

mod conditions;
mod headers;
mod names;
mod script;
mod source;
mod statements;
mod torch;
mod workflow;

use std::fs;
use std::path::{Path, PathBuf};

use self::headers::Needs;
use self::names::Names;
use crate::outcome::{File, Outcome};
use crate::tree::{Content, Input, SUPPORT_FOLDER};
use crate::{hip, parallel};

pub use self::torch::is_extension as is_torch_extension;
pub use self::workflow::{PATH as WORKFLOW, text as workflow};

/// The variable of Make and CMake that turns the HIP build on.
const SWITCH: &str = "USE_HIP";
/// Defined by every HIP build for AMD GPUs, and by no CUDA build.
const FOR_HIP: &str = "__HIP_PLATFORM_AMD__";
/// The folder in the support folder that the HIP build searches for headers.
const STAND_INS: &str = "include";
/// The header there that comes before every HIP source.
const ENTRANCE: &str = "cuda_to_hip.h";

/// How to turn on the HIP side of a tree that [`Options::single_tree`](crate::Options) made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Switch {
    /// `NAME=VALUE`, for Make and for CMake's cache.
    pub setting: String,
    /// For a build that calls the compiler itself: the folder to search for headers,
    pub include_dir: PathBuf,
    /// and the header to put before each source.
    pub first_header: PathBuf,
}

impl Switch {
    /// The switch of the single tree that holds `path`, if one does.
    pub fn of(path: &Path) -> Option<Self> {
        let path = path.canonicalize().ok()?;
        let mut folders = path.ancestors().map(|folder| folder.join(SUPPORT_FOLDER));
        let is_switched = |folder: &PathBuf| folder.join(STAND_INS).join(ENTRANCE).is_file();
        let include_dir = folders.find(is_switched)?.join(STAND_INS);
        Some(Self {
            setting: format!("{SWITCH}=1"),
            first_header: include_dir.join(ENTRANCE),
            include_dir,
        })
    }
}

/// Whether `folder` is the support folder of a single tree.
pub fn is_support(folder: &Path) -> bool {
    folder.ends_with(SUPPORT_FOLDER)
        && folder.join(headers::LICENCE_FILE).is_file()
        && folder.join(headers::RUNTIME).is_file()
}

/// With `overwrite`, support files that are there already are replaced and not kept.
pub fn port(input: &Input, is_torch: bool, overwrite: bool) -> Outcome {
    let ported = hip::port(input);
    let folder = input.root().join(SUPPORT_FOLDER);
    let existing = |name: &str| fs::read(folder.join(name)).ok().filter(|_| !overwrite);
    let names = Names::new(input, is_torch, existing(headers::ALIASES));
    let results = parallel::map(input.entries.len(), |number| {
        let (entry, file) = (&input.entries[number], &ported.files[number]);
        match &entry.content {
            Content::Source(source) => source::rewrite(entry, source, file, &names),
            Content::Build(build) if !is_torch => script::rewrite(input, entry, build, file),
            _ if is_torch => (torch::rewrite_setup(entry), Needs::default()),
            _ => Default::default(),
        }
    });
    let mut outcome = Outcome::default();
    let mut needs = Needs::default();
    for (file, own) in results {
        outcome.files.push(file);
        needs.extend(own);
    }
    if is_torch && needs.support.is_empty() {
        return outcome;
    }
    let fixed = headers::fixed(&needs, is_torch).into_iter();
    outcome.added = fixed
        .map(|(name, text)| headers::placed((name, text.into())))
        .collect();
    if !overwrite {
        outcome.keep_support_in(input.root());
    }
    if !is_torch {
        headers::generate(&needs, &existing, &mut outcome.added);
    }
    outcome
}

/// What becomes of one file, and what it needs from the support folder.
type Rewritten = (File, Needs);
