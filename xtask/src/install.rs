//! Meets Wavelift as a stranger does: installed, away from the checkout, with an empty cache, and
//! not as root.

use std::os::unix::{fs::PermissionsExt, process::CommandExt};
use std::{env, fs, path::Path, process::Command};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use wavelift_toolchain::output_of;

use crate::{cargo, dist, repository};

const NOBODY: u32 = 65534;

#[derive(clap::Args)]
pub struct Args {
    /// [default: both]
    #[arg(value_enum)]
    ways: Vec<Way>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Way {
    /// The archive that `cargo xtask dist` builds
    Archive,
    /// `cargo install --locked --git`, of the last commit
    Git,
}

pub fn run(args: &Args) -> Result<()> {
    for &way in Way::value_variants()
        .iter()
        .filter(|way| args.ways.is_empty() || args.ways.contains(way))
    {
        let home = tempfile::Builder::new()
            .prefix("a new user")
            .permissions(fs::Permissions::from_mode(0o777))
            .tempdir()?;
        fs::set_permissions(&home, fs::Permissions::from_mode(0o777))?;
        match way {
            Way::Archive => output_of(
                Command::new("tar")
                    .args(["--strip-components=1", "-xf"])
                    .arg(dist::build()?)
                    .current_dir(&home),
            )?,
            Way::Git => {
                let url = format!("file://{}", repository().canonicalize()?.display());
                output_of(
                    cargo()
                        .args(["install", "--locked", "--git", &url, "wavelift", "--root"])
                        .arg(home.path())
                        .current_dir(&home),
                )?
            }
        };
        output_of(
            Command::new("cp")
                .arg("-r")
                .arg(repository().join("examples/reduce"))
                .arg(home.path()),
        )?;
        port(
            home.path(),
            &mut Command::new(home.path().join("bin/wavelift")),
        )?;
        println!("{way:?}: the port passed with an empty cache");
        let mut offline = Command::new("unshare");
        port(
            home.path(),
            offline.args(["--user", "--map-current-user", "--net", "bin/wavelift"]),
        )?;
        println!("{way:?}: the port passed again with no network");
    }
    Ok(())
}

fn port(home: &Path, wavelift: &mut Command) -> Result<()> {
    let kept = env::vars_os().filter(|(name, _)| {
        let name = name.to_string_lossy().to_lowercase();
        name == "path" || name == "wavelift_debian_mirror" || name.ends_with("_proxy")
    });
    wavelift
        .env_clear()
        .envs(kept)
        .env("HOME", home)
        .current_dir(home);
    if output_of(Command::new("id").arg("-u"))?.trim() == "0" {
        wavelift.uid(NOBODY).gid(NOBODY);
    }
    let report = output_of(wavelift.args(["port", "reduce"]))?;
    ensure!(report.contains("2 passed"), "{report}");
    Ok(())
}
