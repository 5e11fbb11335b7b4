use super::{Drafts, SCRATCH_CYCLES, VECTOR_CYCLES, launch_bounds};
use crate::InstructionClass as Class;
use crate::model::occupancy::vgpr_budget;
use crate::subject::Subject;

check! {
    "register-spill", Warning,
    "The kernel keeps values outside its registers. Vector registers spill to scratch memory, which is as slow \
as global memory; so are local arrays that are indexed by a variable, and the stack of a call. Scalar \
registers spill to lanes of a vector register, which costs far less."
}

/// What the kernel's scratch instructions cost.
pub(super) fn weight(subject: &Subject) -> f64 {
    let scratch = subject.ops_of(Class::Scratch);
    scratch
        .map(|(op, _)| subject.executions(op) * SCRATCH_CYCLES)
        .sum()
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let resources = &subject.resources;
    let amounts = [
        (resources.spilled_vgprs, "VGPRs are spilled"),
        (resources.spilled_sgprs, "SGPRs are spilled"),
        (
            resources.scratch_bytes,
            "bytes of scratch memory are used by each lane",
        ),
    ];
    let used = amounts.iter().filter(|(amount, _)| *amount > 0);
    let mut causes: Vec<_> = used
        .map(|(amount, what)| format!("{amount} {what}"))
        .collect();
    causes.extend(
        resources
            .uses_dynamic_stack
            .then(|| "the stack's depth is unknown".into()),
    );
    if causes.is_empty() {
        return;
    }
    let budget = vgpr_budget(&launch_bounds::as_built(subject));
    let remedy = if let Some((threads, _)) = launch_bounds::looser(subject) {
        format!("declare it `__launch_bounds__({threads})`")
    } else if resources.spilled_vgprs > 0 && resources.vgprs.saturating_add(8) <= budget {
        format!(
            "lower the second argument of `__launch_bounds__`, or `amdgpu_waves_per_eu`: \
             its workgroup could have {budget} VGPRs"
        )
    } else if resources.spilled_vgprs > 0 {
        "keep fewer values alive: unroll less, or give each thread a smaller tile".into()
    } else if resources.uses_dynamic_stack {
        "remove recursion, `alloca` and calls through pointers".into()
    } else if resources.scratch_bytes > 0 {
        "index local arrays only with constants (`#pragma unroll`), inline what takes their \
         address, or move them to `__shared__`"
            .into()
    } else {
        "pass fewer arguments, or unroll less".into()
    };
    let weight = weight(subject) + f64::from(resources.spilled_sgprs) * VECTOR_CYCLES;
    drafts.kernel(weight, CODE.finding(causes.join("; "), remedy));
}
