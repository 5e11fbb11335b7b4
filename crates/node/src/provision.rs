//! Applies a plan as cloud-init would: it writes the files, then runs the script.

use std::{
    fs::{self, File},
    io,
    os::unix::{fs::MetadataExt, process::ExitStatusExt},
    process::{Command, Stdio},
};

use crate::{
    Error, Plan, Root, codes,
    plan::{SCRIPT, STATE_DIR, exit},
    sandbox,
    status::{COMPLETE_FILE, report_refusal},
};

const SHELL: &str = "/bin/bash";

/// A file that differs from the plan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Create(String),
    Update(String),
    /// An earlier plan wrote it, and this one does not.
    Remove(String),
}

/// How provisioning ended.
#[derive(Clone, Debug)]
pub enum Outcome {
    /// The root is not the plan's system, so nothing was set up. The code is AgentBaker's.
    Refused(u8, Error),
    /// The script ran, and ended with this code of AgentBaker's.
    Exited(u8),
    /// The directory holds no operating system, so only the files were written.
    FilesOnly,
}

/// The paths that the last run wrote, one a line after a version line.
fn inventory_path() -> String {
    format!("{STATE_DIR}/files")
}

fn inventory(paths: impl Iterator<Item = impl AsRef<str>>) -> String {
    paths.fold("version 1\n".to_owned(), |text, path| {
        text + path.as_ref() + "\n"
    })
}

/// What [`provision`] would do to files. This changes nothing.
pub fn preview(plan: &Plan, root: &Root) -> Vec<Change> {
    let mut changes = Vec::new();
    for file in &plan.files {
        let path = file.path.clone();
        match root.metadata(&path) {
            None => changes.push(Change::Create(path)),
            Some(found) => {
                let same_content = root
                    .bytes(&path)
                    .is_some_and(|b| b == file.content.as_bytes());
                if !same_content || found.mode() & 0o7777 != file.kind.mode() {
                    changes.push(Change::Update(path));
                }
            }
        }
    }
    let earlier = root.text(&inventory_path()).unwrap_or_default();
    let is_stale = |path: &&str| {
        path.starts_with('/') && root.exists(path) && plan.files.iter().all(|f| f.path != *path)
    };
    changes.extend(
        earlier
            .lines()
            .filter(is_stale)
            .map(|path| Change::Remove(path.into())),
    );
    changes
}

/// Brings `root` to the state of `plan`. Each changed file goes to `progress`, and the script
/// prints to this process's standard output. A second run changes nothing, and a run after a killed
/// one continues from the step that was interrupted.
pub fn provision(
    plan: &Plan,
    root: &Root,
    progress: impl FnMut(&Change),
) -> Result<Outcome, Error> {
    if let Err(error) = check_system(plan, root) {
        // The refusal matters more than a status that could not be written.
        _ = report_refusal(root, exit::UNSUPPORTED, &error);
        return Ok(Outcome::Refused(exit::UNSUPPORTED, error));
    }
    write_files(plan, root, progress)?;
    let mut command = match root.as_directory() {
        None => {
            let mut command = Command::new(SHELL);
            command.arg(SCRIPT);
            command
        }
        Some(_) if !root.exists(SHELL) => return Ok(Outcome::FilesOnly),
        Some(directory) => {
            let mut command = sandbox::command(directory);
            command.args([SHELL, SCRIPT, "--image"]);
            command
        }
    };
    let status = command.stdin(Stdio::null()).status().map_err(|error| {
        let cause = format!("cannot start {}: {error}", command.get_program().display());
        let remedy =
            "--root runs the steps in a sandbox, for which the bubblewrap package is needed";
        codes::PROVISION.finding(cause, remedy)
    })?;
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    Ok(Outcome::Exited(code.map_or(1, |code| code as u8)))
}

/// The script checks this too, but by then the wrong machine would have had its files replaced.
fn check_system(plan: &Plan, root: &Root) -> Result<(), Error> {
    let (id, version) = match root.os_release() {
        Some(release) => release,
        None if root.as_directory().is_some() && !root.exists(SHELL) => return Ok(()),
        None => ("a system without".to_owned(), "/etc/os-release".to_owned()),
    };
    let os = plan.os;
    let rest = version.strip_prefix(os.version());
    if os.ids().contains(&id.as_str()) && rest.is_some_and(|r| r.is_empty() || r.starts_with('.')) {
        return Ok(());
    }
    let cause = format!("the plan is for {os}, but this is {id} {version}; nothing was set up");
    let remedy = "set `wavelift.os` or --os, or use --root with an image of that system";
    Err(codes::CONFLICT.finding(cause, remedy).into())
}

fn write_files(plan: &Plan, root: &Root, mut progress: impl FnMut(&Change)) -> Result<(), Error> {
    // The script takes the same lock, so files never change under a run.
    let lock = root.create_directory(STATE_DIR).and_then(File::open);
    let _lock = lock
        .and_then(|directory| directory.lock().map(|()| directory))
        .map_err(|error| root.failure(STATE_DIR, &error))?;
    let remove = |path: &str| match root.entry(path).and_then(fs::remove_file) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(root.failure(path, &error)),
        _ => Ok(()),
    };
    let write = |path: &str, content: &str, mode| {
        root.write(path, content, mode)
            .map_err(|error| root.failure(path, &error))
    };

    let changes = preview(plan, root);
    if !changes.is_empty() {
        remove(COMPLETE_FILE)?;
    }
    // Old files go first and the list is replaced next, so a kill never leaves a file unlisted.
    for change in &changes {
        if let Change::Remove(path) = change {
            remove(path)?;
            progress(change);
        }
    }
    let listed = inventory(plan.files.iter().map(|file| &file.path));
    if root.text(&inventory_path()).as_ref() != Some(&listed) {
        write(&inventory_path(), &listed, 0o644)?;
    }
    for change in &changes {
        if let Change::Create(path) | Change::Update(path) = change
            && let Some(file) = plan.files.iter().find(|file| file.path == *path)
        {
            write(path, &file.content, file.kind.mode())?;
            progress(change);
        }
    }
    Ok(())
}
