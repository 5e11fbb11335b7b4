//! A SYCL project's own build and tests.

use std::{ffi::OsString, process::Command};

use super::{Builder, Suite, excuse_host_tests, find_cases, run_case, tree};
use crate::{Platform, Result, SyclContext, TargetResult, sycl::Device, workers};

/// Returns the results by configuration, then test. The suite's targets are not used.
pub fn verify_sycl_suite(suite: &Suite, context: &SyclContext) -> Result<Vec<TargetResult>> {
    let original = suite.checked_folder()?;
    let files = tree::files_read_by(&original)?;
    let device = Device::for_files(&files, suite.run.is_some())?;
    let icpx = device.toolchain.compiler();
    let tools = format!(
        "{} {}",
        icpx.display(),
        device.toolchain.compiler_version()?
    );
    let numbered: Vec<_> = suite.plan.configurations.iter().enumerate().collect();
    let results = workers::map(&numbered, context.jobs, |&(number, configuration)| {
        let platform = Platform::SyclCpu;
        (context.progress)(&format!(
            "building {} for {platform} with {}",
            configuration.name, configuration.build
        ));
        let (folder, tree) = suite.copy_for(
            configuration,
            platform,
            context.work_dir,
            &tools,
            icpx.parent().unwrap_or(icpx),
        )?;
        let mut compiler = OsString::from("-DCMAKE_CXX_COMPILER=");
        compiler.push(icpx);
        let builder = Builder {
            configuration,
            platform,
            tree,
            folder,
            offer_tools: &|command: &mut Command| device.toolchain.offer_to(command),
            cmake_options: vec![compiler],
            jobs: (context.jobs / numbered.len()).max(1),
            interrupted: context.interrupted,
        };
        let mut whole = TargetResult::new(&configuration.name, platform, &builder.folder);
        let failure = builder.build()?;
        let cases = find_cases(suite, &builder, &mut whole, failure)?;
        if cases.is_empty() {
            return Ok(vec![whole]);
        }
        let mut results = Vec::new();
        for (place, mut case) in cases
            .into_iter()
            .enumerate()
            .filter(|(place, _)| suite.shard.holds(number + place))
        {
            results.push(run_case(
                suite,
                &builder,
                place,
                &mut case,
                context.progress,
                |command, options, logs| device.watch(command, options, logs, context.interrupted),
            )?);
        }
        excuse_host_tests(suite, results.iter_mut().collect());
        Ok(results)
    })?;
    Ok(results.concat())
}
