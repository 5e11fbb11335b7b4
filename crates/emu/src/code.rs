//! Translated code: steps in traces, and the exits between traces.

use crate::form::Form;
use crate::step::{Context, Flow, Place, Step};
use crate::wave::Wave;

#[derive(Default)]
pub(crate) struct Code {
    pub steps: Vec<Step>,
    /// One for each step.
    pub sites: Vec<StepSite>,
    pub exits: Vec<Exit>,
}

pub(crate) struct StepSite {
    pub pc: u64,
    /// Instructions of the trace up to and including this step's.
    pub retired: u32,
    pub begins_instruction: bool,
    pub form: Form,
}

#[derive(Clone, Copy)]
pub(crate) struct Exit {
    pub place: Place,
    pub retired: u32,
    /// 1 for a branch of the kernel, and 0 where a trace merely ends. So turns do not depend on the
    /// order in which traces were made.
    pub branches: u32,
    /// The first step at `place`, once it is translated.
    pub link: Option<u32>,
}

impl Code {
    /// For an exit that is linked.
    pub fn target(&self, exit: u32) -> u32 {
        self.exits[exit as usize]
            .link
            .expect("exits are linked before code is compiled")
    }

    /// Runs steps from `first` until one does something else than go on, and gives that one. Kept
    /// apart so that its few variables stay in registers.
    #[inline(never)]
    pub fn run(&self, first: usize, wave: &mut Wave, context: &mut Context) -> (usize, Flow) {
        let mut rest = self.steps[first..].iter();
        loop {
            let step = rest
                .next()
                .expect("every trace ends in a step that leaves it");
            let flow = step(wave, context);
            if flow != Flow::Next {
                return (self.steps.len() - rest.len() - 1, flow);
            }
        }
    }
}
