//! From SYCL sources to programs.

use std::{ffi::OsString, fs, path::PathBuf};

use wavelift_toolchain::SyclToolchain;

use super::SyclContext;
use crate::{
    Request, Result,
    build::{Step, suits_language},
    project::{Language, Source},
    workers,
};

/// Exact maths, type punning, any grid size and narrowing in braces, as with nvcc. Migrated builds
/// pass the same.
const FLAGS: [&str; 5] = [
    "-O2",
    "-fp-model=precise",
    "-fno-strict-aliasing",
    "-Wno-c++11-narrowing",
    "-pthread",
];
const SYCL_FLAGS: [&str; 2] = ["-fsycl", "-fno-sycl-id-queries-fit-in-int"];
const MKL_FLAGS: [&str; 2] = ["-qmkl=sequential", "-qmkl-sycl-impl=blas"];

pub(super) struct Program {
    pub name: String,
    /// The program, or the messages of the steps that failed.
    pub executable: std::result::Result<PathBuf, String>,
    /// Every command, with its messages.
    pub log: String,
}

/// Each source with a `main` makes a program, together with all the sources that have none.
pub(super) fn build(
    request: &Request,
    toolchain: &SyclToolchain,
    context: &SyclContext,
) -> Result<Vec<Program>> {
    let project = &request.project;
    let (objects, bin) = (
        context.work_dir.fresh("objects")?,
        context.work_dir.fresh("bin")?,
    );
    let icpx = |arguments: Vec<OsString>, language, output: PathBuf| {
        let mut command = toolchain.icpx(FLAGS);
        command.args(arguments).arg("-Qunused-arguments");
        command.args(
            project
                .flags
                .iter()
                .filter(|flag| suits_language(flag, language)),
        );
        command.arg("-o").arg(&output);
        Step::run(command, output, &objects, context.interrupted)
    };
    let sources: Vec<(usize, &Source)> = project.sources.iter().enumerate().collect();
    let units = workers::map(&sources, context.jobs, |&(index, source)| {
        (context.progress)(&format!("compiling {}", source.name));
        let is_c = source.language == Language::C;
        let mut arguments = source.flags.clone();
        arguments.extend(
            SYCL_FLAGS
                .iter()
                .filter(|_| source.has_sycl && !is_c)
                .map(Into::into),
        );
        arguments.extend(["-c", "-fPIC", if is_c { "-xc" } else { "-xc++" }].map(Into::into));
        arguments.push(source.path.clone().into());
        Ok((
            source,
            icpx(
                arguments,
                source.language,
                objects.join(format!("{index}.o")),
            )?,
        ))
    })?;
    let (mains, shared): (Vec<_>, Vec<_>) = units
        .iter()
        .partition(|(source, _)| source.seems_to_define_main);
    let mains: Vec<_> = mains.into_iter().map(Some).collect();
    let programs: Vec<_> = if mains.is_empty() { vec![None] } else { mains }
        .into_iter()
        .enumerate()
        .collect();
    let programs = workers::map(&programs, context.jobs, |&(number, main)| {
        let named_after = main.or(shared.first().copied().filter(|_| shared.len() == 1));
        let name_of =
            |unit: Option<&(&Source, Step)>| project.program_name(unit.map(|(source, _)| *source));
        let file = |name: String| name.replace('/', "-");
        // Names become file names, which must differ.
        let namesakes = programs[..number]
            .iter()
            .filter(|(_, other)| file(name_of(*other)) == file(name_of(named_after)));
        let name = name_of(named_after) + &"+".repeat(namesakes.count());
        let mut steps: Vec<&Step> = main
            .into_iter()
            .chain(shared.iter().copied())
            .map(|(_, step)| step)
            .collect();
        let link = if steps.iter().all(|step| step.succeeded) {
            (context.progress)(&format!("linking {name}"));
            let mut arguments: Vec<OsString> = steps
                .iter()
                .map(|step| step.output.clone().into())
                .collect();
            arguments.extend(SYCL_FLAGS.map(Into::into));
            let uses_mkl = steps.iter().any(|step| {
                fs::read(&step.output)
                    .is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains("_ZN6oneapi3mkl"))
            });
            arguments.extend(MKL_FLAGS.iter().filter(|_| uses_mkl).map(Into::into));
            arguments.extend((main.is_none() && request.run.is_none()).then(|| "-shared".into()));
            Some(icpx(
                arguments,
                Language::Cpp,
                bin.join(file(name.clone())),
            )?)
        } else {
            None
        };
        steps.extend(&link);
        let failures = steps.iter().filter(|step| !step.succeeded);
        Ok(Program {
            executable: match &link {
                Some(link) if link.succeeded => Ok(link.output.clone()),
                _ => Err(failures.map(|step| &*step.messages).collect()),
            },
            log: steps
                .iter()
                .map(|step| format!("$ {}\n{}", step.command, step.messages))
                .collect(),
            name,
        })
    })?;
    let _ = fs::remove_dir_all(&objects);
    Ok(programs)
}
