//! A full disk, a read-only cache and Ctrl-C leave no damaged file and no stray process.

use std::{
    fs,
    io::{BufRead, BufReader},
    os::unix::{fs::symlink, process::CommandExt},
    process::Stdio,
};

use rustix::process::{Pid, Signal, kill_process_group};
use wavelift_toolchain::Cache;

use crate::support::*;

/// Writes past 8 KiB fail, as they do on a full disk.
const FULL_DISK: &str = "trap '' XFSZ; ulimit -f 16";

fn large_source() -> String {
    "void f() { cudaDeviceSynchronize(); }\n".repeat(400)
}

#[test]
fn a_full_disk_leaves_the_users_files_as_they_were() {
    let folder = project(&[("app/a.cu", &large_source()), ("a.patch", "earlier")]);
    wavelift("migrate app -o out")
        .current_dir(&folder)
        .finish()
        .expect(0, &[]);
    fs::write(folder.path().join("app/a.cu"), large_source().repeat(2)).unwrap();
    let before = snapshot(folder.path());
    for arguments in [
        "migrate app -o out",
        "migrate app -o new",
        "migrate app --patch a.patch",
        "migrate app --in-place",
    ] {
        wavelift_after(FULL_DISK, arguments)
            .current_dir(&folder)
            .finish()
            .expect(2, &["File too large"]);
        assert!(snapshot(folder.path()) == before, "{arguments}");
    }
}

#[test]
fn a_full_disk_leaves_nothing_in_the_cache_that_a_later_run_would_use() {
    let cache = tempfile::tempdir().unwrap();
    let run = |before| {
        wavelift_after(before, "run -- true")
            .env("WAVELIFT_CACHE", cache.path())
            .finish()
    };
    run(FULL_DISK).expect(1, &["File too large"]);
    run("true").expect(0, &[]);
    let libraries = snapshot(cache.path())
        .into_iter()
        .filter(|(path, _)| path.ends_with("libamdhip64.so.7"));
    assert_eq!(
        libraries
            .map(|(_, bytes)| bytes.len() > 1 << 20)
            .collect::<Vec<_>>(),
        [true]
    );
}

/// Root ignores permissions, so files stand where the cache would make its folders.
#[test]
fn a_cache_that_cannot_be_written_serves_what_it_holds() {
    wavelift("setup").finish().expect(0, &[]);
    let folder = project(&[
        ("v1/locks", ""),
        ("v1/runs", ""),
        ("v1/partial", ""),
        ("a.hip", "int main() {}"),
    ]);
    let verify = || {
        let mut verify = wavelift("verify a.hip --arch gfx942 --build-only");
        verify
            .env("WAVELIFT_CACHE", folder.path())
            .env("TMPDIR", folder.path());
        verify.current_dir(&folder).finish()
    };
    verify().expect(1, &["cannot write to the cache", "WAVELIFT_CACHE"]);
    for entry in fs::read_dir(Cache::of_user().unwrap().path("")).unwrap() {
        let entry = entry.unwrap();
        let _ = symlink(
            entry.path(),
            folder.path().join("v1").join(entry.file_name()),
        );
    }
    verify().expect(0, &["1 built"]);
}

#[test]
fn an_interrupt_ends_a_build_and_its_children() {
    let folder = project(&[(
        "app/Makefile",
        "all:\n\tsleep 600 & echo $$! > \"$$PIPE\"; wait\n",
    )]);
    let pipe = folder.path().join("pipe");
    let mut verify = wavelift_after("mkfifo pipe", "--version");
    verify.current_dir(&folder).finish().expect(0, &[]);
    let mut verify = wavelift("verify app --build make --arch gfx942 -q");
    verify
        .env("PIPE", &pipe)
        .current_dir(&folder)
        .stderr(Stdio::null());
    let mut verify = verify.process_group(0).spawn().unwrap();
    let sleeper = BufReader::new(fs::File::open(pipe).unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();

    kill_process_group(Pid::from_child(&verify), Signal::INT).unwrap();
    assert_eq!(verify.wait().unwrap().code(), Some(130));
    let is_dead = || {
        fs::read_to_string(format!("/proc/{sleeper}/stat"))
            .map_or(true, |stat| stat.contains(") Z"))
    };
    assert!((0..600).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        is_dead()
    }));
}
