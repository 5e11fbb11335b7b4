//! One remembered access to some bytes of a line.

/// A wave of the process: its workgroup's number and its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Who(pub u64);

impl Who {
    const WAVE_BITS: u32 = 5;

    pub fn new(group: u64, wave: usize) -> Self {
        Self(group << Self::WAVE_BITS | wave as u64)
    }

    pub fn group(self) -> u64 {
        self.0 >> Self::WAVE_BITS
    }

    pub fn wave(self) -> usize {
        self.0 as usize % (1 << Self::WAVE_BITS)
    }

    /// Its entry in a clock.
    pub fn key(self) -> u64 {
        self.0 << 1
    }

    /// The entry that stands for all waves of a workgroup.
    pub fn group_key(group: u64) -> u64 {
        Self::new(group, 0).key() | 1
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Read,
    Write,
    /// An atomic that combines its operand with the old value.
    Update,
    /// A compare-and-swap, or a swap that returns the old value: what locks and retry loops use.
    Exchange,
}

/// Among whom an access is atomic, or volatile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    Plain,
    Workgroup,
    Device,
    /// A plain write of the value that a concurrent one has written too.
    Redundant,
}

/// An [`Op`] and a [`Reach`], in four bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Kind(u8);

impl Kind {
    pub const READ: Self = Self::new(Op::Read, Reach::Plain);
    pub const WRITE: Self = Self::new(Op::Write, Reach::Plain);
    pub const REDUNDANT_WRITE: Self = Self::new(Op::Write, Reach::Redundant);

    pub const fn new(op: Op, reach: Reach) -> Self {
        Self((reach as u8) << 2 | op as u8)
    }

    pub fn number(self) -> u64 {
        self.0.into()
    }

    pub fn op(self) -> Op {
        [Op::Read, Op::Write, Op::Update, Op::Exchange][usize::from(self.0 % 4)]
    }

    pub fn reach(self) -> Reach {
        use Reach::*;
        [Plain, Workgroup, Device, Redundant][usize::from(self.0 / 4 % 4)]
    }

    pub fn writes(self) -> bool {
        self.op() != Op::Read
    }

    pub fn is_plain_read(self) -> bool {
        self == Self::READ
    }

    /// Whether other workgroups may miss it until a fence.
    pub fn is_cached_write(self) -> bool {
        self.op() == Op::Write && self.reach() != Reach::Device
    }

    /// Whether the two race if nothing orders them.
    #[inline]
    pub fn conflicts_with(self, later: Self, in_one_workgroup: bool) -> bool {
        let is_marked = |kind: Self| match kind.reach() {
            Reach::Device => true,
            Reach::Workgroup => in_one_workgroup,
            Reach::Plain | Reach::Redundant => false,
        };
        let marked = (is_marked(self), is_marked(later));
        match (self.op(), later.op()) {
            (Op::Read, Op::Read) => false,
            _ if marked == (true, true) => false,
            // Some targets encode an atomic store as a plain one, so any write may set a flag or
            // free a lock. A retry loop starts with a plain read.
            (Op::Read, _) if marked.0 => false,
            (_, Op::Read | Op::Exchange) if marked.1 => false,
            (Op::Exchange, Op::Write) => !marked.0,
            (_, Op::Read) => self != Self::REDUNDANT_WRITE,
            _ => true,
        }
    }
}

/// The lanes that touched a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Lanes {
    pub first: u8,
    pub last: u8,
    /// Where in the line the first lane began, if each of the others follows the one before.
    pub start: Option<u8>,
}

impl Lanes {
    const BITS: u32 = 19;
    pub const NONE: Self = Self {
        first: 0,
        last: 0,
        start: None,
    };

    pub fn pack(self) -> u32 {
        let start = self.start.map_or(0, |start| 64 | start);
        u32::from(start) << 12 | u32::from(self.last) << 6 | u32::from(self.first)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Record {
    /// A bit for each byte.
    pub mask: u64,
    /// From the top: who, the kind and the lanes.
    stamp: u64,
    /// The time of its workgroup.
    pub time: u32,
    pub site: u32,
}

impl Record {
    /// An access that has no bytes yet.
    pub fn new(who: Who, kind: Kind, time: u32, site: u32) -> Self {
        Self {
            mask: 0,
            stamp: (who.0 << 4 | kind.number()) << Lanes::BITS,
            time,
            site,
        }
    }

    /// `lanes` is packed.
    #[inline]
    pub fn covering(self, mask: u64, lanes: u32) -> Self {
        Self {
            mask,
            stamp: self.stamp | u64::from(lanes),
            ..self
        }
    }

    #[inline]
    pub fn who(&self) -> Who {
        Who(self.stamp >> (Lanes::BITS + 4))
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        Kind((self.stamp >> Lanes::BITS) as u8 % 16)
    }

    pub fn set_kind(&mut self, kind: Kind) {
        self.stamp ^= (self.kind().number() ^ kind.number()) << Lanes::BITS;
    }

    pub fn lanes(&self) -> Lanes {
        let field = |shift: u32| (self.stamp >> shift) as u8 % 64;
        Lanes {
            first: field(0),
            last: field(6),
            start: (field(18) & 1 == 1).then(|| field(12)),
        }
    }

    /// Takes in `other` if it is the same instruction of the same wave at the same time.
    #[inline]
    pub fn absorb(&mut self, other: &Self) -> bool {
        let differences = self.stamp ^ other.stamp;
        if differences >> Lanes::BITS != 0 || (self.time, self.site) != (other.time, other.site) {
            return false;
        }
        if differences != 0 || other.mask & !self.mask != 0 {
            let (own, new) = (self.lanes(), other.lanes());
            let lanes = Lanes {
                first: own.first.min(new.first),
                last: own.last.max(new.last),
                start: None,
            };
            self.stamp = self.stamp >> Lanes::BITS << Lanes::BITS | u64::from(lanes.pack());
            self.mask |= other.mask;
        }
        true
    }
}
