//! Follows suspect values until they are used.
//!
//! Compilers widen and speculate loads, and libraries move whole tiles of which only a part is
//! valid. So a load of bytes that are unwritten or out of bounds only *marks* them, bit by bit. A
//! wave that holds a mark is traced, and the load is reported if the mark reaches a branch, an
//! address or global memory. An instruction whose effect is not known loses its marks: that can miss
//! a fault, and cannot invent one.

mod effect;
mod flow;
mod marks;
mod transport;
mod vector;

use wavelift_emu::Space;

use crate::{
    checks::{alignment, bounds, shuffle, uninitialized},
    probe::Actor,
    report::{Here, note},
};
pub(crate) use effect::Effect;
pub(crate) use marks::{Class, Mark, Registers, SparseMarks};

/// Why a value is suspect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Unwritten,
    Outside,
    Misaligned,
    /// The address is the lane that was read.
    InactiveLane,
}

/// The access that marked a value.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub cause: Cause,
    pub space: Space,
    pub site: u32,
    pub wave: u8,
    pub lane: u8,
    pub bytes: u8,
    pub address: u64,
}

/// What became of a suspect value.
#[derive(Clone, Copy)]
pub(crate) enum Use {
    Branch,
    Address,
    Store,
    Arithmetic,
}

/// What the waves of a workgroup share.
#[derive(Default)]
pub(crate) struct Suspects {
    origins: Vec<Origin>,
    pub lds: SparseMarks,
}

impl Suspects {
    pub fn clear(&mut self) {
        self.origins.clear();
        self.lds.clear();
    }

    /// A mark of all bits. A workgroup that has made very many gets clean ones.
    pub fn mark(&mut self, origin: Origin) -> Mark {
        const MAX_ORIGINS: usize = 1 << 18;
        if self.origins.len() == MAX_ORIGINS {
            return Mark::CLEAN;
        }
        self.origins.push(origin);
        let class = match origin.cause {
            Cause::Misaligned => Class::Misaligned,
            _ => Class::Undefined,
        };
        Mark::new(class, self.origins.len() - 1)
    }
}

impl Origin {
    /// Reports it, once for its site. `used` is where and how, unless that is the access itself.
    pub fn report(self, here: Here, used: Option<Use>) {
        let from = Here {
            site: self.site,
            wave: self.wave.into(),
            ..here
        };
        let found = match self.cause {
            Cause::Unwritten => uninitialized::finding(from, &self),
            Cause::Outside => bounds::finding(from, &self, "read"),
            Cause::Misaligned => alignment::finding(from, &self, "read"),
            Cause::InactiveLane => shuffle::finding(from, &self),
        };
        let Some(mut found) = found else { return };
        if let Some(how) = used {
            let message = match how {
                Use::Branch => "the value decides a branch here",
                Use::Address => "the value is part of an address here",
                Use::Store => "the value, or one computed from it, is stored here",
                Use::Arithmetic => "the value is used as one number here",
            };
            found.related.insert(0, note(message, here.stack()));
        }
        from.emit(found, false);
    }
}

impl Actor<'_> {
    /// Settles a mark that has been used.
    fn used(&mut self, mark: Mark, how: Use) {
        let here = self.here();
        match (mark.class(), how) {
            _ if mark.is_clean() => {}
            (Class::LowHalf | Class::HighHalf, _) => self.wave.halves.used(mark, here.site),
            (Class::Undefined, Use::Branch)
                if shuffle::is_reduction_step(&self.suspects.origins[mark.index()]) => {}
            (Class::Undefined, Use::Branch | Use::Address | Use::Store)
            | (Class::Misaligned, Use::Arithmetic) => {
                self.suspects.origins[mark.index()].report(here, Some(how));
            }
            _ => {}
        }
    }
}
