//! Code that the project gets from elsewhere, which a migration of this tree does not settle.

use std::fs;
use std::path::Path;

use wavelift_diagnostic::{Finding, Severity};

use crate::build::{self, BuildFile, System};
use crate::tree::{Content, Entry, Input};
use crate::{api, codes};

const FETCH_COMMANDS: [&str; 7] = [
    "fetchcontent_declare",
    "externalproject_add",
    "cpmaddpackage",
    "cpmfindpackage",
    "cpmdeclarepackage",
    "rapids_cpm_find",
    "download_project",
];
/// Words in a name or an address that say that it holds CUDA.
const WITH_CUDA: [&str; 15] = [
    "cuda",
    "nvidia",
    "nvlabs",
    "rapidsai",
    "cub",
    "cccl",
    "cudnn",
    "cutlass",
    "thrust",
    "nccl",
    "nvbench",
    "rmm",
    "moderngpu",
    "cuco",
    "libcudacxx",
];
/// Libraries that many projects fetch, and that are for the host alone.
const WITHOUT_CUDA: [&str; 14] = [
    "googletest",
    "gtest",
    "catch2",
    "doctest",
    "benchmark",
    "fmt",
    "spdlog",
    "json",
    "cli11",
    "cxxopts",
    "pybind11",
    "nanobind",
    "glfw",
    "imgui",
];

pub fn check(input: &Input) -> Vec<Finding> {
    let mut findings = Vec::new();
    for entry in &input.entries {
        if let Content::Build(file) = &entry.content {
            let fetches = fetches(file).into_iter();
            findings.extend(
                fetches.filter_map(|(line, text)| Some(fetched(&text)?.at(&entry.shown, line))),
            );
        } else if entry.path.ends_with(".gitmodules") {
            findings.extend(submodules(input, entry));
        }
    }
    findings
}

/// Each line that fetches something, with its arguments.
fn fetches(file: &BuildFile) -> Vec<(u32, String)> {
    let text = String::from_utf8_lossy(&file.bytes);
    let line = |offset: usize| text[..offset].matches('\n').count() as u32 + 1;
    let lower = text.to_ascii_lowercase();
    if file.system == System::CMake {
        if !FETCH_COMMANDS.iter().any(|name| lower.contains(name)) {
            return Vec::new();
        }
        let commands = build::cmake_commands(&text).into_iter();
        let commands = commands.filter(|(name, _)| FETCH_COMMANDS.contains(&name.as_str()));
        return commands
            .map(|(name, bytes)| {
                (
                    line(bytes.start),
                    text[bytes.start + name.len()..bytes.end].to_owned(),
                )
            })
            .collect();
    }
    let clones = text.match_indices("git clone ").filter(|(at, _)| {
        !text[..*at]
            .rsplit('\n')
            .next()
            .is_some_and(|before| before.contains('#'))
    });
    let rest = |at: usize| {
        let joined = text[at..].replace("\\\r\n", " ").replace("\\\n", " ");
        joined.lines().next().unwrap_or_default().to_owned()
    };
    clones
        .map(|(at, command)| (line(at), rest(at + command.len())))
        .collect()
}

/// `None` if `text` names neither kind.
fn holds_cuda(text: &str) -> Option<bool> {
    let lower = text.to_ascii_lowercase();
    let words = || lower.split(|next: char| !next.is_ascii_alphanumeric());
    match () {
        () if words().any(|word| WITH_CUDA.contains(&word)) => Some(true),
        () if words().any(|word| WITHOUT_CUDA.contains(&word)) => Some(false),
        () => None,
    }
}

fn fetched(arguments: &str) -> Option<Finding> {
    let words = || {
        arguments
            .split([' ', '\t', '\r', '\n', '(', ')', '"'])
            .filter(|word| !matches!(*word, "" | "NAME") && !word.starts_with('-'))
    };
    let name = words()
        .find(|word| word.contains("://") || word.contains('@'))
        .or(words().next())?;
    let remedy = "use its ROCm counterpart, or migrate a copy of it and build that instead";
    let mut finding = match holds_cuda(&format!("{} {name}", words().next()?)) {
        Some(false) => return None,
        Some(true) => {
            return Some(codes::FETCHED_DEPENDENCY.finding(
                format!("the build fetches {name}, which holds CUDA and is not migrated"),
                remedy,
            ));
        }
        None => codes::FETCHED_DEPENDENCY.finding(
            format!("the build fetches {name}, which is not migrated"),
            format!("if it holds CUDA, {remedy}"),
        ),
    };
    finding.severity = Severity::Note;
    Some(finding)
}

fn submodules(input: &Input, list: &Entry) -> Vec<Finding> {
    let text = wavelift_text::decode(&fs::read(&list.path).unwrap_or_default());
    let mut findings = Vec::new();
    let mut line = 1;
    for section in text.split("[submodule") {
        let value = |key: &str| {
            let mut settings = section.lines().filter_map(|line| line.split_once('='));
            settings
                .find(|(name, _)| name.trim() == key)
                .map(|(_, value)| value.trim().trim_matches('"'))
        };
        let finding = value("path").and_then(|path| {
            submodule(
                input,
                &list.path.with_file_name(path),
                path,
                value("url").unwrap_or_default(),
            )
        });
        findings.extend(finding.map(|finding| finding.at(&list.shown, line)));
        line += section.matches('\n').count() as u32;
    }
    findings
}

fn submodule(input: &Input, folder: &Path, name: &str, address: &str) -> Option<Finding> {
    let mut files = input
        .entries
        .iter()
        .filter(|entry| entry.is_file() && entry.path.starts_with(folder))
        .peekable();
    if files.peek().is_none() {
        let holds = holds_cuda(&format!("{name} {address}"));
        let mut finding = codes::CUDA_SUBMODULE.finding(
            format!("the submodule {name} is not checked out, so any CUDA in it is not migrated"),
            "run `git submodule update --init --recursive` and migrate again",
        );
        if holds.is_none() {
            finding.severity = Severity::Note;
        }
        return Some(finding).filter(|_| holds != Some(false));
    }
    let has_cuda = |entry: &Entry| {
        entry
            .path
            .extension()
            .is_some_and(|end| end == "cu" || end == "cuh")
            || entry.source().is_some_and(|source| {
                source
                    .includes()
                    .any(|include| api::header(include.path).is_some())
            })
    };
    files.any(has_cuda).then(|| {
        codes::CUDA_SUBMODULE.finding(
            format!(
                "the submodule {name} holds CUDA, and changes there belong to another repository"
            ),
            "port it in its own repository or a fork, and --exclude it here",
        )
    })
}
