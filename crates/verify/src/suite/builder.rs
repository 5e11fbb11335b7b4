//! Runs a project's own build for one configuration and target.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    process::Command,
    sync::atomic::AtomicBool,
    time::Duration,
};

use super::{
    CMAKE_FOLDER,
    plan::{BuildSystem, Configuration},
    tree::Tree,
};
use crate::{
    AtPath, Error, Platform, Result,
    process::{self, Ending},
    run::read_output,
};

const STEP_TIME_LIMIT: Duration = Duration::from_secs(4 * 60 * 60);

pub(super) struct Builder<'a> {
    pub configuration: &'a Configuration,
    pub platform: Platform,
    pub tree: Tree,
    /// Holds the tree and the logs.
    pub folder: PathBuf,
    /// Lets a command find the compiler and its libraries.
    pub offer_tools: &'a dyn Fn(&mut Command),
    pub cmake_options: Vec<OsString>,
    pub jobs: usize,
    pub interrupted: &'a AtomicBool,
}

impl Builder<'_> {
    /// A command that starts in `folder` of the copy, where a relative program is looked for.
    pub fn command(&self, program: impl AsRef<Path>, folder: &Path) -> Command {
        let (program, folder) = (program.as_ref(), self.tree.root.join(folder));
        let is_on_path = !program.as_os_str().as_encoded_bytes().contains(&b'/');
        let mut command = Command::new(if is_on_path {
            program.to_owned()
        } else {
            folder.join(program)
        });
        (self.offer_tools)(&mut command);
        command
            .current_dir(&folder)
            .env("PWD", &folder)
            .envs(&self.configuration.environment);
        command
    }

    /// `cmake` or `ctest`.
    pub fn cmake_tool(&self, name: &str) -> Result<Command> {
        Ok(self.command(wavelift_toolchain::cmake()?.join(name), Path::new("")))
    }

    pub fn make(&self) -> Command {
        self.command("make", Path::new(""))
    }

    /// Gives the messages of the step that failed, if one did.
    pub fn build(&self) -> Result<Option<String>> {
        let Configuration {
            build,
            prepare,
            options,
            ..
        } = self.configuration;
        let mut steps = Vec::new();
        for words in prepare {
            let mut step = self.command(&words[0], Path::new(""));
            step.args(&words[1..]);
            steps.push(step);
        }
        let jobs = self.jobs.to_string();
        if *build == BuildSystem::Make {
            // Not in parallel: Makefiles that were never run that way often lack dependencies.
            let mut make = self.make();
            make.args(options);
            steps.push(make);
        } else {
            let (mut configure, mut compile) =
                (self.cmake_tool("cmake")?, self.cmake_tool("cmake")?);
            configure.args([
                "-S",
                ".",
                "-B",
                CMAKE_FOLDER,
                "--no-warn-unused-cli",
                "-DCMAKE_BUILD_TYPE=Release",
            ]);
            configure.args(&self.cmake_options).args(options);
            compile.args(["--build", CMAKE_FOLDER, "--parallel", &jobs]);
            steps.extend([configure, compile]);
        }
        let path = self.folder.join("build.log");
        let mut log = File::create(&path).at(&path)?;
        for mut step in steps {
            let (succeeded, messages) = self.capture(&mut step)?;
            let words: Vec<_> = step.get_args().map(|word| word.to_string_lossy()).collect();
            writeln!(
                log,
                "$ {} {}\n{messages}",
                step.get_program().display(),
                words.join(" ")
            )
            .at(&path)?;
            if !succeeded {
                return Ok(Some(messages));
            }
        }
        Ok(None)
    }

    /// Whether the command succeeded, and all that it printed.
    pub fn capture(&self, command: &mut Command) -> Result<(bool, String)> {
        let path = self.folder.join("step.log");
        let file = File::create(&path).at(&path)?;
        let outcome =
            match process::supervise(command, [&file; 2], STEP_TIME_LIMIT, self.interrupted) {
                Ok(ending) => (
                    matches!(ending, Ending::Exited(status) if status.success()),
                    read_output(&path)?,
                ),
                Err(error @ Error::File { .. }) => (false, format!("error: cannot start {error}")),
                Err(error) => return Err(error),
            };
        fs::remove_file(&path).at(&path)?;
        Ok(outcome)
    }
}
