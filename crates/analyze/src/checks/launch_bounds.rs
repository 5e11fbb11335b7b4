use wavelift_arch::{Footprint, Target};

use super::{Drafts, register_spill};
use crate::model::occupancy::vgpr_budget;
use crate::subject::{Subject, threads};

check! {
    "launch-bounds-cause-spill", Warning,
    "Without __launch_bounds__, HIP builds a kernel for 1024 threads. All their waves must fit one compute \
unit, which caps each at 128 vector registers on CDNA. A smaller bound lifts the cap: 256 registers for 512 \
threads, and 512 for 256. A launch with more threads than the bound is refused."
}

/// With the largest workgroup that the compiler allowed for.
pub(super) fn as_built(subject: &Subject) -> Footprint {
    Footprint {
        workgroup_size: subject
            .resources
            .max_workgroup_size
            .clamp(1, Target::MAX_WORKGROUP_SIZE),
        ..subject.footprint
    }
}

/// The bound that gives a spilling kernel more registers, and how many. It is the size of the
/// kernel's launches if there were any, and otherwise the largest with room for all spills.
pub(super) fn looser(subject: &Subject) -> Option<(u32, u32)> {
    let (resources, built) = (&subject.resources, as_built(subject));
    if resources.spilled_vgprs == 0 || resources.vgprs.saturating_add(8) <= vgpr_budget(&built) {
        return None;
    }
    let with_budget = |workgroup_size| {
        (
            workgroup_size,
            vgpr_budget(&Footprint {
                workgroup_size,
                ..built
            }),
        )
    };
    let launched = subject.run.iter().flat_map(|run| &run.counts.shapes);
    let largest = launched
        .map(|launch| threads(&launch.shape).clamp(1, Target::MAX_WORKGROUP_SIZE))
        .max();
    let is_looser = |&(_, budget): &(u32, u32)| budget > vgpr_budget(&built);
    largest.map(with_budget).filter(is_looser).or_else(|| {
        let mut bounds = [512, 256].into_iter().map(with_budget).filter(is_looser);
        let most = bounds.clone().map(|(_, budget)| budget).max()?;
        bounds.find(|&(_, budget)| budget >= needed(subject).min(most))
    })
}

fn needed(subject: &Subject) -> u32 {
    let resources = &subject.resources;
    let spilled = resources.spilled_vgprs.min(resources.scratch_bytes / 4);
    resources.vgprs.saturating_add(spilled)
}

pub(super) fn check(subject: &Subject, drafts: &mut Drafts) {
    let Some((threads, budget)) = looser(subject) else {
        return;
    };
    let (built, needed) = (as_built(subject), needed(subject));
    let cause = format!(
        "being built for {} threads caps it at {} VGPRs, and it needs about {needed}",
        built.workgroup_size,
        vgpr_budget(&built)
    );
    let outcome = if budget >= needed { "ends" } else { "shrinks" };
    let remedy = format!(
        "declare it `__launch_bounds__({threads})` and launch at most {threads} threads: \
         that allows {budget} VGPRs, which {outcome} the spill"
    );
    drafts.kernel(
        register_spill::weight(subject) + 1.0,
        CODE.finding(cause, remedy),
    );
}
