//! Builds the release archive: the executable, its man pages and completions, and the manual.

use std::{env, fs, path::PathBuf, process::Command};

use anyhow::Result;
use wavelift_toolchain::output_of;

use crate::{cargo, repository};

const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "bash-completion/completions/wavelift"),
    ("zsh", "zsh/site-functions/_wavelift"),
    ("fish", "fish/vendor_completions.d/wavelift.fish"),
];
const DOCUMENTS: [&str; 5] = [
    "README.md",
    "LICENSE-MIT",
    "LICENSE-APACHE",
    "docs",
    "examples",
];

/// The archive holds one folder, laid out like `/usr/local`.
pub fn build() -> Result<PathBuf> {
    let name = format!(
        "wavelift-{}-{}-linux",
        env!("CARGO_PKG_VERSION"),
        env::consts::ARCH
    );
    let (stage, target) = (tempfile::tempdir()?, repository().join("target"));
    let (top, built) = (stage.path().join(&name), target.join("release/wavelift"));
    eprintln!("building {}", built.display());
    output_of(
        cargo()
            .args(["build", "--release", "--locked", "--target-dir"])
            .arg(&target),
    )?;
    let write = |path: &str, bytes: &[u8]| -> Result<()> {
        let path = top.join(path);
        fs::create_dir_all(path.parent().unwrap_or(&top))?;
        Ok(fs::write(path, bytes)?)
    };
    for (shell, path) in COMPLETIONS {
        write(
            &format!("share/{path}"),
            output_of(Command::new(&built).args(["completions", shell]))?.as_bytes(),
        )?;
    }
    output_of(
        Command::new(&built)
            .args(["man", "-o"])
            .arg(top.join("share/man/man1")),
    )?;
    for file in output_of(
        Command::new("git")
            .args(["ls-files", "-z"])
            .args(DOCUMENTS)
            .current_dir(repository()),
    )?
    .split_terminator('\0')
    {
        write(
            &format!("share/doc/wavelift/{file}"),
            &fs::read(repository().join(file))?,
        )?;
    }
    fs::create_dir(top.join("bin"))?;
    fs::copy(built, top.join("bin/wavelift"))?;
    let archive = target.join(format!("{name}.tar.gz"));
    output_of(
        Command::new("tar")
            .args(["--sort=name", "--owner=0", "--group=0", "-czf"])
            .arg(&archive)
            .arg(&name)
            .current_dir(&stage),
    )?;
    Ok(archive)
}
