//! The header that clang puts before every HIP source, compiled once and kept in the cache.
//!
//! Reading it takes about half of each pass over a small source.

use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    process::Command,
};

use wavelift_toolchain::{Cache, Toolchain, output_of};

use crate::Project;

const FILE: &str = "prelude.pch";
const CHANGE_THE_COMPILATION: [&str; 3] =
    ["CPATH", "CPLUS_INCLUDE_PATH", "HIPCC_COMPILE_FLAGS_APPEND"];

/// Whether the header means in this project what it means anywhere. A macro could change that, and
/// so could a header with the name of a standard one.
pub(super) fn suits(project: &Project) -> bool {
    let could_shadow = |entry: fs::DirEntry| {
        let path = entry.path();
        Path::new("/usr/include").join(entry.file_name()).exists()
            || entry.file_name() == "hip"
            || (path.is_file() && path.extension().is_none())
    };
    let is_harmless = |option: &[std::ffi::OsString]| match option {
        [flag, _] if flag == "-iquote" => true,
        [flag, folder] if flag == "-I" => {
            fs::read_dir(folder).is_ok_and(|all| !all.flatten().any(could_shadow))
        }
        _ => false,
    };
    project.flags.chunks(2).all(is_harmless)
        && project.sources.iter().all(|source| source.flags.is_empty())
        && CHANGE_THE_COMPILATION
            .iter()
            .all(|name| env::var_os(name).is_none())
}

#[derive(Debug)]
pub(super) struct Prelude(PathBuf);

impl Prelude {
    /// The prelude for a pass with these flags. It only saves time, so a failure is no error.
    pub fn get(toolchain: &Toolchain, flags: &[String]) -> Option<Self> {
        let mut hasher = DefaultHasher::new();
        let compiler = toolchain.tool("clang++").ok()?;
        (&compiler, fs::metadata(&compiler).ok()?.modified().ok()?).hash(&mut hasher);
        (toolchain.include_dir(), flags).hash(&mut hasher);
        let name = format!("prelude-{:016x}", hasher.finish());
        let folder = Cache::of_user().ok()?.entry(&name, |folder| {
            let precompile = ["-S", "-Xclang", "-emit-pch", "-xhip", "/dev/null"];
            let mut compile = toolchain.hipcc(flags.iter().map(String::as_str).chain(precompile));
            compile.arg("-o").arg(folder.join(FILE));
            output_of(&mut compile).map(drop)
        });
        folder.ok().map(Self)
    }

    pub fn add_to(&self, command: &mut Command) {
        command.args(["-Xclang", "-fmodules-validate-system-headers"]);
        command
            .args(["-Xclang", "-include-pch", "-Xclang"])
            .arg(self.0.join(FILE));
    }

    /// Removes the prelude if a failed pass blames it, as after the system's headers are upgraded.
    pub fn discard_if_blamed(&self, messages: &str) -> bool {
        let is_blamed = messages.contains(FILE) || messages.contains("precompiled");
        if is_blamed {
            let _ = fs::remove_dir_all(&self.0);
        }
        is_blamed
    }
}
