//! The LDS accesses and shuffles of a kernel, lane by lane: sampled from a run, or read from code.

use wavelift_isa::lanes::swizzle_source;
use wavelift_isa::{Body, LdsAccess};
use wavelift_profile::{LdsRequest, lanes_of, permute_lane};

use crate::InstructionClass as Class;
use crate::code::{KnownAddress, known_addresses};
use crate::model::cross_lane::Sources;
use crate::subject::Subject;

/// Both lists are in the order of the instructions.
#[derive(Default)]
pub(crate) struct LaneUses {
    pub lds: Vec<LdsUse>,
    pub shuffles: Vec<ShuffleUse>,
    /// The `blockDim.x` that was assumed for a kernel that reads `threadIdx.y`.
    pub assumed_width: Option<usize>,
}

pub(crate) struct LdsUse {
    pub op: usize,
    pub request: LdsRequest,
    pub count: f64,
    /// Its conflict, if it has one, comes only from the assumed shape of the workgroup.
    pub is_doubtful: bool,
}

/// A `ds_swizzle`, `ds_permute` or `ds_bpermute`.
pub(crate) struct ShuffleUse {
    pub op: usize,
    /// The lane that each lane names: its source, or for `ds_permute` its destination.
    pub others: Sources,
    pub count: f64,
}

fn operands<'a>(subject: &'a Subject, op: usize) -> Option<&'a LdsAccess> {
    match &subject.code.ops[op].instruction.body {
        Body::Lds(access) => Some(access),
        _ => None,
    }
}

fn lane_map(subject: &Subject, lanes: u64, mut other: impl FnMut(u32) -> u8) -> Sources {
    (0..subject.wave_lanes())
        .map(|lane| (lanes >> lane & 1 == 1).then(|| other(lane) % subject.wave_lanes() as u8))
        .collect()
}

fn swizzle_map(subject: &Subject, op: usize, lanes: u64) -> Option<Sources> {
    let access = operands(subject, op).filter(|access| access.data[0].is_none())?;
    let source = |lane| swizzle_source(access.offset.into(), lane) as u8;
    Some(lane_map(subject, lanes, source))
}

impl LaneUses {
    pub fn of(subject: &Subject) -> Self {
        match subject.run {
            Some(_) => Self::sampled(subject),
            None => Self::fixed(subject),
        }
    }

    fn sampled(subject: &Subject) -> Self {
        let mut uses = Self::default();
        for (op, memory) in subject.accesses() {
            let samples = memory.lds.samples.iter().filter(|sample| sample.lanes != 0);
            uses.lds.extend(samples.map(|sample| LdsUse {
                op,
                request: sample.request(),
                count: sample.count as f64,
                is_doubtful: false,
            }));
        }
        for (op, _) in subject.ops_of(Class::LdsShuffle) {
            for sample in subject.site(op).iter().flat_map(|site| &site.shuffles) {
                let mut named = sample.others.iter().copied();
                let permuted = || lane_map(subject, sample.lanes, |_| named.next().unwrap_or(0));
                uses.shuffles.push(ShuffleUse {
                    op,
                    others: swizzle_map(subject, op, sample.lanes).unwrap_or_else(permuted),
                    count: sample.count as f64,
                });
            }
        }
        uses
    }

    fn fixed(subject: &Subject) -> Self {
        let mut uses = Self::default();
        if !subject.ops().any(|(op, _)| operands(subject, op).is_some()) {
            return uses;
        }
        let (code, descriptor) = (&subject.code, &subject.descriptor);
        let threads = subject.footprint.workgroup_size;
        let at_width = |width| known_addresses(code, subject.target, descriptor, width, threads);
        let (known, narrow) = if descriptor.workitem_dimensions == 1 {
            (at_width(64), None)
        } else {
            // The shape is not in the code. Take the widest whose addresses stay inside the LDS.
            let fits = |known: &KnownAddress| {
                let mut requests = requests(subject, known);
                requests.all(|request| {
                    lanes_of(request.lanes).all(|l| request.addresses[l] < descriptor.lds_bytes)
                })
            };
            let mut shapes = [32, 16].into_iter().map(|width| (width, at_width(width)));
            let fitting =
                shapes.find(|(_, known)| descriptor.lds_bytes == 0 || known.iter().all(fits));
            let (width, known) = fitting.unwrap_or_else(|| (8, at_width(8)));
            uses.assumed_width = Some(width);
            (known, Some(at_width(8)))
        };
        for address in &known {
            let (op, count) = (address.op, subject.executions(address.op));
            let other_shape = match &narrow {
                Some(narrow) => (narrow.binary_search_by_key(&op, |other| other.op).ok())
                    .map(|index| &narrow[index]),
                None => Some(address),
            };
            let is_doubtful = !other_shape.is_some_and(|other| {
                other == address
                    || requests(subject, other)
                        .any(|request| request.cost(subject.target).conflict_cycles() > 0)
            });
            uses.lds
                .extend(requests(subject, address).map(|request| LdsUse {
                    op,
                    request,
                    count,
                    is_doubtful,
                }));
            if code.ops[op].name().contains("permute")
                && let Some(access) = operands(subject, op)
                && address.is_exact
                && other_shape == Some(address)
            {
                let others = lane_map(subject, address.lanes, |lane| {
                    let byte = address.values[lane as usize].wrapping_add(access.offset.into());
                    permute_lane(subject.target, subject.wave_lanes(), lane, byte)
                });
                uses.shuffles.push(ShuffleUse { op, others, count });
            }
        }
        uses.shuffles
            .extend(subject.ops_of(Class::LdsShuffle).filter_map(|(op, _)| {
                let (others, count) = (swizzle_map(subject, op, u64::MAX)?, subject.executions(op));
                Some(ShuffleUse { op, others, count })
            }));
        uses.shuffles.sort_by_key(|shuffle| shuffle.op);
        uses
    }
}

/// The one or two accesses of a plain LDS load or store.
fn requests(subject: &Subject, known: &KnownAddress) -> impl Iterator<Item = LdsRequest> {
    let transfer = subject.code.ops[known.op].traits.transfer;
    let offset = operands(subject, known.op).map_or(0, |access| u32::from(access.offset));
    transfer.into_iter().flat_map(move |transfer| {
        let offsets = match transfer.pair_stride {
            Some(stride) => [offset & 255, offset >> 8].map(|n| Some(n * stride * transfer.bytes)),
            None => [Some(offset), None],
        };
        offsets.into_iter().flatten().map(move |offset| {
            let mut addresses = known.values.map(|value| value.wrapping_add(offset));
            // An unknown base was taken for 0, which may have left some addresses negative.
            let lowest = lanes_of(known.lanes)
                .map(|lane| addresses[lane] as i32)
                .min();
            let lift = lowest.unwrap_or(0).min(0) as u32 & !255;
            addresses = addresses.map(|address| address.wrapping_sub(lift));
            LdsRequest {
                bytes: transfer.bytes,
                is_write: transfer.is_write,
                lanes: known.lanes,
                addresses,
            }
        })
    })
}
