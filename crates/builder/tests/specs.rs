//! Everything that needs no compiler: instance strings, TOML, rules and reflection.

use std::{fs, path::Path};

use wavelift_arch::Target::{self, *};
use wavelift_builder::{
    Availability, DataType, Family, Instance, Operation, Pipeline, Program, Signature, Spec, Unit,
};

const V3: &str = "DeviceGroupedConvFwdMultipleABD_Xdl_CShuffle_V3<2,NHWGC,GKYXC,EmptyTuple,NHWGK,fp16,fp16,fp32,fp16,EmptyTuple,\
    fp16,PassThrough,PassThrough,PassThrough,Default,MNKPadding,256,128,128,32,8,8,32,32,2,2,Seq(4,64,1),Seq(1,0,2),Seq(1,0,2),\
    2,8,8,0,Seq(4,64,1),Seq(1,0,2),Seq(1,0,2),2,8,8,0,1,1,Seq(1,32,1,8),8,Intrawave,v3,fp16,fp16>";
const GEMM: &str = "[signature]\noperation = 'gemm'\ntype = 'f16'\n";

fn classic() -> String {
    let fields = V3
        .replace("_V3", "")
        .replace("Padding,", "Padding,1,")
        .replace("8,8,0,", "8,8,true,");
    fields.replace("Intrawave,v3,fp16,fp16", "fp16,fp16,Default,1")
}

fn spec(text: &str) -> Spec {
    Spec::parse("test", text).unwrap()
}

fn examples() -> Vec<String> {
    let folder =
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/kernels")).unwrap();
    let mut texts: Vec<_> = folder
        .map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap())
        .collect();
    texts.sort();
    texts
}

#[test]
fn every_form_of_instance_string_round_trips() {
    let large = classic()
        .replace("ABD_Xdl_CShuffle", "D_Xdl_CShuffle_Large_Tensor")
        .replace(",1>", ">");
    for (text, family, pipeline, padding) in [
        (V3.to_owned(), Family::V3, Pipeline::V3, 0),
        (V3.replace('>', ",false>"), Family::V3, Pipeline::V3, 0),
        (
            V3.replace('>', ",false,2>").replace("8,8,0,", "8,8,false,"),
            Family::V3,
            Pipeline::V3,
            0,
        ),
        (classic(), Family::Classic, Pipeline::V1, 1),
        (
            classic().replace("NHWGK,fp16,", "NHWGK,Tuple(fp16),"),
            Family::Classic,
            Pipeline::V1,
            1,
        ),
        (large, Family::LargeTensor, Pipeline::V1, 1),
    ] {
        let instance: Instance = text.parse().unwrap();
        assert_eq!((instance.to_string(), instance.family()), (text, family));
        let kernel = Spec::from(instance).kernel(Gfx942).unwrap();
        let algorithm = kernel.algorithm();
        assert_eq!(
            (
                algorithm.tile,
                algorithm.b.cluster,
                algorithm.output.cluster
            ),
            ([128, 128, 32], [4, 64, 1], [32, 8])
        );
        assert_eq!(
            (algorithm.pipeline, algorithm.b.lds_padding),
            (pipeline, padding)
        );
    }
    assert_eq!(
        Instance::of(&spec(V3).kernel(Gfx942).unwrap())
            .unwrap()
            .to_string(),
        V3
    );
}

#[test]
fn a_broken_rule_has_its_numbers_and_the_nearest_choice() {
    for (from, to, code, cause, remedy) in [
        (
            "Padding,256",
            "Padding,128",
            "kernel-waves",
            "2 x 2 waves of 64 lanes",
            "block = 256",
        ),
        (
            "32,8,8,32,32",
            "32,8,8,32,0",
            "kernel-range",
            "instruction.n = 0",
            "instruction.n = ",
        ),
        (
            "32,8,8,32,32,2,2",
            "32,8,8,64,64,1,1",
            "kernel-instruction",
            "32x32x8, 16x16x16",
            "instruction = [32,32]",
        ),
        (
            "32,8,8,32",
            "32,7,8,32",
            "kernel-k1",
            "a.k1 = 7 does not divide tile.k = 32",
            "a.k1 = 8",
        ),
        (
            "2,2,Seq(4,64,1)",
            "2,2,Seq(4,128,1)",
            "kernel-cluster",
            "512 threads",
            "a.cluster.",
        ),
        (
            "2,2,Seq(4,64,1)",
            "2,2,Seq(3,64,1)",
            "kernel-cluster",
            "4 is no multiple of 3",
            "a.cluster.k0 = 4",
        ),
        (
            "Seq(1,0,2),2",
            "Seq(1,1,2),2",
            "kernel-order",
            "[1, 1, 2]",
            "a.access_order = [1,0,2]",
        ),
        (
            "2,8,8,0",
            "2,16,8,0",
            "kernel-width",
            "slice of 8",
            "a.global_width = 8",
        ),
        (
            "2,8,8,0",
            "2,8,5,0",
            "kernel-width",
            "80 bits",
            "a.lds_width = 4",
        ),
        (
            "0,1,1,Seq",
            "0,3,1,Seq",
            "kernel-shuffle",
            "repeats.m = 2",
            "output.shuffle.m = 2",
        ),
        (
            "8),8,Intra",
            "8),16,Intra",
            "kernel-width",
            "output.width = 16",
            "output.width = 8",
        ),
        (
            "Intrawave",
            "Interwave",
            "kernel-pipeline",
            "not for v3",
            "scheduler = \"intrawave\"",
        ),
        (
            "128,128,32",
            "128,128,256",
            "kernel-lds",
            "131072 bytes",
            "tile.k = 128",
        ),
        ("GKYXC", "GKXC", "kernel-layout", "GKXC", "GKYXC"),
        (
            "v3,fp16,fp16",
            "v3,fp16,bf16",
            "kernel-types",
            "bf16",
            "bf16",
        ),
        (
            "fp16>",
            "fp16,true>",
            "kernel-unavailable",
            "gfx950",
            "false",
        ),
    ] {
        let refusal = spec(&V3.replacen(from, to, 1)).kernel(Gfx942).unwrap_err();
        let finding = &refusal[0];
        assert!(
            finding.code == code
                && finding.cause.contains(cause)
                && finding.remedy.contains(remedy),
            "{to}: {finding}"
        );
    }
}

#[test]
fn a_parameter_changes_the_code_or_is_reported() {
    let code = |spec: &Spec| {
        let program = Program::new("test", vec![spec.kernel(Gfx942).unwrap()]);
        let lines = program
            .source()
            .lines()
            .filter(|line| !line.starts_with("//") && !line.contains("record("));
        lines.collect::<String>()
    };
    for (choice, shapes_code) in [
        ("pipeline = 'v2'", true),
        ("pipeline = 'v3'", true),
        ("pipeline = 'v4'", true),
        ("scheduler = 'interwave'", true),
        ("unit = 'vector'", true),
        ("a.k1 = 4", true),
        ("a.lds_padding = 1", true),
        ("b.lds_layout = 'plain'", true),
        ("b.cluster_order = [0, 1, 2]", true),
        ("output.shuffle = [2, 1]", true),
        ("prefetch = 4", false),
    ] {
        let changed = spec(&format!("{GEMM}[algorithm]\n{choice}"));
        assert_eq!(code(&changed) != code(&spec(GEMM)), shapes_code, "{choice}");
        assert_eq!(
            changed.kernel(Gfx942).unwrap().notes().is_empty(),
            shapes_code,
            "{choice}"
        );
    }
    let channels_first = V3
        .replace("NHWGC", "NGCHW")
        .replace("MNKPadding", "MPadding")
        .replace('>', ",false,4>");
    let notes = format!(
        "{:?}",
        spec(&channels_first).kernel(Gfx942).unwrap().notes()
    );
    for phrase in [
        "a.global_width = 8 has no effect",
        "MPadding",
        "merging 4 groups",
        "shuffle type f16",
    ] {
        assert!(notes.contains(phrase), "{phrase}: {notes}");
    }
}

#[test]
fn an_instance_string_keeps_its_signature_where_there_is_no_mfma() {
    let kernel = spec(V3).kernel(Gfx1100).unwrap();
    assert_eq!(kernel.algorithm().unit, Unit::Wmma);
    assert!(
        kernel.notes()[0]
            .cause
            .contains("the tuning has no effect on gfx1100")
    );
    let broken = spec(&V3.replace("Padding,256", "Padding,128"));
    assert_eq!(broken.kernel(Gfx1100).unwrap_err()[0].code, "kernel-waves");
}

#[test]
fn every_type_has_a_default_kernel_or_a_reason() {
    for data_type in DataType::inputs() {
        let letters = Target::ALL.map(|target| {
            let availability = data_type.support(target).availability;
            for &operation in Operation::ALL {
                match Spec::new("test", Signature::new(operation, 2, data_type)).kernel(target) {
                    Ok(kernel) => assert_eq!(kernel.notes(), []),
                    Err(refusal) => assert!(
                        refusal.is_unavailable() && availability == Availability::Unavailable,
                        "{refusal:?}"
                    ),
                }
            }
            availability.to_string().remove(0)
        });
        let expected = match data_type {
            DataType::Tf32 => "uneuuu",
            DataType::Bf16 => "nnnenn",
            DataType::Fp8 | DataType::Bf8 => "unnuun",
            _ => "nnnnnn",
        };
        assert_eq!(String::from_iter(letters), expected, "{data_type}");
    }
}

#[test]
fn printed_toml_gives_the_same_kernels() {
    for text in examples().into_iter().chain([V3.to_owned(), classic()]) {
        let original = spec(&text);
        let kernels: Vec<_> = Target::ALL
            .into_iter()
            .filter_map(|target| original.kernel(target).ok())
            .collect();
        assert!(!kernels.is_empty(), "{text}");
        let printed = spec(&original.to_toml(&kernels));
        assert_eq!(
            (&printed.signature, &printed.problem),
            (&original.signature, &original.problem)
        );
        for kernel in kernels {
            assert_eq!(
                printed.kernel(kernel.target()).unwrap().algorithm(),
                kernel.algorithm()
            );
        }
    }
}

#[test]
fn descriptions_and_differences_name_the_right_fields() {
    let tf32 = V3
        .replace("fp16,fp16>", "tf32,tf32>")
        .replace("fp16", "fp32")
        .replace("2,8,8,0", "2,4,2,1");
    let tree = spec(&tf32).describe(&[Gfx942]).to_string();
    for phrase in [
        "multiplied as: tf32",
        "cluster: 4 x 64 x 1",
        "width 2, plain, padding 1",
        "gfx950: emulated",
    ] {
        assert!(tree.contains(phrase), "{phrase}: {tree}");
    }
    let other = spec(
        &V3.replace("v3", "v4")
            .replace("MNKP", "MNP")
            .replace("Seq(1,32,1,8)", "Seq(1,64,1,4)"),
    );
    let differences: Vec<_> = spec(V3)
        .differences(&other, [Gfx942; 2])
        .iter()
        .map(ToString::to_string)
        .collect();
    assert_eq!(
        differences,
        [
            "algorithm.output.cluster: [32, 8] -> [64, 4]",
            "algorithm.pipeline: v3 -> v4",
            "instance.gemm_padding: MNKPadding -> MNPadding"
        ]
    );
}

#[test]
fn malformed_specs_say_what_is_wrong() {
    for (text, phrase) in [
        (V3.replace("fp32", "fp33"), "field 8"),
        (V3.replace(",v3", ""), "47 fields"),
        (V3.replace("Seq(1,32,1,8)", "Seq(32,8)"), "Seq(...) with 4"),
        (format!("{V3}\n{V3}"), "2 lines"),
        (format!("version = 2\nnew = 1\n{GEMM}"), "version 2"),
        (format!("{GEMM}[algorithm]\nrepeats = [1, 2, 3]"), "repeats"),
        (
            format!("{GEMM}[problem]\nm = 1\nn = 0\nk = 1"),
            "problem.n = 0",
        ),
        (
            format!("{GEMM}[problem]\nm = 99999\nn = 99999\nk = 1"),
            "over 2 GiB",
        ),
        (format!("{GEMM}x = {}", "[".repeat(100_000)), "line 4"),
    ] {
        let message = Spec::parse("test", &text).unwrap_err().to_string();
        assert!(message.contains(phrase), "{phrase}: {message}");
    }
}

#[test]
fn mutated_input_never_panics() {
    const PIECES: [&str; 12] = [
        "0",
        "1",
        "3",
        "48",
        "4096",
        "4294967295",
        ",",
        "(",
        "é",
        "\n",
        "G",
        "",
    ];
    let (mut rng, folder) = (fastrand::Rng::with_seed(9), tempfile::tempdir().unwrap());
    let source = Program::new("test", vec![spec(V3).kernel(Gfx942).unwrap()])
        .source()
        .to_owned();
    let record = source
        .lines()
        .find(|line| line.contains("record("))
        .unwrap()
        .to_owned();
    let seeds = [examples(), vec![V3.to_owned(), classic(), record]].concat();
    let mut valid = 0;
    for _ in 0..800 {
        let mut text: Vec<char> = rng.choice(&seeds).unwrap().chars().collect();
        for _ in 0..rng.usize(1..3) {
            // Numbers reach the rules; most other changes stop at the parser.
            let at = (0..20)
                .map(|_| rng.usize(..text.len()))
                .find(|&at| text[at].is_ascii_digit());
            let at = at.unwrap_or_else(|| rng.usize(..text.len()));
            text.splice(at..=at, rng.choice(PIECES).unwrap().chars());
        }
        let path = folder.path().join("spec");
        fs::write(&path, String::from_iter(text)).unwrap();
        let Ok(spec) = Spec::load(&path) else {
            continue;
        };
        match spec.kernel(rng.choice([Gfx942, Gfx950, Gfx1100]).unwrap()) {
            Ok(kernel) => valid += Program::new(&spec.name, vec![kernel]).kernels().len(),
            Err(refusal) => assert!(refusal[0].is_error()),
        }
    }
    assert!(valid > 20, "{valid}");
}
