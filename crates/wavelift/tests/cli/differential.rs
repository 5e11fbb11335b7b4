//! The same C++ on the host and on the device. Each target gets one build here;
//! `cargo xtask conformance differential` runs them all.

use crate::support::{Finish, repository, wavelift};

fn agrees_with_the_host(program: &str, target: &str, device_flags: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    let executable = folder.path().join(program);
    wavelift(&format!(
        "cc --offload-arch={target} -std=c++20 -ffp-contract=off -Xarch_host -O0"
    ))
    .args(device_flags.iter().flat_map(|flag| ["-Xarch_device", flag]))
    .arg(repository(&format!("tests/differential/{program}.hip")))
    .arg("-o")
    .arg(&executable)
    .finish()
    .expect(0, &[]);
    for engine in ["interpreter", "eager-compiler"] {
        wavelift(&format!("run --gpu {target} --"))
            .arg(&executable)
            .env("WAVELIFT_ENGINE", engine)
            .finish()
            .expect(0, &["PASS"]);
    }
}

#[test]
fn arithmetic() {
    agrees_with_the_host("arithmetic", "gfx942", &["-O3"]);
    agrees_with_the_host("arithmetic", "gfx1201", &["-O3"]);
}

#[test]
fn maths() {
    agrees_with_the_host("maths", "gfx950", &["-O3"]);
    agrees_with_the_host("maths", "gfx1030", &["-O0"]);
}

#[test]
fn waves() {
    agrees_with_the_host("waves", "gfx90a", &["-O0"]);
    agrees_with_the_host("waves", "gfx1100", &["-O3", "-mwavefrontsize64"]);
}
