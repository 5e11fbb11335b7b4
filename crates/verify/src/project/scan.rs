//! What sources include and contain, as far as patterns can tell.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::bytes::Regex;

use super::{BuildOptions, Language, Source};
use crate::{AtPath, Result};

const MAX_SOURCE_MEBIBYTES: u64 = 256;

/// What one file's own text shows.
#[derive(Clone)]
pub(super) struct Scan {
    includes: Vec<PathBuf>,
    has_device_code: bool,
    has_sycl: bool,
    has_main: bool,
}

#[derive(Default)]
pub(super) struct Scanner {
    pub include_dirs: Vec<PathBuf>,
    /// Every file of the project's folders.
    pub files: Vec<PathBuf>,
    /// Folders that a quoted `#include` needs and nobody named.
    pub inferred_dirs: BTreeSet<PathBuf>,
    pub uses_openmp: bool,
    pub scans: BTreeMap<PathBuf, Scan>,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("it is valid")
}

impl Scanner {
    /// C++ that comes near no device code is spared one compiler pass for each target.
    pub fn source(&mut self, path: &Path, root: &Path) -> Result<Source> {
        let (mut pending, mut seen) = (vec![path.to_owned()], BTreeSet::new());
        let (mut has_device_code, mut has_sycl) = (false, false);
        while let Some(file) = pending.pop() {
            if seen.insert(file.clone()) {
                let scan = self.scan(&file)?;
                has_device_code |= scan.has_device_code;
                has_sycl |= scan.has_sycl;
                pending.extend(scan.includes);
            }
        }
        Ok(Source {
            path: path.to_owned(),
            name: path
                .strip_prefix(root)
                .unwrap_or(path)
                .display()
                .to_string(),
            language: match Language::of(path) {
                Some(Language::C) => Language::C,
                Some(Language::Cpp) if !has_device_code => Language::Cpp,
                _ => Language::Hip,
            },
            flags: Vec::new(),
            has_sycl,
            seems_to_define_main: self.scan(path)?.has_main,
        })
    }

    pub fn scan(&mut self, path: &Path) -> Result<Scan> {
        static COMMENT_OR_STRING: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"(?s-u)("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/"#));
        static INCLUDE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"(?-u)#[ \t]*include[ \t]*(["<])([^">\n]+)"#));
        static DEVICE_CODE: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                "__(global|device|host|constant|managed)__|__HIP(CC)?__|<<<|hipLaunchKernelGGL|\
                 thrust|hipcub|rocprim|rocwmma|_kernel\\.h|hip_(fp|bf)|hip_cooperative",
            )
        });
        static SYCL: LazyLock<Regex> = LazyLock::new(|| pattern("sycl|SYCL|oneapi"));
        static MAIN: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?-u)\b(int|auto|void)\s+main\s*\("));

        if let Some(scan) = self.scans.get(path) {
            return Ok(scan.clone());
        }
        let text = wavelift_text::read_bytes(path, MAX_SOURCE_MEBIBYTES).at(path)?;
        let code = COMMENT_OR_STRING.replace_all(&text, b"$1");
        let mut includes = Vec::new();
        for include in INCLUDE.captures_iter(&code) {
            let name = String::from_utf8_lossy(&include[2]);
            self.uses_openmp |= name == "omp.h";
            includes.extend(self.resolve(Path::new(&*name), &include[1] == b"\"", path));
        }
        let scan = Scan {
            includes,
            has_device_code: DEVICE_CODE.is_match(&code),
            has_sycl: SYCL.is_match(&code),
            has_main: MAIN.is_match(&code),
        };
        self.scans.insert(path.to_owned(), scan.clone());
        Ok(scan)
    }

    fn resolve(&mut self, name: &Path, quoted: bool, includer: &Path) -> Option<PathBuf> {
        let beside = includer.parent().filter(|_| quoted);
        let folders = beside
            .into_iter()
            .chain(self.include_dirs.iter().map(PathBuf::as_path));
        if let Some(path) = folders
            .map(|folder| folder.join(name))
            .find(|path| path.is_file())
        {
            return path.canonicalize().ok();
        }
        let mut matches = self
            .files
            .iter()
            .filter(|file| quoted && file.ends_with(name));
        let (Some(only), None) = (matches.next(), matches.next()) else {
            return None;
        };
        self.inferred_dirs.extend(
            only.ancestors()
                .nth(name.iter().count())
                .map(Path::to_owned),
        );
        Some(only.clone())
    }

    pub fn is_included(&self, path: &PathBuf) -> bool {
        self.scans
            .iter()
            .any(|(includer, scan)| includer != path && scan.includes.contains(path))
    }

    pub fn flags(self, options: &BuildOptions) -> Vec<OsString> {
        let mut flags: Vec<OsString> = Vec::new();
        for folder in self.include_dirs {
            flags.extend(["-I".into(), folder.into()]);
        }
        for folder in self.inferred_dirs {
            flags.extend(["-iquote".into(), folder.into()]);
        }
        for define in &options.defines {
            flags.extend(["-D".into(), define.clone()]);
        }
        flags.extend(self.uses_openmp.then(|| "-fopenmp".into()));
        flags.extend_from_slice(&options.flags);
        flags
    }
}
