//! Migration as its callers see it: files in, files and findings out. That ported programs also
//! compute the right thing is shown by running `tests/cases` through `wavelift port`.

mod builds;
mod compiles;
mod findings;
mod pytorch;
mod single_tree;
mod sources;
mod sycl;
mod trees;
mod ways;

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use wavelift_migrate::{Error, Options, Report, migrate};

/// A folder `in` with some files, and room for a folder `out` beside it.
struct Project(TempDir);

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        for (name, text) in files {
            write(&project.input().join(name), text);
        }
        project
    }

    fn input(&self) -> PathBuf {
        self.0.path().join("in")
    }

    fn output(&self) -> PathBuf {
        self.0.path().join("out")
    }

    fn try_migrate(&self, options: &Options) -> Result<Report, Error> {
        migrate(&[self.input()], &self.output(), options)
    }

    fn migrate(&self) -> Report {
        self.try_migrate(&Options::default()).unwrap()
    }

    fn migrated(&self, name: &str) -> String {
        fs::read_to_string(self.output().join(name)).unwrap()
    }
}

fn write(path: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

/// `marked` is the input and the expected output at once: `«old|new»` is an edit. Also checks
/// that migrating the output again changes nothing.
#[track_caller]
fn check_edits(files: &[(&str, &str)]) -> Report {
    check_edits_with(&Options::default(), files).1
}

#[track_caller]
fn check_edits_with(options: &Options, files: &[(&str, &str)]) -> (Project, Report) {
    let side = |marked: &str, index: usize| -> String {
        let parts = marked.split(['«', '»']).enumerate();
        parts
            .map(|(at, part)| {
                if at % 2 == 0 {
                    part
                } else {
                    part.splitn(2, '|').nth(index).unwrap()
                }
            })
            .collect()
    };
    let project = Project::new(&[]);
    for (name, marked) in files {
        write(&project.input().join(name), side(marked, 0));
    }
    let report = project.try_migrate(options).unwrap();
    for (name, marked) in files {
        assert_eq!(project.migrated(name), side(marked, 1), "in {name}");
    }
    let again = migrate(
        &[project.output()],
        &project.0.path().join("again"),
        options,
    );
    assert_eq!(
        again.unwrap().changed,
        [] as [PathBuf; 0],
        "the edits do not settle"
    );
    (project, report)
}

fn codes(report: &Report) -> Vec<&str> {
    report
        .findings
        .iter()
        .map(|one| one.code.as_str())
        .collect()
}
