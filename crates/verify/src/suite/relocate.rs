//! Build files that name `/opt/rocm` or `/usr/local/cuda` outright, turned to the toolchain in use.

use std::{path::Path, sync::LazyLock};

use regex::bytes::{Captures, Regex};

/// Whether a file tells a build what to do.
pub fn is_build_file(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let name = name.to_lowercase();
    name.contains("makefile")
        || name.starts_with("make.")
        || ["cmakelists.txt", ".cmake", ".mk", ".mak", ".make", ".sh"]
            .iter()
            .any(|end| name.ends_with(end))
}

/// Replaces each such folder in `text`, with or without a version, by `root`.
pub(super) fn relocate(text: &[u8], root: &Path) -> Vec<u8> {
    static FOLDER: LazyLock<Regex> = LazyLock::new(|| {
        let before = r#"^|[\s="':;,(@-]|-[ILB]|-isystem"#;
        Regex::new(&format!(
            r"(?-u)({before})/(opt/rocm|usr/local/cuda)([\w.-]*)"
        ))
        .expect("it is valid")
    });
    // A file that still builds for CUDA too must not be led to believe that CUDA is there.
    let knows_cuda = text.windows(4).any(|word| word == b"nvcc");
    let relocated = FOLDER.replace_all(text, |found: &Captures| {
        let is_version = found[3].iter().all(|byte| b"-.0123456789".contains(byte));
        if !is_version || knows_cuda && found[2].ends_with(b"cuda") {
            return found[0].to_owned();
        }
        [&found[1], root.as_os_str().as_encoded_bytes()].concat()
    });
    relocated.into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_toolkits_own_folders_move() {
        for (before, after) in [
            ("CC=/opt/rocm/bin/hipcc", "CC=/r/bin/hipcc"),
            (
                "-I/opt/rocm-6.2.0/include -L/usr/local/cuda-12/lib64",
                "-I/r/include -L/r/lib64",
            ),
            ("/opt/rocm:${X:-/opt/rocm}\r\n", "/r:${X:-/r}\r\n"),
            (
                "$(HOME)/opt/rocm /opt/rocm_extras",
                "$(HOME)/opt/rocm /opt/rocm_extras",
            ),
            (
                "/usr/local/cuda/bin/nvcc /opt/rocm",
                "/usr/local/cuda/bin/nvcc /r",
            ),
        ] {
            assert_eq!(
                relocate(before.as_bytes(), Path::new("/r")),
                after.as_bytes()
            );
        }
    }
}
