//! What the machine code says, before any of it runs.

mod listing;
pub(crate) mod operands;
mod plan;
mod sites;

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;
use wavelift_arch::{Generation, Target, WaveSize};
use wavelift_codeobj::{CodeObject, SymbolKind};
use wavelift_isa::{FIRST_AGPR, KernelDescriptor};

use crate::lock;
pub(crate) use listing::{Listing, Walk};
pub(crate) use plan::{Plan, Role};
pub(crate) use sites::Sites;

/// A code object with more code is not searched for fences; it is taken to have them.
const MAX_SEARCHED_BYTES: u64 = 1 << 20;

/// A loaded code object.
pub struct Image {
    file: Vec<u8>,
    base: u64,
    /// In order: where each function starts and ends, and its instructions.
    functions: Vec<(u64, u64, OnceLock<Listing>)>,
    facts: OnceLock<Facts>,
}

/// What some code may do anywhere.
#[derive(Clone, Copy, Default)]
pub(crate) struct Facts {
    /// It can read a flag.
    pub listens: bool,
    /// It holds a device-wide fence.
    pub fences: bool,
    /// It holds a barrier.
    pub meets: bool,
    calls: bool,
}

impl Facts {
    const ALL: Self = Self {
        listens: true,
        fences: true,
        meets: true,
        calls: true,
    };

    pub fn may_hand_over(self) -> bool {
        self.listens || self.fences
    }

    fn or(self, other: Self) -> Self {
        Self {
            listens: self.listens || other.listens,
            fences: self.fences || other.fences,
            meets: self.meets || other.meets,
            calls: self.calls || other.calls,
        }
    }
}

impl Image {
    /// `base` is the address that `file` is loaded at.
    pub fn new(file: Vec<u8>, base: u64) -> Arc<Self> {
        let code = CodeObject::parse(&file).ok();
        let symbols = code.iter().flat_map(CodeObject::symbols);
        let mut functions: Vec<_> = symbols
            .filter(|symbol| symbol.kind == SymbolKind::Function)
            .map(|symbol| (base.wrapping_add(symbol.address), symbol.len))
            .map(|(start, len)| (start, start.saturating_add(len), OnceLock::new()))
            .collect();
        functions.sort_by_key(|function| function.0);
        Arc::new(Self {
            file,
            base,
            functions,
            facts: OnceLock::new(),
        })
    }
}

/// A kernel of an [`Image`]. Keep it between launches.
pub struct Kernel {
    image: Arc<Image>,
    pub(crate) name: String,
    pub(crate) target: Target,
    pub(crate) descriptor: KernelDescriptor,
    entry: u64,
    facts: OnceLock<Facts>,
    plans: Mutex<FxHashMap<u64, Arc<Plan>>>,
}

impl Kernel {
    /// `name` is demangled.
    pub fn new(image: Arc<Image>, name: String, kernel: &wavelift_emu::Kernel) -> Arc<Self> {
        Arc::new(Self {
            image,
            name,
            target: kernel.target,
            descriptor: kernel.descriptor.clone(),
            entry: kernel.entry,
            facts: OnceLock::new(),
            plans: Mutex::default(),
        })
    }

    pub(crate) fn is_wide(&self) -> bool {
        self.descriptor.wave_size == WaveSize::Wave64
    }

    /// Whether an atomic store is encoded just as a plain one.
    pub(crate) fn hides_atomic_stores(&self) -> bool {
        self.target == Target::Gfx90a
            || matches!(
                self.target.generation(),
                Generation::Gfx10 | Generation::Gfx11
            )
    }

    /// A vector register as the emulator counts them, with accumulation registers after the rest.
    pub(crate) fn register(&self, index: u16) -> u16 {
        match index.checked_sub(FIRST_AGPR) {
            Some(accumulator) => accumulator + self.descriptor.accum_offset as u16,
            None => index,
        }
    }

    /// The function around `pc`, and the instruction's place in it.
    pub(crate) fn listing(&self, pc: u64) -> Option<(&Listing, usize)> {
        let functions = &self.image.functions;
        let after = functions.partition_point(|function| function.0 <= pc);
        let (start, end, listing) = &functions[after.checked_sub(1)?];
        let listing = listing.get_or_init(|| {
            let code = CodeObject::parse(&self.image.file).ok();
            let address = start.wrapping_sub(self.image.base);
            let bytes = code.and_then(|code| code.bytes_at(address, end - start));
            Listing::decode(self, *start, bytes.unwrap_or_default())
        });
        Some((listing, listing.index_of(pc)?))
    }

    /// Calls may be indirect, so for a kernel that makes any this covers its whole code object.
    pub(crate) fn facts(&self) -> Facts {
        let of = |pc| {
            self.listing(pc)
                .map_or(Facts::ALL, |(listing, _)| plan::facts(self, listing))
        };
        let of_image = || {
            let functions = self
                .image
                .functions
                .iter()
                .filter(|(start, end, _)| end > start);
            match functions
                .clone()
                .map(|(start, end, _)| end - start)
                .sum::<u64>()
            {
                ..MAX_SEARCHED_BYTES => functions
                    .map(|one| of(one.0))
                    .fold(Facts::default(), Facts::or),
                _ => Facts::ALL,
            }
        };
        *self.facts.get_or_init(|| match of(self.entry) {
            own if own.calls => own.or(*self.image.facts.get_or_init(of_image)),
            own => own,
        })
    }

    pub(crate) fn plan(&self, site: &wavelift_emu::Site) -> Arc<Plan> {
        let new = || Arc::new(Plan::new(self, site));
        lock(&self.plans).entry(site.pc).or_insert_with(new).clone()
    }
}
