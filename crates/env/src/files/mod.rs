//! The variables that a file would set. Nothing in it is run.

mod dockerfile;
mod dotenv;
mod manifest;
mod shell;
mod words;
mod yaml;

use std::{
    io,
    path::{Path, PathBuf},
};

use crate::Source;

const MAX_MEBIBYTES: u64 = 4;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    #[error("cannot read {}: {cause}; name a .env file, a script, a Dockerfile or a manifest", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("{} is not text; name a .env file, a script, a Dockerfile or a manifest", .0.display())]
    NotText(PathBuf),
    #[error("{}:{line}: {cause}", path.display())]
    Syntax {
        path: PathBuf,
        line: u32,
        cause: String,
    },
}

/// A line, and what is wrong there, with the remedy.
type Parsed<T> = Result<T, (u32, String)>;

/// Reads a `.env` file, a shell or Slurm script, a Dockerfile or a Kubernetes manifest.
pub fn read_file(path: &Path) -> Result<Source, FileError> {
    let text = wavelift_text::read(path, MAX_MEBIBYTES).map_err(|cause| FileError::Read {
        path: path.to_owned(),
        cause,
    })?;
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    if text.contains('\0') {
        return Err(FileError::NotText(path.to_owned()));
    }
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let mut source =
        reader_for(&name, &text)(&text).map_err(|(line, cause)| FileError::Syntax {
            path: path.to_owned(),
            line,
            cause,
        })?;
    source.file = Some(path.display().to_string());
    Ok(source)
}

fn reader_for(name: &str, text: &str) -> fn(&str) -> Parsed<Source> {
    let has_part = |parts: &[&str]| {
        name.split(['.', '-', '_'])
            .any(|part| parts.contains(&part))
    };
    let has_line = |starts: &[&str]| {
        text.lines()
            .any(|line| starts.iter().any(|s| line.starts_with(s)))
    };
    match name.rsplit_once('.').map(|(_, extension)| extension) {
        Some("yaml" | "yml" | "json") => manifest::read,
        Some("sh" | "bash" | "zsh" | "csh" | "slurm" | "sbatch") => shell::read,
        Some("env") => dotenv::read,
        _ if has_part(&["dockerfile", "containerfile"]) => dockerfile::read,
        _ if text.starts_with("#!") || has_line(&["#SBATCH"]) => shell::read,
        _ if has_line(&["apiVersion:"]) => manifest::read,
        _ if has_line(&["FROM ", "ENV "]) => dockerfile::read,
        _ if has_part(&["env"]) => dotenv::read,
        _ => shell::read,
    }
}

/// Splits `NAME=VALUE`.
fn assignment(text: &str) -> Option<(&str, &str)> {
    text.split_once('=').filter(|(name, _)| is_name(name))
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
