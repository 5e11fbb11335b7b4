//! What the user asks for.

mod toml;

use std::{collections::BTreeMap, fs::File, io::Read, path::Path};

use wavelift_arch::Target;
use wavelift_diagnostic::Finding;

use crate::{
    Choices, Error, Instance, Kernel, Problem, Program, Refusal, Result, Signature, Specialization,
    Window, defaults::Context, program::Record,
};

/// Built files included.
const MAX_FILE_BYTES: u64 = 256 << 20;
const MAX_SPEC_BYTES: usize = 1 << 20;

/// A signature, with any choices of algorithm and a problem to suit.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Spec {
    /// Names the files and the namespace.
    pub name: String,
    /// What to compute.
    pub signature: Signature,
    /// How, on targets that have no choices of their own.
    pub choices: Choices,
    /// How, on particular targets.
    pub target_choices: BTreeMap<Target, Choices>,
    /// The sizes to tune for and to check.
    pub problem: Option<Problem>,
    instance: Option<Instance>,
    built_for: Vec<Target>,
    program: Option<Program>,
}

impl Spec {
    /// Leaves the whole algorithm to the builder.
    pub fn new(name: &str, signature: Signature) -> Self {
        Self {
            name: name.to_owned(),
            signature,
            choices: Choices::default(),
            target_choices: BTreeMap::new(),
            problem: None,
            instance: None,
            built_for: Vec::new(),
            program: None,
        }
    }

    /// Reads TOML or an instance string. `name` is used unless the text has its own.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        if text.len() > MAX_SPEC_BYTES {
            return Err(Error::input(
                "a spec has at most 1 MiB",
                "give one kernel's spec",
            ));
        }
        let mut lines = text
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with('#'));
        match lines.next() {
            Some(first) if first.contains('<') && !first.contains(['=', '[']) => {
                match lines.count() {
                    0 => Ok(Self {
                        name: name.to_owned(),
                        ..first.parse::<Instance>()?.into()
                    }),
                    more => Err(Error::input(
                        format!("it has {} lines, and an instance string has one", more + 1),
                        "give one instance string",
                    )),
                }
            }
            _ => toml::parse(name, text),
        }
    }

    /// Reads a spec's file, or what was built from one: HIP source, a code object or a program.
    pub fn load(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        let file = File::open(path).map_err(Error::at(path))?;
        file.take(MAX_FILE_BYTES + 1)
            .read_to_end(&mut bytes)
            .map_err(Error::at(path))?;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        Self::from_bytes(&stem, &bytes).map_err(|error| error.in_file(path))
    }

    fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self> {
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(Error::input(
                "it is over 256 MiB",
                "give the kernel's own code object",
            ));
        }
        if let Some(records) = Record::in_binary(bytes)? {
            return Self::of_records(&records);
        }
        let text = wavelift_text::decode(bytes);
        let records = Record::in_source(&text)?;
        if records.is_empty() {
            return Self::parse(name, &text);
        }
        Ok(Self {
            program: Some(Program::of_source(text, &records)?),
            ..Self::of_records(&records)?
        })
    }

    /// Of each target's first kernel.
    fn of_records(records: &[Record]) -> Result<Self> {
        let Some(first) = records.first() else {
            return Err(Error::input(
                "it holds no kernel that the builder made",
                "give a file from `wavelift kernel build`; `wavelift inspect` reads other kernels",
            ));
        };
        let mut spec = Self::new(&first.program, first.signature.clone());
        spec.choices = first.choices();
        for record in records
            .iter()
            .rev()
            .filter(|record| record.signature == first.signature)
        {
            spec.target_choices.insert(record.target, record.choices());
        }
        spec.built_for = spec.target_choices.keys().copied().collect();
        Ok(spec)
    }

    /// Sets the problem from the keys of the `[problem]` table, such as `m = 64, n = 64, k = 256`.
    pub fn set_problem(&mut self, keys: &str) -> Result<()> {
        self.problem = Some(toml::parse_problem(keys, &self.signature)?);
        Ok(())
    }

    /// A large GEMM, or a middle layer of a network that suits the specialization.
    pub fn typical_problem(&self) -> Problem {
        let (rank, choices) = (
            self.signature.dimensions.min(3),
            self.target_choices.values().chain([&self.choices]),
        );
        let has = |wanted| {
            choices
                .clone()
                .any(|choices| choices.specialization == Some(wanted))
        };
        let is_unit =
            has(Specialization::Filter1x1Pad0) || has(Specialization::Filter1x1Stride1Pad0);
        let (filter, padding) = if is_unit { (1, [0, 0]) } else { (3, [1, 1]) };
        let window = Window {
            image: [0, 1024, 28, 14][rank],
            filter,
            stride: 1,
            dilation: 1,
            padding,
        };
        match rank {
            0 => Problem::gemm(4096, 4096, 4096),
            _ if has(Specialization::Filter3x3) => Problem {
                groups: 256,
                windows: vec![window; rank],
                ..Problem::gemm(32, 1, 1)
            },
            _ => Problem {
                windows: vec![window; rank],
                ..Problem::gemm(32, 256, 256)
            },
        }
    }

    /// The instance string that it was read from.
    pub fn instance(&self) -> Option<&Instance> {
        self.instance.as_ref()
    }

    /// The targets of the built file that it was read from.
    pub fn built_for(&self) -> &[Target] {
        &self.built_for
    }

    /// The HIP source that it was read from, with any edits.
    pub fn program(&self) -> Option<&Program> {
        self.program.as_ref()
    }

    pub(crate) fn context(&self, target: Target) -> Context<'_> {
        Context {
            signature: &self.signature,
            target,
            problem: self.problem.as_ref(),
        }
    }

    pub(crate) fn choices_for(&self, target: Target) -> &Choices {
        self.target_choices.get(&target).unwrap_or(&self.choices)
    }

    /// Completes the algorithm for `target` and validates it. Nothing is compiled.
    pub fn kernel(&self, target: Target) -> std::result::Result<Kernel, Refusal> {
        let findings = self
            .instance
            .iter()
            .flat_map(|instance| instance.meaning.findings(target));
        let (mut errors, notes): (Vec<_>, Vec<_>) = findings.partition(Finding::is_error);
        match Kernel::new(self.context(target), self.choices_for(target)) {
            Ok(mut kernel) if errors.is_empty() => {
                if self.instance.is_some() && !target.is_cdna() {
                    // A string that is wrong for the hardware it names is wrong everywhere.
                    Kernel::new(self.context(Target::Gfx950), &self.choices)?;
                }
                // A built file states every parameter, but nobody chose them.
                if !self.built_for.is_empty() {
                    kernel.notes.clear();
                }
                kernel.notes.extend(notes);
                return Ok(kernel);
            }
            Ok(_) => {}
            Err(Refusal(broken)) => errors.extend(broken),
        }
        Err(Refusal(errors))
    }

    /// The spec in TOML, with the whole algorithm of each of `kernels` under its target.
    pub fn to_toml(&self, kernels: &[Kernel]) -> String {
        toml::print(self, kernels)
    }
}

impl From<Instance> for Spec {
    fn from(instance: Instance) -> Self {
        let signature = instance.meaning.signature.clone();
        let name = format!("conv{}d-{}", signature.dimensions, signature.types[0]);
        let choices = instance.meaning.choices.clone();
        // Where there is no MFMA, only what the string says about the problem carries over.
        let untuned = Choices {
            specialization: choices.specialization,
            ..Choices::default()
        };
        let without_mfma = Target::ALL.into_iter().filter(|target| !target.is_cdna());
        Self {
            choices,
            target_choices: without_mfma
                .map(|target| (target, untuned.clone()))
                .collect(),
            instance: Some(instance),
            ..Self::new(&name, signature)
        }
    }
}
