//! Turns the counts that a run left into a profile.

use std::{collections::BTreeMap, fmt::Display, fs, io::ErrorKind, path::Path};

use wavelift_arch::Product;
use wavelift_codeobj::demangle;
use wavelift_profile::{
    COUNTS_FILE, COUNTS_VERSION, EXACT_FILE, Identity, KernelCounts, LINE_BYTES, Record, SiteCounts,
};

use crate::code::{Op, Work};
use crate::model::roofline::roofline;
use crate::object::Object;
use crate::ranking::{advise, by_rank};
use crate::subject::{Run, Subject};
use crate::{Counters, Error, KernelProfile, LaunchShape, LineProfile, Profile};

fn unreadable(path: &Path, cause: impl Display) -> Error {
    Error::Counts {
        path: path.to_owned(),
        cause: cause.to_string(),
    }
}

impl Profile {
    /// Makes a run that is given `folder` watch every access of long kernels too.
    pub fn require_exact(folder: &Path) -> std::io::Result<()> {
        fs::write(folder.join(EXACT_FILE), "")
    }

    /// Reads the folder that a run's settings named as `profile`. It has no kernels if none ran.
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let counts: Vec<_> = read_counts(&folder.join(COUNTS_FILE))?
            .into_iter()
            .collect();
        let mut profile = Self::default();
        let is_same =
            |a: &Identity, b: &Identity| (&a.code_object, a.target) == (&b.code_object, b.target);
        for kernels in counts.chunk_by(|(a, _), (b, _)| is_same(a, b)) {
            let first = &kernels[0].0;
            let path = folder.join(
                Path::new(&first.code_object)
                    .file_name()
                    .unwrap_or_default(),
            );
            let bytes = fs::read(&path).map_err(|cause| unreadable(&path, cause))?;
            let object = Object::parse(&bytes, first.target)?;
            for (identity, counts) in kernels {
                let metadata = (object
                    .kernels
                    .iter()
                    .find(|one| one.name == identity.symbol))
                .ok_or_else(|| unreadable(&path, format!("it lacks `{}`", identity.symbol)))?;
                let mut counts = counts.clone();
                let watched_share = counts.extrapolate();
                let run = Run {
                    counts: &counts,
                    product: Product::find(&identity.product).map_err(|e| unreadable(&path, e))?,
                    compute_units: identity.compute_units.max(1),
                };
                let name = demangle(&identity.symbol);
                let subject = Subject::new(&object, metadata, name, &[], Some(run))?;
                profile
                    .kernels
                    .push(kernel(&subject, run, identity, watched_share));
                profile.findings.extend(advise(&subject));
            }
        }
        (profile.kernels).sort_by(|a, b| {
            (b.counters.instructions, &a.name).cmp(&(a.counters.instructions, &b.name))
        });
        profile.findings.sort_by(by_rank);
        Ok(profile)
    }
}

fn read_counts(path: &Path) -> Result<BTreeMap<Identity, KernelCounts>, Error> {
    let text = match fs::read(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Vec::new(),
        read => read.map_err(|cause| unreadable(path, cause))?,
    };
    let mut kernels = BTreeMap::<_, KernelCounts>::new();
    for record in serde_json::Deserializer::from_slice(&text).into_iter::<Record>() {
        let record = record.map_err(|cause| unreadable(path, cause))?;
        if record.version != COUNTS_VERSION {
            let cause = format!("its version is {}, not {COUNTS_VERSION}", record.version);
            return Err(unreadable(path, cause));
        }
        kernels.entry(record.kernel).or_default().add(record.counts);
    }
    Ok(kernels)
}

fn kernel(subject: &Subject, run: Run, identity: &Identity, watched_share: f64) -> KernelProfile {
    let (mut total, mut flops_by_kind) = (Counters::default(), BTreeMap::new());
    let mut lines = BTreeMap::new();
    let has_lines = subject.object.line(subject.entry).is_some();
    let mut latest = None;
    for (index, op) in subject.ops() {
        let Some(site) = subject.site(index) else {
            continue;
        };
        let work = Work::of(&op.instruction);
        let counters = counters(subject, op, site, work);
        if let Some(work) = work {
            *flops_by_kind.entry(work.kind).or_default() += counters.flops;
        }
        total.add(&counters);
        // An instruction that the compiler gave no line belongs with the one before it.
        latest = subject.object.line(op.address).or(latest);
        let place = latest.clone().filter(|_| has_lines);
        let block = subject.code.flow.block_of(index).ops.start;
        let key = (place.clone(), if place.is_some() { 0 } else { block });
        let (file, line) = place.unzip();
        let entry = lines.entry(key).or_insert(LineProfile {
            file,
            line,
            offset: op.address.wrapping_sub(subject.entry) as i64,
            counters: Counters::default(),
        });
        entry.counters.add(&counters);
    }
    let shape = run.main_launch().shape;
    KernelProfile {
        name: subject.name.clone(),
        symbol: identity.symbol.clone(),
        target: subject.target,
        product: identity.product.clone(),
        launches: run.counts.launches(),
        launch: LaunchShape {
            workgroups: shape.workgroups,
            workgroup_size: shape.workgroup_size,
            dynamic_lds_bytes: shape.dynamic_lds_bytes,
        },
        resources: subject.resources.clone(),
        occupancy: subject.occupancy.clone(),
        mix: subject.mix(),
        watched_share,
        counters: total,
        roofline: roofline(
            run.product,
            run.compute_units,
            flops_by_kind,
            total.memory_bytes,
        ),
        lines: lines.into_values().collect(),
    }
}

fn counters(subject: &Subject, op: &Op, site: &SiteCounts, work: Option<Work>) -> Counters {
    let mut counters = Counters {
        instructions: site.waves,
        flops: work.map_or(0, |work| {
            work.for_each_lane * site.active_lanes + work.for_each_wave * site.waves
        }),
        ..Counters::default()
    };
    if op.is_per_lane() {
        counters.active_lanes = site.active_lanes;
        counters.lane_slots = site.waves * u64::from(subject.wave_lanes());
    }
    match site.memory.as_deref() {
        None => counters,
        Some(memory) => Counters {
            lds_bytes: memory.lds.bytes,
            lds_cycles: memory.lds.cycles,
            lds_conflict_cycles: memory.lds.conflict_cycles,
            global_read_bytes: memory.global.read_bytes,
            global_written_bytes: memory.global.written_bytes,
            global_line_bytes: memory.global.lines * LINE_BYTES,
            scratch_traffic_bytes: memory.scratch_bytes,
            l2_misses: memory.global.l2_misses,
            memory_bytes: memory.global.memory_lines * LINE_BYTES,
            ..counters
        },
    }
}

impl Counters {
    fn add(&mut self, other: &Self) {
        macro_rules! add {
            ($($field:ident),*) => {
                *self = Self { $($field: self.$field + other.$field),* }
            };
        }
        add!(
            instructions,
            active_lanes,
            lane_slots,
            flops,
            lds_bytes,
            lds_cycles,
            lds_conflict_cycles,
            global_read_bytes,
            global_written_bytes,
            global_line_bytes,
            scratch_traffic_bytes,
            l2_misses,
            memory_bytes
        );
    }
}
