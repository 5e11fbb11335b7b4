//! Static checks on what clang makes of `kernels.hip`.

use std::{fs, sync::LazyLock};

use wavelift_analyze::{Inspection, Resource, short_name};
use wavelift_arch::Target::*;
use wavelift_diagnostic::Severity;
use wavelift_toolchain::{Toolchain, output_of};

use crate::support::{assert_pair, findings, inspected};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/analyze/kernels.hip");

static ALL: LazyLock<Inspection> = LazyLock::new(|| {
    let output = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let targets = "--offload-arch=gfx90a,gfx942,gfx950,gfx1100";
    let mut compile =
        Toolchain::get()
            .unwrap()
            .hipcc([targets, "--genco", "-gline-tables-only", SOURCE]);
    output_of(compile.arg("-o").arg(&output)).unwrap();
    inspected(&fs::read(output).unwrap())
});

fn line_with(text: &str) -> u32 {
    let source = fs::read_to_string(SOURCE).unwrap();
    1 + source.lines().position(|line| line.contains(text)).unwrap() as u32
}

#[test]
fn the_advised_launch_bounds_end_a_spill() {
    for target in [Gfx90a, Gfx942, Gfx1100] {
        let pair = ["spills", "bounded"];
        assert_pair(&ALL, target, "register-spill", pair, "VGPRs are spilled");
        assert_pair(
            &ALL,
            target,
            "launch-bounds-cause-spill",
            pair,
            "`__launch_bounds__(512)`",
        );
    }
}

#[test]
fn registers_and_scratch_memory() {
    assert_pair(
        &ALL,
        Gfx942,
        "accumulator-spill",
        ["overflows", "bounded"],
        "no matrix instruction",
    );
    assert_pair(
        &ALL,
        Gfx942,
        "low-occupancy",
        ["bounded", "light"],
        "2 of 8 waves per SIMD, limited by VGPRs",
    );
    assert_pair(
        &ALL,
        Gfx942,
        "register-spill",
        ["local_array", "light"],
        "index local arrays",
    );
    assert_pair(
        &ALL,
        Gfx942,
        "scratch-in-loop",
        ["local_array", "spills"],
        "`scratch_store_dword`",
    );
    assert_pair(
        &ALL,
        Gfx90a,
        "scratch-in-loop",
        ["local_array", "spills"],
        "`buffer_store_dword`",
    );

    let mut kernels = ALL.kernels.iter();
    let bounded = kernels
        .find(|one| short_name(&one.name) == "bounded" && one.target == Gfx942)
        .unwrap();
    assert_eq!(bounded.occupancy.limited_by, [Resource::Vgprs]);
    let step = bounded.occupancy.next_step.unwrap();
    assert_eq!(
        (
            bounded.resources.vgprs - step.fewer_vgprs,
            step.waves_per_simd
        ),
        (168, 3)
    );
}

#[test]
fn cudas_count_of_blocks_is_converted() {
    let pair = ["copied_bounds", "after_copied_bounds"];
    assert_pair(&ALL, Gfx942, "launch-bounds-count-waves", pair, "write `8`");
}

#[test]
fn fp8_is_flagged_where_encodings_differ() {
    assert_pair(
        &ALL,
        Gfx942,
        "fp8-encodings-differ",
        ["widens", "light"],
        "OCP on gfx950",
    );
}

#[test]
fn findings_have_the_users_line() {
    for target in [Gfx942, Gfx1100] {
        for (code, pair, phrase, marker) in [
            (
                "lds-bank-conflict",
                ["transpose<0>", "transpose<1>"],
                "[ROWS][32 + 1]",
                "// column",
            ),
            (
                "shuffle-could-be-dpp",
                ["neighbours", "gathers"],
                "quad_perm:[2,3,0,1]",
                "// shuffle",
            ),
        ] {
            assert_pair(&ALL, target, code, pair, phrase);
            let finding = &findings(&ALL, pair[0], target, code)[0].finding;
            assert_eq!(
                (finding.file.as_deref(), finding.line),
                (Some(SOURCE), Some(line_with(marker)))
            );
        }
    }
}

#[test]
fn compiled_code_has_no_errors_and_its_advice_is_ranked() {
    let ranks: Vec<_> = ALL
        .findings
        .iter()
        .map(|one| (one.finding.severity, one.weight))
        .collect();
    assert!(ranks.is_sorted_by(|a, b| a >= b));
    assert_eq!(ranks[0].0, Severity::Warning, "{}", ALL.findings[0].finding);
    for kernel in &ALL.kernels {
        let resources = &kernel.resources;
        assert!(resources.used_vgprs <= resources.vgprs, "{kernel:?}");
        assert!(resources.used_sgprs <= resources.sgprs, "{kernel:?}");
    }
}
