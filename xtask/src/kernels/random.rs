//! Random signatures and algorithms, for the corners that no real instance reaches.

use fastrand::Rng;
use wavelift_arch::Target;
use wavelift_builder::{
    DataType, Fused, Kernel, LdsLayout, Operation, Pipeline, Scheduler, Signature, Spec,
    Specialization, TransferChoices, Unit,
};

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

/// Half of the time, the builder's own choice.
fn maybe<T: Copy>(rng: &mut Rng, items: &[T]) -> Option<T> {
    rng.bool().then(|| pick(rng, items))
}

/// One of Composable Kernel's triples, or for a GEMM any transposition.
pub fn pick_layouts(signature: &mut Signature, rng: &mut Rng) {
    if signature.operation == Operation::Gemm {
        let choices = [["MK", "KM"], ["NK", "KN"], ["MN", "NM"]];
        signature.layouts = choices.map(|choices| pick(rng, &choices).to_owned());
        return;
    }
    let triples = [
        ["GN*C", "GK*C", "GN*K"],
        ["N*GC", "GK*C", "N*GK"],
        ["NGC*", "GK*C", "NGK*"],
        ["NGC*", "GKC*", "NGK*"],
        ["N*GC", "K*GC", "N*GK"],
    ];
    let triple = pick(rng, &triples);
    let spatial = |tensor: usize| &["DHW", "ZYX", "DHW"][tensor][3 - signature.dimensions..];
    signature.layouts = [0, 1, 2].map(|tensor| triple[tensor].replace('*', spatial(tensor)));
}

fn signature(rng: &mut Rng) -> Signature {
    let data_type = pick(rng, DataType::ALL);
    let mut signature = Signature::new(pick(rng, Operation::ALL), rng.usize(1..=3), data_type);
    pick_layouts(&mut signature, rng);
    signature.types[1] = maybe(rng, &[DataType::Fp8, DataType::Bf8])
        .filter(|_| data_type.bytes() == 1)
        .unwrap_or(data_type);
    signature.result = maybe(rng, DataType::ALL).unwrap_or(signature.result);
    signature.fused = pick(rng, Fused::ALL);
    if rng.bool() {
        let result = match signature.operation {
            Operation::Gemm | Operation::Forward => 2,
            Operation::BackwardData => 0,
            Operation::BackwardWeight => 1,
        };
        signature.extra_layout = signature.layouts[result].clone();
    }
    signature
}

fn transfer(rng: &mut Rng, choices: &mut TransferChoices) {
    const ORDERS: [[u32; 3]; 6] = [
        [0, 1, 2],
        [0, 2, 1],
        [1, 0, 2],
        [1, 2, 0],
        [2, 0, 1],
        [2, 1, 0],
    ];
    choices.k1 = maybe(rng, &[1, 2, 4, 6, 8, 12, 16]);
    choices.cluster = maybe(
        rng,
        &[[1, 16, 2], [2, 16, 1], [4, 8, 2], [3, 16, 1], [2, 32, 1]],
    );
    choices.cluster_order = maybe(rng, &ORDERS);
    choices.access_order = maybe(rng, &ORDERS);
    choices.vector_dim = maybe(rng, &[1, 2]);
    choices.global_width = maybe(rng, &[1, 2, 4, 6, 8]);
    choices.lds_width = maybe(rng, &[1, 2, 4, 6]);
    choices.lds_padding = maybe(rng, &[1, 3]);
    choices.lds_layout = maybe(rng, LdsLayout::ALL);
}

pub fn kernels(seed: u64, count: usize) -> Vec<Kernel> {
    let rng = &mut Rng::with_seed(seed);
    let mut kernels = Vec::new();
    while kernels.len() < count {
        let (mut spec, target) = (Spec::new("random", signature(rng)), pick(rng, &Target::ALL));
        // One change at a time, kept if it is valid, reaches further than drawing everything at once.
        let Ok(mut kernel) = spec.kernel(target) else {
            continue;
        };
        for round in 0..16 {
            let kept = spec.choices.clone();
            let choices = &mut spec.choices;
            match round {
                0 => choices.unit = rng.choice([None, None, None, Some(Unit::Vector)]).flatten(),
                1 | 2 => {
                    choices.tile = Some([
                        pick(rng, &[16, 32, 48, 64, 96]),
                        pick(rng, &[16, 32, 64, 96]),
                        pick(rng, &[16, 24, 32, 48, 64]),
                    ])
                }
                3 => choices.block = maybe(rng, &[32, 64, 128, 192, 512]),
                4 => choices.instruction = maybe(rng, &[[16, 16]]),
                5 => {
                    (choices.pipeline, choices.prefetch) =
                        (Some(pick(rng, Pipeline::ALL)), maybe(rng, &[3]))
                }
                6 => choices.scheduler = maybe(rng, Scheduler::ALL),
                7 => choices.specialization = maybe(rng, Specialization::ALL),
                8 => choices.output.shuffle = Some([rng.u32(1..=3), rng.u32(1..=3)]),
                9 => {
                    (choices.output.cluster, choices.output.width) = (
                        maybe(rng, &[[8, 4], [16, 2], [2, 16]]),
                        maybe(rng, &[1, 2, 4, 6, 16]),
                    )
                }
                10..13 => transfer(rng, &mut choices.a),
                _ => transfer(rng, &mut choices.b),
            }
            match spec.kernel(target) {
                Ok(valid) => kernel = valid,
                Err(_) => spec.choices = kept,
            }
        }
        kernels.push(kernel);
    }
    kernels
}
