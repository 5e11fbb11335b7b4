//! `wavelift port --to sycl` on each program that checks itself. Each takes 10 to 60 s to compile.

use anyhow::{Result, ensure};

use crate::libraries::port_with;

#[derive(clap::Args)]
pub struct Args {
    /// Run only the programs whose path holds this text
    #[arg(default_value = "")]
    matching: String,
}

/// The other cases need textures, matrix units or run-time compilation, and get diagnostics.
const CASES: [&str; 18] = [
    "ballot_mask32",
    "cg_collectives",
    "cg_tiled_partition",
    "constant_device_symbols",
    "cuda_arch_guards",
    "grid_3d",
    "inline_ptx",
    "launch_in_macro",
    "match_any",
    "own_overloads",
    "peer_access_driver",
    "shfl_down_reduce",
    "streams_events",
    "strings_comments_printf",
    "template_extern_shared",
    "user_identifiers",
    "vector_operators",
    "warp_operations",
];
const PROJECTS: [(&str, &str); 5] = [
    ("sycl/kernels", "sources"),
    ("sycl/project", "make"),
    ("sycl/project", "cmake"),
    ("sycl/libraries/blas.cu", "sources"),
    ("sycl/libraries/thrust.cu", "sources"),
];

pub fn run(args: &Args) -> Result<()> {
    let tests = crate::repository().join("tests");
    let cases = CASES.map(|name| (format!("cases/{name}.cu"), "sources"));
    let projects = PROJECTS.map(|(path, build)| (path.to_owned(), build));
    let mut failed = Vec::new();
    for (path, build) in cases.into_iter().chain(projects) {
        if !path.contains(&args.matching) {
            continue;
        }
        let options = [
            "--to", "sycl", "--gpus", "2", "--build", build, "--expect", "^PASS",
        ];
        for result in port_with(&tests.join(&path), &options)? {
            println!("{path} ({build}): {}", result["status"]);
            if result["status"] != "passed" {
                println!("{result:#}");
                failed.push(path.clone());
            }
        }
    }
    ensure!(failed.is_empty(), "these failed: {}", failed.join(", "));
    Ok(())
}
