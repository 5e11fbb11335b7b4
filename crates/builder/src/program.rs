//! The HIP source of some kernels, its code objects, and the records by which both describe themselves.

use std::{env, fs, path::Path, process::Command};

use serde::{Deserialize, Serialize};
use wavelift_arch::{Footprint, Target};
use wavelift_codeobj::{CodeObject, find_bundles};
use wavelift_toolchain::{Toolchain, output_of};

use crate::{
    Algorithm, Choices, Error, Kernel, Problem, Result, Signature, defaults::Context, hip,
};

/// One self-contained HIP file: kernels, for any mix of targets, and their launcher.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    name: String,
    kernels: Vec<Kernel>,
    source: String,
}

/// A program's code object for one target.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// An ELF file.
    pub code_object: Vec<u8>,
    /// For each of the program's kernels for that target, in order.
    pub resources: Vec<Resources>,
}

/// What the compiler says that a kernel takes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Resources {
    /// The kernel's symbol.
    pub symbol: String,
    /// Accumulation registers included.
    pub vgprs: u32,
    /// Scalar registers.
    pub sgprs: u32,
    /// For a workgroup.
    pub lds_bytes: u32,
    /// Vector and scalar registers that were spilled.
    pub spills: u32,
    /// For a lane.
    pub scratch_bytes: u32,
    /// The occupancy.
    pub waves_per_simd: u32,
}

impl Program {
    /// Generates the source. Characters of `name` that C++ does not allow become underscores.
    pub fn new(name: &str, kernels: Vec<Kernel>) -> Self {
        Self::with_timer(name, kernels, None)
    }

    /// Like [`Self::new`], and with `-DWAVELIFT_MAIN` the file is a program that times each kernel
    /// on `problem`.
    pub fn with_timer(name: &str, kernels: Vec<Kernel>, problem: Option<&Problem>) -> Self {
        let mut program = Self {
            name: identifier(name),
            kernels,
            source: String::new(),
        };
        program.source = hip::source(&program, problem);
        program
    }

    pub(crate) fn of_source(source: String, records: &[Record]) -> Result<Self> {
        let kernels = records.iter().map(|record| {
            let context = Context {
                signature: &record.signature,
                target: record.target,
                problem: None,
            };
            let kernel = Kernel::new(context, &record.choices())
                .map_err(|refusal| damaged(&refusal[0].cause))?;
            Ok(Kernel::of_valid(context, kernel.algorithm().clone()))
        });
        Ok(Self {
            name: identifier(&records[0].program),
            kernels: kernels.collect::<Result<_>>()?,
            source,
        })
    }

    /// A C++ identifier.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The namespace of the launcher.
    pub fn namespace(&self) -> String {
        format!("{}_kernel", self.name)
    }

    /// In the order of the launcher's table.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// The HIP file.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The name and the target, and a number for all but the target's first kernel.
    pub(crate) fn symbol(&self, index: usize) -> String {
        let target = self.kernels[index].target();
        match self.kernels[..index]
            .iter()
            .filter(|earlier| earlier.target() == target)
            .count()
        {
            0 => format!("{}_{target}", self.name),
            earlier => format!("{}_{target}_{}", self.name, earlier + 1),
        }
    }

    pub(crate) fn indices(&self, target: Target) -> impl Iterator<Item = usize> {
        (0..self.kernels.len()).filter(move |&index| self.kernels[index].target() == target)
    }

    /// Compiles the kernels for `target`. That reads no header and links no library.
    pub fn compile(&self, toolchain: &Toolchain, target: Target) -> Result<Compiled> {
        let folder = tempfile::tempdir().map_err(Error::at(&env::temp_dir()))?;
        let (source, object) = (
            format!("{}.hip", self.name),
            folder.path().join("kernel.hsaco"),
        );
        fs::write(folder.path().join(&source), &self.source).map_err(Error::at(folder.path()))?;
        let mut clang = bare_clang(toolchain, target, folder.path());
        clang.args([
            "-O3",
            "--cuda-device-only",
            "--no-gpu-bundle-output",
            "-DWAVELIFT_DEVICE_ONLY",
        ]);
        output_of(clang.arg(source).arg("-o").arg(&object))?;
        let code_object = fs::read(&object).map_err(Error::at(&object))?;

        let metadata = CodeObject::parse(&code_object).and_then(|code| code.metadata());
        let metadata = metadata.map_err(|cause| damaged(&cause.to_string()))?;
        let resources = self.indices(target).map(|index| {
            let symbol = self.symbol(index);
            let kernel = metadata.kernels.iter().find(|kernel| kernel.name == symbol);
            let kernel =
                kernel.ok_or_else(|| damaged(&format!("the source has no kernel {symbol}")))?;
            let footprint = Footprint {
                target,
                wave_size: target.facts().wave_size,
                vgprs: kernel.vgprs,
                sgprs: kernel.sgprs,
                lds_bytes: kernel.lds_bytes,
                workgroup_size: self.kernels[index].algorithm().block,
            };
            Ok(Resources {
                symbol,
                vgprs: kernel.vgprs,
                sgprs: kernel.sgprs,
                lds_bytes: kernel.lds_bytes,
                spills: kernel.spilled_vgprs + kernel.spilled_sgprs,
                scratch_bytes: kernel.scratch_bytes,
                waves_per_simd: footprint.waves_per_simd(),
            })
        });
        Ok(Compiled {
            resources: resources.collect::<Result<_>>()?,
            code_object,
        })
    }
}

/// Clang for HIP, without the headers and libraries that take most of its time.
pub(crate) fn bare_clang(toolchain: &Toolchain, target: Target, folder: &Path) -> Command {
    let mut clang = toolchain.clang();
    // Without a compilation unit id, the same source gives the same bytes in any folder.
    clang.args([
        "-x",
        "hip",
        "-std=c++17",
        "-nogpuinc",
        "-nogpulib",
        "-fuse-cuid=none",
    ]);
    clang
        .arg(format!("--offload-arch={target}"))
        .current_dir(folder);
    clang
}

fn identifier(name: &str) -> String {
    let words = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("_");
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        name.insert(0, 'k');
    }
    name.truncate(100);
    name
}

impl std::fmt::Display for Resources {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{} VGPRs, {} bytes of LDS, occupancy {}, ",
            self.vgprs, self.lds_bytes, self.waves_per_simd
        )?;
        match (self.spills, self.scratch_bytes) {
            (0, 0) => f.write_str("no spills"),
            (spills, bytes) => write!(f, "{spills} spills, {bytes} bytes of scratch"),
        }
    }
}

/// What a built kernel says about itself, as JSON in a device variable.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub version: u32,
    pub program: String,
    pub target: Target,
    pub signature: Signature,
    pub algorithm: Algorithm,
}

fn damaged(cause: &str) -> Error {
    Error::input(
        format!("the built kernel is damaged: {cause}"),
        "build it again from its spec",
    )
}

impl Record {
    pub const VERSION: u32 = 1;
    pub const SYMBOL_PREFIX: &str = "wavelift_record_";
    /// The ends of the raw string that holds it in the source.
    pub const QUOTES: [&str; 2] = ["R\"record(", ")record\""];

    pub fn choices(&self) -> Choices {
        self.algorithm.clone().into()
    }

    fn parse(json: &str) -> Result<Self> {
        let value: serde_json::Value =
            serde_json::from_str(json).map_err(|cause| damaged(&cause.to_string()))?;
        if value["version"] != Self::VERSION {
            let cause = format!(
                "its record has version {}, and this Wavelift reads version {}",
                value["version"],
                Self::VERSION
            );
            return Err(Error::input(cause, "upgrade Wavelift"));
        }
        serde_json::from_value(value).map_err(|cause| damaged(&cause.to_string()))
    }

    pub fn in_source(text: &str) -> Result<Vec<Self>> {
        let [open, close] = Self::QUOTES;
        let records = text.split(open).skip(1);
        records
            .map(|rest| Self::parse(rest.split(close).next().unwrap_or(rest)))
            .collect()
    }

    /// None if `bytes` are neither an ELF file nor a bundle.
    pub fn in_binary(bytes: &[u8]) -> Result<Option<Vec<Self>>> {
        let unreadable = |cause: wavelift_codeobj::Error| damaged(&cause.to_string());
        let bundles = match find_bundles(bytes) {
            Err(wavelift_codeobj::Error::UnknownFormat) => return Ok(None),
            bundles => bundles.map_err(unreadable)?,
        };
        let mut records = Vec::new();
        for bundle in bundles {
            let bundle = bundle.map_err(unreadable)?;
            for entry in bundle.entries() {
                let code = CodeObject::parse(bundle.code(entry)).map_err(unreadable)?;
                let mut symbols: Vec<_> = code
                    .symbols()
                    .filter(|symbol| symbol.name.starts_with(Self::SYMBOL_PREFIX))
                    .collect();
                symbols.sort_by_key(|symbol| symbol.address);
                for symbol in symbols {
                    let json = code
                        .bytes_at(symbol.address, symbol.len)
                        .unwrap_or_default();
                    records.push(Self::parse(
                        String::from_utf8_lossy(json).trim_end_matches('\0'),
                    )?);
                }
            }
        }
        Ok(Some(records))
    }
}
