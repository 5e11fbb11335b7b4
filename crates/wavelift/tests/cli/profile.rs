//! `run --profile`.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use wavelift_analyze::{Bound, KernelProfile, Profile, short_name};

use crate::support::{Finish, Finished, compile, program_source, repository, wavelift};

fn profiled(options: &str, program: &Path, arguments: &[&str]) -> (Finished, Profile) {
    let json = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let mut run = wavelift(&format!("run --profile {options} --profile-json"));
    let finished = run
        .arg(&json)
        .arg("--")
        .arg(program)
        .args(arguments)
        .finish();
    let profile = serde_json::from_slice(&fs::read(json).unwrap());
    let profile = profile.unwrap_or_else(|error| panic!("{error}: {finished:?}"));
    (finished, profile)
}

static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| compile("profile.hip"));

static PROFILE: LazyLock<Profile> = LazyLock::new(|| {
    let (finished, profile) = profiled("--threads 2", &PROGRAM, &[]);
    assert_eq!(finished.expect(0, &["roofline", "remedy"]).stdout, "");
    profile
});

fn kernel<'a>(profile: &'a Profile, name: &str) -> &'a KernelProfile {
    let mut kernels = profile.kernels.iter();
    kernels
        .find(|kernel| short_name(&kernel.name) == name)
        .expect(name)
}

fn findings(profile: &Profile, name: &str, code: &str) -> Vec<String> {
    let name = &kernel(profile, name).name;
    let own = profile
        .findings
        .iter()
        .filter(|one| one.kernel == *name && one.finding.code == code);
    own.map(|one| one.finding.to_string()).collect()
}

fn line_with(source: &Path, text: &str) -> Option<u32> {
    let source = fs::read_to_string(source).unwrap();
    source
        .lines()
        .position(|line| line.contains(text))
        .map(|index| index as u32 + 1)
}

#[test]
fn each_check_has_a_kernel_that_raises_it_and_a_twin_that_does_not() {
    let mut wrong = Vec::new();
    for (code, twins, phrase) in [
        (
            "grid-leaves-cus-idle",
            "grid",
            "keeps the 304 CUs of an mi300x 1% busy",
        ),
        ("grid-leaves-dies-idle", "grid", "4 of 8 compute dies"),
        ("partial-wave", "lanes", "96 threads"),
        ("workgroup-leaves-simds-idle", "simds", "128 threads"),
        (
            "tiles-split-across-dies",
            "columns",
            "8.0 of 8 dies fetch each line",
        ),
        ("dynamic-lds-limits-occupancy", "dynamic", "from 8 to 2"),
        (
            "lds-bank-conflict",
            "banks",
            "takes 64 LDS cycles where 2 would do",
        ),
        ("flat-access-to-lds", "flat", "reaches LDS"),
        ("uncoalesced-access", "strided", "uses 3% of the 64 lines"),
        ("l1-set-imbalance", "strided", "100%, 0%, 0%, 0%"),
        ("stride-overloads-channel", "channels", "to 1280"),
        (
            "streaming-not-non-temporal",
            "streams",
            "`__builtin_nontemporal_load`, which sets `nt`",
        ),
        ("l2-refetch", "rereads", "fetches each line 2.0 times"),
        ("shuffle-could-be-dpp", "shuffles", "unroll the loop"),
        ("lds-exchange-within-wave", "exchanges", "its own wave"),
        (
            "inactive-lane-read",
            "leaves",
            "lane 24 reads the inactive lane 40",
        ),
        (
            "zero-fill-changes-result",
            "zero_fill",
            "goes into `v_min_i32`",
        ),
        (
            "permute-collision",
            "pushes",
            "lanes 0 and 1 both write lane 0",
        ),
        (
            "matrix-with-inactive-lanes",
            "multiplies",
            "50% of its lanes",
        ),
    ] {
        let [raised, quiet] =
            [true, false].map(|twin| findings(&PROFILE, &format!("{twins}<{twin}>"), code));
        if !raised.iter().any(|text| text.contains(phrase)) || !quiet.is_empty() {
            wrong.push((code, raised, quiet));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn counts_are_those_that_follow_from_the_source() {
    let (axpy, elements) = (kernel(&PROFILE, "axpy"), 3 * 10000);
    let counters = axpy.counters;
    assert_eq!((axpy.launches, counters.flops), (3, 2 * elements));
    assert_eq!(
        (counters.global_read_bytes, counters.global_written_bytes),
        (8 * elements, 4 * elements)
    );
    // Two arrays are fetched and one is written back, in each launch.
    assert_eq!(
        counters.memory_bytes,
        3 * 3 * (4 * 10000u64).next_multiple_of(128)
    );
    assert_eq!(axpy.roofline.bound, Bound::Memory);
    let roof = axpy.roofline.attainable_flops_per_second;
    assert!((roof / (5.3e12 / 6.0) - 1.0).abs() < 0.01, "{roof}");

    let source = program_source("profile.hip");
    let work = axpy
        .lines
        .iter()
        .find(|line| line.counters.flops > 0)
        .unwrap();
    assert_eq!(work.line, line_with(&source, "// the work"));
    let by_line: u64 = axpy
        .lines
        .iter()
        .map(|line| line.counters.instructions)
        .sum();
    assert_eq!(
        (by_line, axpy.mix.total),
        (counters.instructions, counters.instructions)
    );

    let iterates = kernel(&PROFILE, "iterates");
    assert_eq!(
        (iterates.counters.flops, iterates.roofline.bound),
        (2 * 64 * 1000, Bound::Compute)
    );
    assert!((iterates.roofline.peak_flops_per_second / 81.7e12 - 1.0).abs() < 0.01);
    assert_eq!(
        kernel(&PROFILE, "multiplies<false>").counters.flops,
        2 * 16 * 16 * 4
    );
    assert_eq!(
        kernel(&PROFILE, "lanes<true>").counters.lane_use(),
        Some(0.75)
    );

    let called = kernel(&PROFILE, "calls")
        .lines
        .iter()
        .find(|line| line.counters.flops == 64);
    assert_eq!(called.unwrap().line, line_with(&source, "// in a function"));
}

#[test]
fn a_long_kernel_is_sampled_unless_it_must_be_exact() {
    let (finished, sampled) = profiled("", &PROGRAM, &["long"]);
    finished.expect(0, &["are estimates from"]);
    let (_, exact) = profiled("--profile-exact", &PROGRAM, &["long"]);
    let [sampled, exact] = [&sampled, &exact].map(|profile| kernel(profile, "lengthy"));
    assert!(sampled.watched_share < 0.8 && exact.watched_share == 1.0);
    // Every workgroup does the same, so the estimate is right.
    assert_eq!(sampled.counters, exact.counters);
    assert_eq!(exact.counters.lds_conflict_cycles, 1000 * 600 * 2);
}

#[test]
fn a_program_that_aborts_keeps_most_of_its_profile() {
    let (finished, profile) = profiled("", &PROGRAM, &["abort"]);
    finished.expect(134, &["may lack its latest launches"]);
    assert_eq!(kernel(&profile, "axpy").launches, 2);
}

#[test]
fn a_program_without_kernels_has_an_empty_profile() {
    let (finished, profile) = profiled("", Path::new("true"), &[]);
    finished.expect(0, &["no kernel ran"]);
    assert_eq!(profile, Profile::default());
}

#[test]
fn following_the_advice_leaves_no_conflict() {
    let folder = tempfile::tempdir().unwrap();
    let (source, program) = (
        repository("examples/tuning/tuning.hip"),
        folder.path().join("tuning"),
    );
    let mut cc = wavelift("cc -gline-tables-only -o");
    cc.arg(&program).arg(&source).finish().expect(0, &[]);
    // The sanitizer must change no count.
    for gpu in ["mi300x", "gfx1100", "mi300x --sanitize"] {
        let (finished, profile) = profiled(&format!("--gpu {gpu}"), &program, &[]);
        finished.expect(0, &["PASS"]);
        let conflicts = |name| kernel(&profile, name).counters.lds_conflict_cycles;
        let advice = |name, code| findings(&profile, name, code).concat();
        assert!(advice("transpose_naive", "uncoalesced-access").contains("`__shared__`"));
        assert_eq!(advice("transpose_tiled", "uncoalesced-access"), "");
        // Each of the 2048 groups of 32 lanes reads one bank 32 times.
        assert_eq!(conflicts("transpose_tiled"), 2048 * 31);
        let tiled = advice("transpose_tiled", "lds-bank-conflict");
        assert!(
            tiled.contains("[32 + 1]") && tiled.contains("column ^ (row % 32)"),
            "{tiled}"
        );
        let strided = advice("reduce_strided", "lds-bank-conflict");
        assert!(
            conflicts("reduce_strided") > 0 && strided.contains("`i + i / 32`"),
            "{strided}"
        );
        assert_eq!(
            ["transpose_padded", "transpose_swizzled", "reduce_padded"].map(conflicts),
            [0; 3]
        );
    }
}
