//! The CI workflow that keeps the HIP side building.

use std::path::Path;

use wavelift_arch::Target;

use crate::build::System;
use crate::tree::{Content, Input};

/// From the top of a repository.
pub const PATH: &str = ".github/workflows/hip.yml";

/// `top` is the folder of the input that is the top of the repository.
pub fn text(input: &Input, top: &Path) -> Vec<u8> {
    let project = input.first();
    let has = |system| {
        input.children(project).any(|entry| {
            let is_main = entry.path.extension().is_none_or(|end| end == "txt");
            matches!(&entry.content, Content::Build(file) if file.system == system && is_main)
        })
    };
    let build = match () {
        () if project.join("wavelift.toml").exists() => "",
        () if has(System::CMake) => " --build cmake",
        () if has(System::Make) => " --build make",
        () => "",
    };
    let path = project
        .strip_prefix(top)
        .unwrap_or(project)
        .to_string_lossy();
    // JSON's strings are YAML's too. GitHub would evaluate `${{` even there.
    let path = serde_json::Value::from(path.replace("${{", "${{ '${{' }}")).to_string();
    include_str!("files/hip.yml")
        .replace("{rust}", env!("CARGO_PKG_RUST_VERSION"))
        .replace("{targets}", &Target::DEFAULTS.map(Target::name).join(", "))
        .replace("{build}", build)
        .replace("{project}", &path)
        .into()
}
