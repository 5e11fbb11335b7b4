//! Each command's HTML report in a real browser, and the picture in the manual.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use wavelift_toolchain::output_of;

const SOURCE: &str = "tests/report/row_sums.hip";
const PROGRAM: &str = "target/reports/work/bin/row_sums";
const KERNEL: &str = "transpose&lt;script&gt;(";

/// The page's name, the command, its last arguments, and what the browser must take as text.
const PAGES: [(&str, &str, &[&str], &str); 5] = [
    (
        "verify",
        "verify --work-dir target/reports/work",
        &[SOURCE],
        "&lt;img src=x&gt;",
    ),
    ("inspect", "inspect --disassemble", &[PROGRAM], KERNEL),
    ("profile", "run --profile", &["--", PROGRAM], KERNEL),
    ("sanitize", "run --sanitize", &["--", PROGRAM], "row_sums"),
    (
        "port",
        "port --arch gfx942",
        &["examples/reduce"],
        "&lt;&lt;&lt;",
    ),
];

pub fn run() -> Result<()> {
    let root = crate::repository();
    let folder = root.join("target/reports");
    fs::create_dir_all(&folder)?;
    for (name, command, arguments, text) in PAGES {
        let page = folder.join(format!("{name}.html"));
        let _ = fs::remove_file(&page);
        // Some of these fail on purpose; what matters is the page.
        let output = crate::cargo()
            .args(["run", "--quiet", "--package", "wavelift", "--"])
            .args(command.split(' '))
            .arg("--html")
            .arg(&page)
            .args(arguments)
            .current_dir(&root)
            .output()?;
        ensure!(
            page.exists(),
            "{name} wrote no page:\n{}",
            String::from_utf8_lossy(&output.stderr)
        );

        let tree = chromium(&page, &["--dump-dom"])?;
        ensure!(tree.contains(text), "the {name} page lacks the text {text}");
        ensure!(
            !tree.contains("<script") && !tree.contains("<img"),
            "input became markup in the {name} page"
        );
        let picture = |scheme: &str, flags: &[&str]| -> Result<Vec<u8>> {
            let path = folder.join(format!("{name}-{scheme}.png"));
            Ok(fs::read(screenshot(&page, path, "1100,2400", flags)?)?)
        };
        let dark = picture("dark", &["--blink-settings=preferredColorScheme=0"])?;
        ensure!(
            picture("light", &[])? != dark,
            "the {name} page has no dark form"
        );
        if name == "profile" {
            let smaller = ["--force-device-scale-factor=0.75"];
            screenshot(&page, root.join("docs/report.png"), "1000,1190", &smaller)?;
        }
        println!("{}", page.display());
    }
    Ok(())
}

fn screenshot(page: &Path, picture: PathBuf, size: &str, flags: &[&str]) -> Result<PathBuf> {
    let (size, to) = (
        format!("--window-size={size}"),
        format!("--screenshot={}", picture.display()),
    );
    chromium(page, &[&["--hide-scrollbars", &size, &to], flags].concat())?;
    Ok(picture)
}

fn chromium(page: &Path, flags: &[&str]) -> Result<String> {
    let profile = tempfile::tempdir()?;
    let is_root = profile.path().metadata()?.uid() == 0;
    output_of(
        Command::new("chromium")
            .args([
                "--headless",
                "--disable-gpu",
                "--no-first-run",
                "--disable-sync",
                "--disable-quic",
            ])
            .args([
                "--disable-background-networking",
                "--disable-component-update",
            ])
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .args(flags)
            .arg(page),
    )
    .context("Chromium must be installed and on PATH")
}
