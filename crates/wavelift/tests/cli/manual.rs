//! The manual's commands and links.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::support::*;

fn pages() -> Vec<(PathBuf, String)> {
    let manual = fs::read_dir(repository("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let paths = manual.chain(["README.md", "CONTRIBUTING.md"].map(repository));
    let pages = paths.filter(|path| path.extension().is_some_and(|end| end == "md"));
    pages
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// Runs `script` with this build of `wavelift` on the path.
fn shell(script: &str, folder: &Path) -> Finished {
    let own = Path::new(env!("CARGO_BIN_EXE_wavelift")).parent().unwrap();
    let path = format!("{}:{}", own.display(), env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &format!("exec 2>&1; {script}")])
        .env("PATH", path)
        .current_dir(folder)
        .finish()
}

/// Each command's output must hold the lines that the page shows, where `…` stands for anything.
#[test]
fn the_tutorial_does_what_it_shows() {
    let folder = project(&[]);
    Command::new("cp")
        .arg("-r")
        .arg(repository("examples"))
        .arg(folder.path())
        .finish()
        .expect(0, &[]);
    let page = fs::read_to_string(repository("docs/tutorial.md")).unwrap();
    let blocks = page
        .split("```console")
        .skip(1)
        .map(|block| block.split("```").next().unwrap());
    let steps: Vec<&str> = blocks
        .flat_map(|block| block.split("\n$ ").skip(1))
        .collect();
    assert!(steps.len() > 6);
    for step in steps {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let phrases: Vec<&str> = shown.split(['\n', '…']).map(str::trim).collect();
        shell(command, folder.path()).expect(shown.contains("error[").into(), &phrases);
    }
}

/// These take minutes, so here they run only as far as reading their arguments. `cargo xtask manual` runs them whole.
#[test]
fn every_other_command_is_understood() {
    let (folder, mut commands) = (project(&[]), 0);
    for (path, page) in pages() {
        for line in page
            .lines()
            .map(str::trim)
            .filter(|line| line.starts_with("wavelift ") && !line.contains('['))
        {
            let command = [" #", " -- ", " > ", " | ", " \\"]
                .iter()
                .fold(line, |line, end| line.split(end).next().unwrap());
            if ["wavelift cc ", "wavelift hipify-perl "]
                .iter()
                .any(|other| command.starts_with(other))
            {
                continue;
            }
            let finished = shell(&format!("{command} --help"), folder.path());
            assert!(
                finished.code == 0 && finished.stdout.contains("Usage:"),
                "{}: {line}\n{}",
                path.display(),
                finished.stdout
            );
            commands += 1;
        }
    }
    assert!(commands > 30);
}

#[test]
fn links_lead_to_files_and_headings() {
    for (path, page) in pages() {
        let prose: String = page.split("```").step_by(2).collect();
        let links = prose
            .split("](")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains(':') && !link.contains(' ')) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                path.clone()
            } else {
                path.with_file_name(file)
            };
            let anchor = |line: &str| {
                let words = line
                    .trim_start_matches('#')
                    .trim()
                    .to_lowercase()
                    .replace(' ', "-");
                words.replace(
                    |letter: char| !letter.is_alphanumeric() && !"-_".contains(letter),
                    "",
                )
            };
            let has_heading = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(
                target.exists() && (heading.is_empty() || has_heading()),
                "{}: {link}",
                path.display()
            );
        }
    }
}
