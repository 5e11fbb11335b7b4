//! Runs every `wavelift` command that the manual shows, with a small program for the reader's own.

use std::{env, fs, path::Path, process::Command};

use anyhow::{Result, ensure};
use wavelift_toolchain::{Cache, output_of};

use crate::{cargo, repository};

#[derive(clap::Args)]
pub struct Args {
    /// Run only the pages whose path holds this text
    #[arg(default_value = "")]
    matching: String,
}

/// What the reader is taken to have, by the words that name it. `$CUDA` is a project and `$HIP` a source.
const PROPS: &[(&[&str], &str)] = &[
    (&["examples/"], r#"cp -r "$EXAMPLES" ."#),
    (&["port . ", "migrate . "], r#"cp "$CUDA"/* ."#),
    (&["verify . "], r#"cp "$HIP" ."#),
    (&["my-project"], r#"cp -r "$CUDA" my-project"#),
    (&["sycl project"], r#"cp -r "$CUDA" project"#),
    (&["port app"], r#"cp -r "$CUDA" app"#),
    (
        &["inspect app", "./app", "./trainer", "./program"],
        r#"wavelift cc -w -gline-tables-only --offload-arch=gfx942,gfx1100 "$HIP" -o app; ln app trainer; ln app program"#,
    ),
    (
        &["reverse.", "saxpy.cpp", "inspect kernels.", "a.cu b.cuh"],
        r#"for name in reverse.hip saxpy.cpp kernels.hip; do cp "$HIP" $name; done
           for name in reverse.cu kernels.cu a.cu b.cuh; do cp "$CUDA/main.cu" $name; done"#,
    ),
    (
        &["verify main.hip"],
        r#"cp "$HIP" .; touch kernels.hip; mkdir ../common"#,
    ),
    (
        &["node.json"],
        r#"cp "$EXAMPLES/nodes/azure-mi300x.json" node.json"#,
    ),
    (&["cuda.txt"], "echo PASS > cuda.txt"),
    (
        &["bash-completion"],
        "mkdir -p ~/.local/share/bash-completion/completions",
    ),
    (
        &["compile_commands.json"],
        r#"cp "$CUDA"/* .; mkdir build
           echo '[{"directory": "'"$PWD"'", "file": "main.cu", "command": "nvcc -c main.cu"}]' > build/compile_commands.json"#,
    ),
    (
        &["merge shard-"],
        "for part in 1 3 4; do wavelift verify . --arch all --shard $part/4 --format json > shard-$part.json; done",
    ),
];

/// These report an error on purpose: a wrong list of devices, and a machine that is no GPU node.
const FINDING_FAULT: [&str; 2] = ["HIP_VISIBLE_DEVICES=3", "node check"];

pub fn run(args: &Args) -> Result<()> {
    output_of(cargo().args(["build", "--locked", "--target-dir", "target"]))?;
    let pages = output_of(
        Command::new("git")
            .args(["ls-files", "*.md"])
            .current_dir(repository()),
    )?;
    // The tests compare the tutorial with the output that it shows.
    let is_wanted = |page: &&str| page.contains(&args.matching) && *page != "docs/tutorial.md";
    let (mut ran, mut failed) = (0, 0);
    for page in pages.lines().filter(is_wanted) {
        for paragraph in fs::read_to_string(repository().join(page))?.split("\n\n") {
            let home = tempfile::tempdir()?;
            fs::create_dir(home.path().join("app"))?;
            let mut missing = PROPS.to_vec();
            for command in paragraph.lines().filter_map(command_in) {
                let is_named =
                    |(words, _): &mut (&[&str], _)| words.iter().any(|word| command.contains(word));
                for (_, script) in missing.extract_if(.., is_named) {
                    output_of(&mut shell(script, home.path())?)?;
                }
                let output = shell(command, home.path())?.output()?;
                let expected = FINDING_FAULT.iter().any(|word| command.contains(word));
                let is_right = output.status.code() == Some(expected.into());
                println!("{page}: {command}: {}", output.status);
                if !is_right {
                    let [stdout, stderr] =
                        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
                    println!("{stdout}{stderr}");
                }
                (ran, failed) = (ran + 1, failed + usize::from(!is_right));
            }
        }
    }
    ensure!(ran > 0 && failed == 0, "{failed} of {ran} commands failed");
    println!("all {ran} commands did their job");
    Ok(())
}

/// Without its comment, and without what it is piped to. A synopsis is no command.
fn command_in(line: &str) -> Option<&str> {
    let line = line.trim_start().trim_start_matches("$ ");
    let command = line.split(" #").next()?.split(" | ").next()?.trim_end();
    let is_setting = |word: &&str| word.contains('=') && word.starts_with(char::is_uppercase);
    let program = command.split(' ').find(|word| !is_setting(word))?;
    (program == "wavelift" && !command.contains('[')).then_some(command)
}

fn shell(script: &str, home: &Path) -> Result<Command> {
    let mut path = repository().join("target/debug:").into_os_string();
    path.extend(env::var_os("PATH"));
    let mut shell = Command::new("sh");
    shell
        .args(["-ec", script])
        .current_dir(home.join("app"))
        .env("PATH", path)
        .env("HOME", home)
        .env("WAVELIFT_CACHE", Cache::of_user()?.path(".."))
        .env("CUDA", repository().join("tests/manual/cuda"))
        .env("HIP", repository().join("tests/manual/main.hip"))
        .env("EXAMPLES", repository().join("examples"));
    Ok(shell)
}
