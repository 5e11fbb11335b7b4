//! From a project to programs.

mod compiler;
mod prelude;

use std::{fs, path::PathBuf};

use wavelift_arch::Target;

pub(crate) use self::compiler::{Step, suits_language};
use self::{
    compiler::{Compiler, DeviceLinking, Pass},
    prelude::Prelude,
};
use crate::{
    Context, Project, Request, Result,
    project::{Language, Source},
    workers,
};

/// One program, as built for one target.
pub(crate) struct Artifact {
    pub program: String,
    pub target: Target,
    /// The program, or the messages of the steps that failed.
    pub executable: std::result::Result<PathBuf, String>,
    /// Every command, with its messages.
    pub log: String,
}

pub(crate) fn build(request: &Request, context: &Context) -> Result<Vec<Artifact>> {
    let Request {
        project, targets, ..
    } = request;
    if !project.flags.iter().any(|flag| flag == "-fgpu-rdc") {
        let artifacts = build_with(DeviceLinking::EachSource, request, targets, context)?;
        let hip_sources = project
            .sources
            .iter()
            .filter(|s| s.language == Language::Hip);
        let calls_across_sources = |artifact: &Artifact| {
            artifact
                .executable
                .as_ref()
                .is_err_and(|messages| compiler::lacks_device_symbol(messages))
        };
        if hip_sources.count() < 2 || !artifacts.iter().any(calls_across_sources) {
            return Ok(artifacts);
        }
        (context.progress)("device code refers to other sources; building again with -fgpu-rdc");
    }
    let mut artifacts = Vec::new();
    for &target in targets {
        let linking = DeviceLinking::WholeProgram(target);
        artifacts.extend(build_with(linking, request, &[target], context)?);
    }
    artifacts.sort_by(|a, b| a.program.cmp(&b.program));
    Ok(artifacts)
}

fn preludes(targets: &[Target], context: &Context) -> Result<Vec<(Pass, Prelude)>> {
    let passes: Vec<Pass> = targets
        .iter()
        .copied()
        .map(Pass::Device)
        .chain([Pass::Host])
        .collect();
    let preludes = workers::map(&passes, context.jobs, |&pass| {
        Ok(Prelude::get(context.toolchain, &pass.flags()).map(|prelude| (pass, prelude)))
    })?;
    Ok(preludes.into_iter().flatten().collect())
}

/// One source, compiled.
struct Unit<'a> {
    source: &'a Source,
    device: Vec<(Target, &'a Step)>,
    /// Unset if no target's device code compiled.
    host: Option<Step>,
    defines_main: bool,
}

impl Unit<'_> {
    fn steps(&self, target: Target) -> impl Iterator<Item = &Step> {
        let device = self
            .device
            .iter()
            .filter(move |(t, _)| *t == target)
            .map(|(_, step)| *step);
        // A fault in device code is repeated by the host pass.
        let host = self
            .host
            .iter()
            .filter(move |_| self.device_compiled(target));
        device.chain(host)
    }

    fn device_compiled(&self, target: Target) -> bool {
        self.device
            .iter()
            .all(|(t, step)| *t != target || step.succeeded)
    }
}

/// Device passes run side by side, one for each target, so a failure belongs to its target. The
/// host pass and the link are the same for all, so they run once, with all the device code.
fn build_with(
    linking: DeviceLinking,
    request: &Request,
    targets: &[Target],
    context: &Context,
) -> Result<Vec<Artifact>> {
    let project = &request.project;
    let objects = context.work_dir.fresh("objects")?;
    let compiler = Compiler {
        request,
        context,
        linking,
        objects: &objects,
        preludes: match linking {
            DeviceLinking::EachSource if prelude::suits(project) => preludes(targets, context)?,
            _ => Vec::new(),
        },
    };
    let sources: Vec<(usize, &Source)> = project.sources.iter().enumerate().collect();

    let passes: Vec<(usize, Target)> = sources
        .iter()
        .filter(|(_, source)| {
            source.language == Language::Hip && linking == DeviceLinking::EachSource
        })
        .flat_map(|&(index, _)| targets.iter().map(move |&target| (index, target)))
        .collect();
    let device = workers::map(&passes, context.jobs, |&(index, target)| {
        compiler.device(index, target)
    })?;

    let units = workers::map(&sources, context.jobs, |&(index, source)| {
        let own = passes
            .iter()
            .zip(&device)
            .filter(|((owner, _), _)| *owner == index);
        let device: Vec<_> = own.map(|(&(_, target), step)| (target, step)).collect();
        let compiled: Vec<_> = device
            .iter()
            .copied()
            .filter(|(_, step)| step.succeeded)
            .collect();
        let host = if device.is_empty() || !compiled.is_empty() {
            Some(compiler.host(index, &compiled)?)
        } else {
            None
        };
        let defines_main = match &host {
            Some(step) if step.succeeded => compiler.defines_main(&step.output)?,
            _ => source.seems_to_define_main,
        };
        Ok(Unit {
            source,
            device,
            host,
            defines_main,
        })
    })?;

    let programs = programs(project, &units);
    let folder = context.work_dir.fresh(&match linking {
        DeviceLinking::EachSource => "bin".to_owned(),
        DeviceLinking::WholeProgram(target) => format!("bin/{target}"),
    })?;
    let artifacts = workers::map(&programs, context.jobs, |program| {
        program.link(
            &compiler,
            folder.join(program.name.replace('/', "-")),
            targets,
        )
    })?;
    let _ = fs::remove_dir_all(&objects);
    Ok(artifacts.into_iter().flatten().collect())
}

struct Program<'a> {
    name: String,
    units: Vec<&'a Unit<'a>>,
    has_main: bool,
}

/// Each source with a `main` makes a program, together with all the sources that have none.
fn programs<'a>(project: &Project, units: &'a [Unit<'a>]) -> Vec<Program<'a>> {
    let (mains, shared): (Vec<_>, Vec<_>) = units.iter().partition(|unit| unit.defines_main);
    if mains.is_empty() {
        let only = (shared.len() == 1).then(|| shared[0].source);
        return vec![Program {
            name: project.program_name(only),
            units: shared,
            has_main: false,
        }];
    }
    let mut programs: Vec<Program> = Vec::new();
    for main in mains {
        let mut name = project.program_name(Some(main.source));
        // Names become file names, which must differ.
        while programs
            .iter()
            .any(|other| other.name.replace('/', "-") == name.replace('/', "-"))
        {
            name.push('+');
        }
        programs.push(Program {
            name,
            units: [&[main], &shared[..]].concat(),
            has_main: true,
        });
    }
    programs
}

impl Program<'_> {
    fn link(
        &self,
        compiler: &Compiler,
        output: PathBuf,
        targets: &[Target],
    ) -> Result<Vec<Artifact>> {
        let compiled = |target| self.units.iter().flat_map(move |unit| unit.steps(target));
        let is_ready = |target| compiled(target).all(|step| step.succeeded);
        let link = if targets.iter().any(|&target| is_ready(target)) {
            let objects = self
                .units
                .iter()
                .flat_map(|unit| &unit.host)
                .map(|step| &step.output);
            Some(compiler.link(&self.name, objects, self.has_main, output)?)
        } else {
            None
        };
        let artifact = |&target: &Target| {
            let link = link.as_ref().filter(|_| is_ready(target));
            let steps = || compiled(target).chain(link);
            Artifact {
                program: self.name.clone(),
                target,
                executable: match link {
                    Some(link) if link.succeeded => Ok(link.output.clone()),
                    _ => Err(steps()
                        .filter(|s| !s.succeeded)
                        .map(|s| &*s.messages)
                        .collect()),
                },
                log: steps()
                    .map(|step| format!("$ {}\n{}", step.command, step.messages))
                    .collect(),
            }
        };
        Ok(targets.iter().map(artifact).collect())
    }
}
