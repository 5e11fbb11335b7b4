//! A signature and an algorithm that meet every rule on one target.

use wavelift_arch::Target;
use wavelift_diagnostic::Finding;

use crate::{
    Algorithm, Availability, Choices, DataType, Signature, Specialization, Window, codes,
    defaults::Context, effects, geometry::Geometry, instruction::Instruction, nearest, rules,
};

/// A kernel that can be built. [`crate::Spec::kernel`] makes one.
#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    signature: Signature,
    target: Target,
    algorithm: Algorithm,
    pub(crate) notes: Vec<Finding>,
    pub(crate) geometry: Geometry,
    pub(crate) instruction: Instruction,
}

/// Why there is no kernel. It holds at least one finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal(pub(crate) Vec<Finding>);

impl Refusal {
    /// Whether the target lacks the hardware, as opposed to the spec breaking a rule.
    pub fn is_unavailable(&self) -> bool {
        self.iter()
            .all(|finding| finding.code == codes::UNAVAILABLE.name)
    }
}

impl std::ops::Deref for Refusal {
    type Target = [Finding];

    fn deref(&self) -> &[Finding] {
        &self.0
    }
}

impl Kernel {
    pub(crate) fn new(context: Context, choices: &Choices) -> Result<Self, Refusal> {
        admit(context, choices)?;
        match rules::apply(context, choices) {
            (Some(algorithm), broken) if broken.is_empty() => {
                suit_problem(context, algorithm.specialization)?;
                let mut kernel = Self::of_valid(context, algorithm);
                kernel.notes = effects::notes(&kernel, choices);
                Ok(kernel)
            }
            (algorithm, broken) => {
                let explain = |each| nearest::finding(context, choices, algorithm.as_ref(), each);
                Err(Refusal(broken.iter().map(explain).collect()))
            }
        }
    }

    pub(crate) fn of_valid(context: Context, algorithm: Algorithm) -> Self {
        let [m, n] = algorithm.instruction;
        let mut instructions = context.instructions(Some(algorithm.unit)).into_iter();
        let instruction = instructions.find(|each| each.shape == [m, n, algorithm.instruction_k]);
        Self {
            signature: context.signature.clone(),
            target: context.target,
            geometry: Geometry::new(context, &algorithm),
            instruction: instruction.expect("a valid algorithm's instruction exists"),
            algorithm,
            notes: Vec::new(),
        }
    }

    /// What it computes.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// Where it runs.
    pub fn target(&self) -> Target {
        self.target
    }

    /// How it computes, with every parameter filled in.
    pub fn algorithm(&self) -> &Algorithm {
        &self.algorithm
    }

    /// One note for each chosen parameter that has no effect.
    pub fn notes(&self) -> &[Finding] {
        &self.notes
    }

    /// The LDS that a workgroup takes.
    pub fn lds_bytes(&self) -> u32 {
        self.geometry.lds_bytes
    }
}

fn suit_problem(context: Context, specialization: Specialization) -> Result<(), Refusal> {
    let Some(problem) = context.problem else {
        return Ok(());
    };
    let suits = |window: &Window| match specialization {
        Specialization::Default | Specialization::OddC => true,
        Specialization::Filter1x1Pad0 => (window.filter, window.padding) == (1, [0, 0]),
        Specialization::Filter1x1Stride1Pad0 => {
            (window.filter, window.padding, window.stride) == (1, [0, 0], 1)
        }
        Specialization::Filter3x3 => (window.filter, problem.channels) == (3, 1),
    };
    if problem.windows.iter().all(suits) {
        return Ok(());
    }
    Err(Refusal(vec![codes::SPECIALIZATION.finding(
        format!("specialization = {specialization} does not take the problem {problem}"),
        "the nearest valid choice is specialization = \"default\"",
    )]))
}

/// Whether the signature is valid, and the target has the hardware for it.
pub(crate) fn admit(context: Context, choices: &Choices) -> Result<(), Refusal> {
    let (signature, target) = (context.signature, context.target);
    let findings = signature.findings();
    if !findings.is_empty() {
        return Err(Refusal(findings));
    }
    let unavailable = |cause: String, remedy: String| {
        Err(Refusal(vec![codes::UNAVAILABLE.finding(cause, remedy)]))
    };
    let results = Some(signature.result).filter(|result| result.is_float8());
    for data_type in signature.types.into_iter().chain(results) {
        let support = data_type.support(target);
        if support.availability == Availability::Unavailable {
            let has_it = |other: &Target| {
                data_type.support(*other).availability != Availability::Unavailable
            };
            let others: Vec<_> = Target::ALL
                .into_iter()
                .filter(has_it)
                .map(Target::name)
                .collect();
            let nearest = if data_type.is_float8() {
                DataType::F16
            } else {
                DataType::F32
            };
            return unavailable(
                format!("{data_type} is unavailable on {target}: {}", support.detail),
                format!("use {nearest}, or one of {}", others.join(", ")),
            );
        }
    }
    match choices.unit {
        Some(unit) if context.instructions(Some(unit)).is_empty() => unavailable(
            format!(
                "{target} has no {unit} instruction for {}",
                signature.types[0]
            ),
            format!(
                "use unit = \"{}\", or leave the algorithm to the builder",
                context.instructions(None)[0].unit
            ),
        ),
        _ => Ok(()),
    }
}
