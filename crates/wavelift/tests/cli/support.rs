use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;
use tempfile::TempDir;

/// `wavelift` with these arguments, which are split at spaces.
pub fn wavelift(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavelift"));
    command.args(arguments.split_whitespace());
    // A developer's own settings must not reach the tests.
    for (name, _) in std::env::vars_os() {
        if wavelift_env::explain(&name.to_string_lossy()).is_some() {
            command.env_remove(name);
        }
    }
    command
}

/// Like [`wavelift`], in a shell that has run `script`.
pub fn wavelift_after(script: &str, arguments: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{script} && exec \"$0\" {arguments}")]);
    shell.arg(env!("CARGO_BIN_EXE_wavelift"));
    shell
}

#[derive(Debug)]
pub struct Finished {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub trait Finish {
    fn finish(&mut self) -> Finished;
}

impl Finish for Command {
    fn finish(&mut self) -> Finished {
        let output = self.output().unwrap();
        Finished {
            code: output
                .status
                .code()
                .expect("wavelift itself is never killed"),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Finished {
    /// Asserts the exit status, and that the output holds each phrase.
    #[track_caller]
    pub fn expect(self, code: i32, phrases: &[&str]) -> Self {
        let output = format!("{}{}", self.stdout, self.stderr);
        assert_eq!(self.code, code, "{output}");
        for phrase in phrases {
            assert!(output.contains(phrase), "no {phrase:?} in:\n{output}");
        }
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// One field of each object in a JSON list.
pub fn column<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    let objects = list.as_array().unwrap().iter();
    objects
        .map(|object| object[key].as_str().unwrap())
        .collect()
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(path)
}

pub fn program_source(name: &str) -> PathBuf {
    repository("crates/wavelift/tests/cli/programs").join(name)
}

/// Compiles a source in `programs` for gfx942.
pub fn compile(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    // Tests in other processes may be running the last copy.
    let draft = folder.join(format!("{name}.{}", std::process::id()));
    let mut cc = wavelift("cc --offload-arch=gfx942 -g -o");
    cc.arg(&draft)
        .arg(program_source(name))
        .finish()
        .expect(0, &[]);
    let program = folder.join(name).with_extension("");
    fs::rename(draft, &program).unwrap();
    program
}

/// A folder with these files. Its path has a space and a quote, as users' paths do.
pub fn project(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::Builder::new()
        .prefix("user's project")
        .tempdir()
        .unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

/// Every file below `folder`, with its contents.
pub fn snapshot(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        match entry.unwrap().path() {
            path if path.is_dir() => files.extend(snapshot(&path)),
            path => files.push((path.clone(), fs::read(path).unwrap())),
        }
    }
    files.sort();
    files
}
