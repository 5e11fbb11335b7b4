//! In place, as a patch, again after changes, with rules, and as a dry run.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use wavelift_migrate::{Compilation, Destination, Error, Options, Report, migrate_to};
use wavelift_toolchain::output_of;

use crate::single_tree::single_tree;
use crate::{Project, check_edits_with, codes, write};

fn dry_run(project: &Project) -> Report {
    migrate_to(&[project.input()], Destination::DryRun, &Options::default()).unwrap()
}

/// Each file's bytes and whether it is executable, and each link's target.
fn contents(top: &Path) -> BTreeMap<PathBuf, (Vec<u8>, bool)> {
    let (mut all, mut folders) = (BTreeMap::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
        {
            let name = path.strip_prefix(top).unwrap().to_owned();
            if let Ok(target) = fs::read_link(&path) {
                all.insert(name, (target.into_os_string().into_encoded_bytes(), false));
            } else if path.is_dir() {
                folders.extend((!path.ends_with(".git")).then_some(path));
            } else if !path.ends_with("manifest.json") && !path.ends_with("base.tar.gz") {
                let is_executable = path.metadata().unwrap().permissions().mode() & 0o100 != 0;
                all.insert(name, (fs::read(path).unwrap(), is_executable));
            }
        }
    }
    all
}

fn awkward_project() -> Project {
    let project = Project::new(&[
        ("sub/é \"q\".cu", "#ifdef __CUDACC__\n\n#endif"),
        ("Makefile", "a:\r\n\tnvcc a.cu"),
    ]);
    let source = project.input().join("with space.cu");
    write(
        &source,
        b"\xEF\xBB\xBF// caf\xE9\r\n\r\n#ifdef __CUDACC__\r\n#endif\r\nauto f = cudaFree;",
    );
    fs::set_permissions(&source, Permissions::from_mode(0o755)).unwrap();
    symlink("with space.cu", project.input().join("link.cu")).unwrap();
    project
}

#[test]
fn every_destination_gives_the_same_bytes_modes_and_links() {
    for options in [Options::default(), single_tree()] {
        let reference = awkward_project();
        reference.try_migrate(&options).unwrap();
        let expected = contents(&reference.output());
        let (text, is_executable) = &expected[Path::new("with space.cu")];
        assert!(
            text.starts_with(b"\xEF\xBB\xBF")
                && text.contains(&0xE9)
                && text.ends_with(b"Free;")
                && *is_executable
        );
        assert!(
            String::from_utf8_lossy(text).contains("HIPCC")
                && !String::from_utf8_lossy(text)
                    .replace("\r\n", "")
                    .contains('\n')
        );
        assert_eq!(expected[Path::new("link.cu")].0, b"with space.cu");

        for command in [&[][..], &["git", "apply"], &["patch", "-p1", "-i"]] {
            let project = awkward_project();
            let (before, patch) = (
                contents(&project.input()),
                project.0.path().join("hip.patch"),
            );
            let run = |destination| migrate_to(&[project.input()], destination, &options).unwrap();
            if let [program, arguments @ ..] = command {
                assert_eq!(
                    run(Destination::DryRun).diff,
                    run(Destination::Patch(&patch)).diff
                );
                assert_eq!(contents(&project.input()), before);
                output_of(
                    Command::new(program)
                        .args(arguments)
                        .arg(&patch)
                        .current_dir(project.input()),
                )
                .unwrap();
            } else {
                run(Destination::InPlace);
            }
            assert_eq!(contents(&project.input()), expected, "{command:?}");
            let again = run(Destination::InPlace);
            assert_eq!((again.changed, again.added), (vec![], vec![]));
        }
    }
}

#[test]
fn a_patch_starts_at_the_top_of_the_repository_and_spares_build_folders() {
    let project = Project::new(&[
        ("dev/a.cu", "auto f = cudaFree;"),
        ("dev/build/CMakeCache.txt", ""),
        ("dev/build/Makefile", "CC = nvcc"),
    ]);
    let git = |arguments: &[&str]| {
        output_of(
            Command::new("git")
                .args(arguments)
                .current_dir(project.input()),
        )
        .unwrap()
    };
    git(&["init", "-q"]);
    let patch = project.0.path().join("hip.patch");
    let report = migrate_to(
        &[project.input().join("dev")],
        Destination::Patch(&patch),
        &single_tree(),
    )
    .unwrap();
    assert!(report.changed.is_empty());
    git(&["apply", "../hip.patch"]);
    assert!(project.input().join("dev/wavelift/aliases.h").exists());
    let workflow = fs::read_to_string(project.input().join(".github/workflows/hip.yml")).unwrap();
    assert!(workflow.contains("PROJECT: \"dev\""));
}

#[test]
fn in_place_changes_nothing_outside_what_was_named() {
    let project = Project::new(&[
        ("app/a.cu", "#include \"../shared/b.h\"\n"),
        ("shared/b.h", "cudaError_t e;"),
    ]);
    let before = contents(&project.input());
    let result = migrate_to(
        &[project.input().join("app")],
        Destination::InPlace,
        &Options::default(),
    );
    assert!(matches!(result, Err(Error::Outside(path)) if path.ends_with("shared/b.h")));
    assert_eq!(contents(&project.input()), before);
}

#[test]
fn hand_edits_are_merged_with_changes_to_the_input() {
    let lines =
        |first: &str, last: &str| format!("int {first};\r\n\r\n// between\r\n\r\nint {last};");
    let project = Project::new(&[
        ("a.h", &lines("a = cudaSuccess", "z")),
        ("notes.txt", &lines("a", "z")),
    ]);
    project.migrate();
    for round in ["one", "two"] {
        for name in ["a.h", "notes.txt"] {
            write(
                &project.output().join(name),
                project.migrated(name).replace("int z;", "int by_hand;"),
            );
            write(
                &project.input().join(name),
                lines(&format!("{round} = cudaSuccess"), "z"),
            );
        }
        assert_eq!(project.migrate().merged.len(), 2);
        assert_eq!(
            project.migrated("a.h"),
            lines(&format!("{round} = hipSuccess"), "by_hand")
        );
        assert_eq!(
            project.migrated("notes.txt"),
            lines(&format!("{round} = cudaSuccess"), "by_hand")
        );
    }

    write(
        &project.input().join("a.h"),
        lines("two = cudaSuccess", "upstream"),
    );
    let (before, mut options) = (contents(&project.output()), Options::default());
    assert!(matches!(
        project.try_migrate(&options),
        Err(Error::Edited(_))
    ));
    assert_eq!(contents(&project.output()), before);
    options.mark_conflicts = true;
    let report = project.try_migrate(&options).unwrap();
    assert!(
        report.has_errors() && report.findings[1].line == Some(5),
        "{report:?}"
    );
    assert!(
        ["by_hand", "upstream"]
            .iter()
            .all(|name| project.migrated("a.h").contains(name))
    );
}

#[test]
fn an_output_of_the_first_release_still_opens() {
    let project = Project::new(&[("a.h", "cudaFree"), ("b.h", "cudaMemset")]);
    let manifest = r#"{"version": 1, "checksums": {"a.h": "1-e8b7be43", "b.h": "1-e8b7be43"}}"#;
    for (name, text) in [
        ("wavelift/manifest.json", manifest),
        ("a.h", "a"),
        ("b.h", "by hand"),
    ] {
        write(&project.output().join(name), text);
    }
    // It kept no ancestor to merge from.
    assert!(
        matches!(project.try_migrate(&Options::default()), Err(Error::Edited(path)) if path.ends_with("b.h"))
    );
    write(&project.output().join("b.h"), "a");
    project.migrate();
    assert_eq!(
        ["a.h", "b.h"].map(|name| project.migrated(name)),
        ["hipFree", "hipMemset"]
    );
}

const RULES: &str = "\u{feff}version = 1\r\nexclude = ['vendor']\r\nkeep = ['cudaMemset']\r\n\
    [[code]]\nfrom = 'cudaCtxResetPersistingL2Cache()'\nto = 'hipSuccess'\n\
    [[code]]\nfrom = 'swap($a, $b)'\nto = 'paws($b, $a)'\ninclude = 'compat.h'\n\
    [[header]]\nfrom = 'npp.h'\nto = 'rpp/rpp.h'\n";

#[test]
fn rules_come_before_the_tables() {
    let source = "«|#include \"../compat.h\"\n»#include <«npp.h|rpp/rpp.h»>\n\
        int a = «cudaCtxResetPersistingL2Cache( )|hipSuccess», b = cudaMemset; // swap(1, 2)\n\
        int c = «swap(f(1, 2), swap(cudaSuccess, 3))|paws(paws(3, hipSuccess), f(1, 2))» + x.swap(1, 2);\n";
    let files = [
        ("wavelift-rules.toml", RULES),
        ("compat.h", ""),
        ("src/a.h", source),
        ("vendor/b.h", "cudaFree"),
    ];
    let (project, report) = check_edits_with(&Options::default(), &files);
    assert!(report.findings.is_empty());

    let mut options = single_tree();
    options.overwrite = true;
    project.try_migrate(&options).unwrap();
    let text = project.migrated("src/a.h");
    assert!(
        text.starts_with(
            "#ifdef __HIP_PLATFORM_AMD__\n#include \"../compat.h\"\n#endif\n#include <npp.h>"
        ),
        "{text}"
    );
    assert!(
        text.contains("paws(paws(") && text.contains("swap(f("),
        "{text}"
    );
    assert!(
        project
            .migrated("wavelift/include/npp.h")
            .contains("<rpp/rpp.h>")
    );
}

#[test]
fn a_dry_run_counts_what_is_left() {
    let source = "#include <cublas_v2.h>\n#include <npp.h>\nint a = cudaCtxResetPersistingL2Cache();\nint b = cudaCtxResetPersistingL2Cache();\nint c = cudaSuccess;";
    let report = dry_run(&Project::new(&[("a.cu", source), ("b.h", "\n")]));
    let estimate = report.estimate.unwrap();
    assert_eq!(
        (
            estimate.sources,
            estimate.lines,
            estimate.to_rewrite,
            estimate.effort
        ),
        (2, 6, 3, "low")
    );
    assert_eq!(Vec::from_iter(estimate.causes.into_values()), [2, 1]);
    assert!(estimate.libraries.contains("cublas"));
}

#[test]
fn a_file_that_does_not_parse_is_migrated_and_reported() {
    for (text, line) in [
        ("void f() {\n  cudaFree(p;\n}\n", Some(2)),
        ("void f() {\n  cudaFree(p);\n", Some(1)),
        ("\n#ifdef A\ncudaFree(p);\n", Some(2)),
        ("cudaFree(p);\n#endif\n", Some(2)),
        ("cudaFree(p);\n\n/* open", Some(3)),
        (
            "#ifdef A\nif (a) {\n#else\nif (b) {\n#endif\ncudaFree(p); }\n#if 0\n(\n#endif\n",
            None,
        ),
    ] {
        let project = Project::new(&[("a.h", text)]);
        let findings = project.migrate().findings;
        assert_eq!(
            findings.first().map(|one| (&*one.code, one.line)),
            line.map(|line| ("unparsed-source", Some(line))),
            "{text}"
        );
        assert!(project.migrated("a.h").contains("hipFree"));
    }
}

#[test]
fn fetched_code_and_submodules_are_reported() {
    let lists = "FetchContent_Declare(googletest URL https://example.org/googletest.zip)\n\
        FetchContent_Declare(gemm\n GIT_REPOSITORY https://example.org/NVIDIA/cutlass.git)\n\
        # CPMAddPackage(NAME thrust)\nCPMAddPackage(NAME rmm VERSION 1)\nExternalProject_Add(other URL ${ADDRESS})\n";
    let modules = "[submodule \"a\"]\n\tpath = kernels\n[submodule \"b\"]\n\tpath = host\n[submodule \"c\"]\n\tpath = deps/cub\n";
    let report = dry_run(&Project::new(&[
        ("CMakeLists.txt", lists),
        (
            "Makefile",
            "# git clone old\ndeps:\n\tgit clone --depth 1 \\\n https://example.org/cudnn-frontend\n",
        ),
        (".gitmodules", modules),
        ("kernels/a.cu", ""),
        ("host/a.cpp", ""),
    ]));
    let found: Vec<_> = report
        .findings
        .iter()
        .map(|one| format!("{} {} {}", one.line.unwrap(), one.severity, one.code))
        .collect();
    assert_eq!(
        found,
        [
            "1 warning cuda-submodule",
            "5 warning cuda-submodule",
            "2 warning fetched-dependency",
            "5 warning fetched-dependency",
            "6 note fetched-dependency",
            "3 warning fetched-dependency"
        ]
    );
    assert!(
        report.findings[5]
            .cause
            .contains("example.org/cudnn-frontend")
    );
    assert!(!codes(&report).contains(&"build-step"));
}

#[test]
fn a_compilation_database_is_read_in_both_forms() {
    let database = r#"[
      {"directory": ".", "file": "../a.cu",
       "command": "nvcc --options-file more.rsp -DA=\\\"x\\\" -Xcompiler=-fopenmp,-Wall -std c++20 -isystem=../cuda -c ../a.cu"},
      {"directory": "..", "file": "b.cpp", "arguments": ["c++", "-I", "my include", "-Igone", "-include", "first.h", "-UB", "b.cpp"]},
      {"directory": "..", "file": "b.cpp", "arguments": ["c++", "-DAGAIN"]}]"#;
    let project = Project::new(&[
        (
            "build/compile_commands.json",
            &format!("\u{feff}{database}"),
        ),
        ("build/more.rsp", "-I\"../my include\"\r\n"),
        ("my include/first.h", ""),
        ("cuda/cuda_runtime_api.h", ""),
        ("cuda/driver_types.h", ""),
        ("a.cu", ""),
        ("b.cpp", ""),
    ]);
    let (input, build) = (
        project.input().canonicalize().unwrap(),
        project.input().join("build"),
    );
    let [a, b] = Compilation::read_all(&build).unwrap().try_into().unwrap();
    assert_eq!((a.file, b.file), (input.join("a.cu"), input.join("b.cpp")));
    assert_eq!(
        [a.include_dirs, b.include_dirs],
        [[input.join("my include")], [input.join("my include")]]
    );
    assert_eq!(a.flags, ["-DA=\"x\"", "-fopenmp", "-std=c++20"]);
    assert_eq!(
        (b.flags, b.first_headers),
        (vec!["-UB".into()], vec![input.join("my include/first.h")])
    );

    write(&build.join("more.rsp"), "@more.rsp");
    assert!(
        Compilation::read_all(&build)
            .unwrap_err()
            .to_string()
            .contains("includes itself")
    );
    let mut random = fastrand::Rng::with_seed(6);
    write(&build.join("more.rsp"), "");
    for _ in 0..200 {
        let mut bytes = database.as_bytes().to_vec();
        bytes[random.usize(..database.len())] = random.choice(*b"\"'\\ -=,@\xE9").unwrap();
        write(&build.join("compile_commands.json"), bytes);
        if let Err(error) = Compilation::read_all(&build) {
            assert!(
                error.to_string().contains("/build/") || error.to_string().contains("/in/"),
                "{error}"
            );
        }
    }
}
