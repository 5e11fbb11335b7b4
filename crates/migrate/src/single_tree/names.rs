//! Decides, for the whole project, how each CUDA name gets its HIP meaning.

use std::collections::{HashMap, HashSet};

use super::conditions::Sides;
use super::torch;
use crate::api;
use crate::syntax::Source;
use crate::tree::{Entry, Input};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Treatment {
    /// The project's own HIP code, or PyTorch, gives it a meaning.
    Leave,
    /// A macro in the support folder.
    Alias,
    /// A macro at the top of the file that uses it.
    LocalAlias,
    /// A macro would mislead other libraries about who compiles, or collide with a name of the
    /// project's own. Conditions are widened, and other lines are written twice.
    Guard,
    /// A macro would change other HIP code too. Uses get the support header's name, which stands
    /// for CUDA's in the CUDA build.
    Rename,
}

pub struct Names {
    pub is_torch: bool,
    /// The aliases of an earlier run, which code written since may rely on.
    settled: HashSet<String>,
    /// The CUDA names in the project's own HIP code, and what it defines them as, if it does.
    in_hip_code: HashMap<String, Option<String>>,
    /// The names that start as HIP's do in code that nvcc compiles, and so are the project's own.
    like_hip: HashSet<String>,
}

impl Names {
    pub fn new(input: &Input, is_torch: bool, aliases: Option<Vec<u8>>) -> Self {
        let aliases = Source::new(aliases.unwrap_or_default());
        let settled = aliases
            .macros()
            .map(|one| aliases.text(one.name).to_owned());
        let (mut in_hip_code, mut like_hip) = (HashMap::new(), HashSet::new());
        for source in input.entries.iter().filter_map(Entry::source) {
            let sides = Sides::of(source);
            for (token, name) in source.names() {
                if name.starts_with("hip") && sides.cuda_sees(token) {
                    like_hip.insert(name.to_owned());
                }
                let is_known = api::name(name).is_some() || name == LAUNCH_BOUNDS;
                if !is_known || !(sides.is_hip_only(token) || sides.is_aware(source, token)) {
                    continue;
                }
                let definition = in_hip_code.entry(name.to_owned()).or_insert(None);
                if source.before(token, 1) == "define" {
                    *definition = Some(source.text(token + 1).to_owned());
                }
            }
        }
        Self {
            is_torch,
            settled: settled.collect(),
            in_hip_code,
            like_hip,
        }
    }

    pub fn treatment(&self, cuda: &str, hip: &str) -> Treatment {
        if self.is_torch && torch::maps(cuda) && !is_ours(hip) {
            return Treatment::Leave;
        }
        if is_guard(cuda) || self.like_hip.contains(hip) {
            return Treatment::Guard;
        }
        match self.in_hip_code.get(cuda) {
            _ if self.settled.contains(cuda) => Treatment::Alias,
            Some(Some(definition)) if definition != hip => Treatment::Leave,
            Some(None) if overrides(cuda, hip) => Treatment::Rename,
            Some(None) => Treatment::Leave,
            _ if !self.is_torch => Treatment::Alias,
            _ if is_ours(hip) => Treatment::Rename,
            _ => Treatment::LocalAlias,
        }
    }
}

pub const LAUNCH_BOUNDS: &str = "__launch_bounds__";

/// Whether a support header defines `name`.
pub fn is_ours(name: &str) -> bool {
    name.starts_with("wavelift") || name.starts_with("WAVELIFT")
}

/// A compiler's own macro, or a header's include guard.
fn is_guard(cuda: &str) -> bool {
    is_compilers(cuda) || cuda.ends_with("_H_") || cuda.ends_with("_H__")
}

/// Whether nvcc itself defines the macro.
pub fn is_compilers(cuda: &str) -> bool {
    ["__CUDACC", "__CUDA_ARCH", "__NVCC"]
        .iter()
        .any(|start| cuda.starts_with(start))
}

/// Whether ROCm's own headers may use the name `cuda`, and mean something else than `hip` by it.
pub fn overrides(cuda: &str, hip: &str) -> bool {
    let is_cudas_alone = ["cu", "CU", "nv", "__nv"]
        .iter()
        .any(|start| cuda.starts_with(start));
    is_ours(hip) && (!is_cudas_alone || cuda.ends_with("_VERSION"))
}
