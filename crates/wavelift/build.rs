//! Builds the emulated `libamdhip64` for the executable to carry, because `cargo install` installs
//! executables only.

use std::{
    collections::BTreeSet,
    env,
    error::Error,
    fs,
    hash::{DefaultHasher, Hasher},
    path::{Path, PathBuf},
    process::Command,
};

/// Names a library that was built beforehand, for packagers and for work on other crates.
const PREBUILT_VARIABLE: &str = "WAVELIFT_RUNTIME_LIBRARY";

fn main() -> Result<(), Box<dyn Error>> {
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    println!("cargo::rerun-if-env-changed={PREBUILT_VARIABLE}");
    let path = match env::var_os(PREBUILT_VARIABLE) {
        Some(path) => {
            println!("cargo::rerun-if-changed={}", path.display());
            path.into()
        }
        None => build_runtime(&out_dir)?,
    };
    let library = fs::read(&path).map_err(|error| format!("{}: {error}", path.display()))?;
    let mut hasher = DefaultHasher::new();
    hasher.write(&library);
    fs::write(out_dir.join("libamdhip64.so"), library)?;
    println!("cargo::rustc-env=RUNTIME_HASH={:016x}", hasher.finish());
    Ok(())
}

fn build_runtime(out_dir: &Path) -> Result<PathBuf, Box<dyn Error>> {
    let package = env::current_dir()?;
    let workspace = package
        .ancestors()
        .nth(2)
        .ok_or("this package is outside its workspace")?;
    let target_dir = shared_target_dir(out_dir);

    let mut cargo = Command::new(env::var_os("CARGO").ok_or("CARGO is not set")?);
    cargo
        .args([
            "build",
            "--release",
            "--locked",
            "--package",
            "wavelift-hip-abi",
        ])
        .current_dir(workspace)
        .env("CARGO_TARGET_DIR", &target_dir)
        .env("CARGO_BUILD_BUILD_DIR", &target_dir)
        // Under clippy, these would make it a different build.
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CLIPPY_ARGS")
        .env_remove("CARGO_BUILD_TARGET")
        .stdout(std::io::stderr());
    let mut built = target_dir;
    let target = env::var("TARGET")?;
    if target != env::var("HOST")? {
        cargo.args(["--target", &target]);
        built.push(target);
    }
    if !cargo.status()?.success() {
        return Err("the emulated runtime (wavelift-hip-abi) did not build".into());
    }

    let dep_info = fs::read_to_string(built.join("release/libamdhip64.d"))?;
    for input in inputs(&dep_info, workspace) {
        println!("cargo::rerun-if-changed={}", input.display());
    }
    Ok(built.join("release/libamdhip64.so"))
}

/// A folder beside `debug` and `release`, so that all profiles share one build of the emulator.
fn shared_target_dir(out_dir: &Path) -> PathBuf {
    let build = out_dir.ancestors().find(|folder| folder.ends_with("build"));
    let top = build.and_then(|build| build.ancestors().nth(2));
    top.unwrap_or(out_dir).join("runtime")
}

/// The sources in a Makefile rule that cargo wrote, with the manifests that govern them.
fn inputs(dep_info: &str, workspace: &Path) -> BTreeSet<PathBuf> {
    let mut inputs = BTreeSet::from([workspace.join("Cargo.lock")]);
    let sources = dep_info.split_once(": ").map_or("", |(_, sources)| sources);
    for source in sources.trim_end().replace("\\ ", "\0").split(' ') {
        let source = workspace.join(source.replace('\0', " "));
        let manifests = source.ancestors().map(|folder| folder.join("Cargo.toml"));
        inputs.extend(manifests.filter(|manifest| manifest.is_file()));
        inputs.insert(source);
    }
    inputs
}
