//! The compiler calls that make up a build.

use std::{
    env,
    ffi::{OsStr, OsString},
    io::{Read, Seek},
    path::{Path, PathBuf},
    process::Command,
    sync::atomic::AtomicBool,
    time::Duration,
};

use wavelift_arch::Target;
use wavelift_toolchain::{Availability, Library, output_of};

use super::prelude::Prelude;
use crate::{
    AtPath, Context, Request, Result,
    process::{self, Ending},
    project::Language,
};

/// Generous, since one template library can take many minutes.
const TIMEOUT: Duration = Duration::from_secs(30 * 60);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DeviceLinking {
    EachSource,
    /// `-fgpu-rdc`, for device code that refers to other sources.
    WholeProgram(Target),
}

/// Which side of a source a call compiles.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pass {
    Device(Target),
    Host,
    /// All that there is.
    Whole,
}

impl Pass {
    pub fn flags(self) -> Vec<String> {
        let side = match self {
            Self::Device(target) => {
                &format!("--offload-arch={target} --cuda-device-only --no-gpu-bundle-output")
            }
            Self::Host => "--cuda-host-only",
            Self::Whole => "",
        };
        // Line tables put a source line in each fault's message.
        let common = "-c -fPIC -pthread -gline-tables-only";
        common
            .split(' ')
            .chain(side.split_whitespace())
            .map(str::to_owned)
            .collect()
    }
}

/// One finished call.
pub(crate) struct Step {
    pub command: String,
    pub messages: String,
    pub succeeded: bool,
    pub output: PathBuf,
}

pub(super) struct Compiler<'a> {
    pub request: &'a Request,
    pub context: &'a Context<'a>,
    pub linking: DeviceLinking,
    pub objects: &'a Path,
    pub preludes: Vec<(Pass, Prelude)>,
}

/// Whether the device linker, not the host's, missed a definition.
pub(super) fn lacks_device_symbol(messages: &str) -> bool {
    messages.contains("error: undefined") && messages.contains("amdgcn-link")
}

impl Compiler<'_> {
    /// Compiles one source's device code to a code object.
    pub fn device(&self, index: usize, target: Target) -> Result<Step> {
        let name = &self.request.project.sources[index].name;
        (self.context.progress)(&format!("compiling {name} for {target}"));
        self.compile(
            index,
            Pass::Device(target),
            &[],
            format!("{index}.{target}"),
        )
    }

    /// Compiles one source to an object, around the device code that has been compiled for it.
    pub fn host(&self, index: usize, device: &[(Target, &Step)]) -> Result<Step> {
        let name = &self.request.project.sources[index].name;
        (self.context.progress)(&format!("compiling {name}"));
        let object = format!("{index}.o");
        if device.is_empty() {
            return self.compile(index, Pass::Whole, &[], object);
        }
        let bundle = self.bundle(index, device)?;
        if !bundle.succeeded {
            return Ok(bundle);
        }
        let embed = ["-Xclang", "-fcuda-include-gpubinary", "-Xclang"].map(OsStr::new);
        self.compile(
            index,
            Pass::Host,
            &[&embed[..], &[bundle.output.as_os_str()]].concat(),
            object,
        )
    }

    pub fn defines_main(&self, object: &Path) -> Result<bool> {
        let mut nm = Command::new(self.context.toolchain.tool("llvm-nm")?);
        let symbols = output_of(nm.args(["--defined-only", "--extern-only"]).arg(object))?;
        Ok(symbols.lines().any(|line| line.ends_with(" main")))
    }

    /// Sources with no `main` make a shared library, unless they are to be run.
    pub fn link<'o>(
        &self,
        name: &str,
        objects: impl Iterator<Item = &'o PathBuf>,
        has_main: bool,
        output: PathBuf,
    ) -> Result<Step> {
        (self.context.progress)(&format!("linking {name}"));
        let mut arguments: Vec<OsString> = objects.map(Into::into).collect();
        arguments.push("-pthread".into());
        if !has_main && self.request.run.is_none() {
            arguments.push("-shared".into());
        }
        let mut link = self.hipcc(arguments, Language::Hip);
        // Last, so that the user's own libraries win. Only those that are called stay.
        let toolchain = self.context.toolchain;
        let libraries = Library::ALL
            .iter()
            .filter(|library| toolchain.availability(library) != Availability::Absent)
            .filter_map(|library| Some(format!("-l{}", library.link_name?)));
        link.args(["-Wl,--push-state,--as-needed"])
            .args(libraries)
            .arg("-Wl,--pop-state");
        self.step(link, output)
    }

    fn bundle(&self, index: usize, device: &[(Target, &Step)]) -> Result<Step> {
        let joined =
            |flag: &str, path: &Path| [OsStr::new(flag), path.as_os_str()].join(OsStr::new(""));
        let output = self.objects.join(format!("{index}.hipfb"));
        let mut ids = format!("-targets=host-{}-unknown-linux-gnu", env::consts::ARCH);
        let mut bundler = Command::new(self.context.toolchain.tool("clang-offload-bundler")?);
        bundler.args(["-type=o", "-bundle-align=4096", "-input=/dev/null"]);
        for (target, step) in device {
            ids += &format!(",hipv4-amdgcn-amd-amdhsa--{target}");
            bundler.arg(joined("-input=", &step.output));
        }
        bundler.arg(ids).arg(joined("-output=", &output));
        self.run(bundler, output)
    }

    fn compile(&self, index: usize, pass: Pass, extra: &[&OsStr], output: String) -> Result<Step> {
        let source = &self.request.project.sources[index];
        let language = match source.language {
            Language::Hip => "-xhip",
            Language::Cpp => "-xc++",
            Language::C => "-xc",
        };
        // The passes over one source find each other's static symbols by this id.
        let id = format!("-cuid=unit{index}");
        let attempt = |prelude: Option<&Prelude>| {
            let mut arguments: Vec<OsString> = pass.flags().into_iter().map(Into::into).collect();
            arguments.extend([(&id).into(), language.into(), source.path.clone().into()]);
            arguments.extend_from_slice(&source.flags);
            let mut command = self.hipcc(arguments, source.language);
            command.args(extra);
            if let Some(prelude) = prelude {
                prelude.add_to(&mut command);
            }
            self.step(command, self.objects.join(&output))
        };
        let prelude = self
            .preludes
            .iter()
            .find(|(of, _)| *of == pass)
            .map(|(_, prelude)| prelude);
        let step = attempt(prelude)?;
        if !step.succeeded
            && prelude.is_some_and(|prelude| prelude.discard_if_blamed(&step.messages))
        {
            return attempt(None);
        }
        Ok(step)
    }

    fn hipcc(&self, mut arguments: Vec<OsString>, language: Language) -> Command {
        arguments.extend(["-Qunused-arguments", "-xnone"].map(Into::into));
        if let DeviceLinking::WholeProgram(target) = self.linking {
            arguments.extend([
                "-fgpu-rdc".into(),
                format!("--offload-arch={target}").into(),
            ]);
        }
        arguments.extend(
            self.request
                .project
                .flags
                .iter()
                .filter(|flag| suits_language(flag, language))
                .cloned(),
        );
        self.context.toolchain.hipcc(arguments)
    }

    fn step(&self, mut command: Command, output: PathBuf) -> Result<Step> {
        command.arg("-o").arg(&output);
        self.run(command, output)
    }

    fn run(&self, command: Command, output: PathBuf) -> Result<Step> {
        Step::run(command, output, self.objects, self.context.interrupted)
    }
}

/// A language standard is for C or for C++.
pub(crate) fn suits_language(flag: &OsStr, language: Language) -> bool {
    let flag = flag.to_string_lossy();
    !flag.starts_with("-std=") || flag.contains("++") == (language != Language::C)
}

impl Step {
    /// Runs a compiler, whose temporary files go to `objects`.
    pub fn run(
        mut command: Command,
        output: PathBuf,
        objects: &Path,
        interrupted: &AtomicBool,
    ) -> Result<Self> {
        let description = format!("{command:?}");
        // A killed compiler leaves its temporary files behind.
        command.env("TMPDIR", objects);
        let mut log = tempfile::tempfile_in(objects).at(objects)?;
        let ending = process::supervise(&mut command, [&log; 2], TIMEOUT, interrupted)?;
        let mut bytes = Vec::new();
        log.rewind()
            .and_then(|()| log.read_to_end(&mut bytes))
            .at(objects)?;
        let mut messages = String::from_utf8_lossy(&bytes).into_owned();
        if ending == Ending::TimedOut {
            messages += &format!(
                "error: the compiler was killed after {} s\n",
                TIMEOUT.as_secs()
            );
        }
        Ok(Self {
            command: description,
            messages,
            succeeded: matches!(ending, Ending::Exited(status) if status.success()),
            output,
        })
    }
}
