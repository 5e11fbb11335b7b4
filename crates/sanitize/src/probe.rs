//! One emulator thread's state, and which check each of the emulator's calls goes to.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use rustc_hash::FxHashMap;
use wavelift_arch::Target;
use wavelift_emu::{MemoryAccess, Probe, Site, Space, WaveView, WorkgroupView};
use wavelift_isa::{Body, Operand};

use crate::{
    Launch,
    checks::{alignment, barrier, bounds, deadlock, lanes, race, shuffle, wait},
    code::{Plan, Role},
    lock,
    memory::{Habits, LINE_BYTES, Line, routine},
    order::Recent,
    report::Here,
    values::{Registers, SparseMarks, Suspects},
    workgroup::Order,
};

/// Deeper calls are not told apart, so that recursion does not make sites without end.
const MAX_CALL_DEPTH: usize = 24;

pub(crate) struct Watcher<'a> {
    launch: &'a Launch<'a>,
    /// By [`Site::index`].
    instructions: Vec<Option<Box<Local>>>,
    /// By [`WorkgroupView::slot`].
    groups: Vec<Group>,
    sites: FxHashMap<(u32, u64), u32>,
    thread: Thread<'a>,
}

/// What this thread keeps for an instruction.
pub(crate) struct Local {
    pub plan: Arc<Plan>,
    /// For a scalar access that is aligned if this register is.
    scalar_base: Option<u8>,
    /// The call that it was last reached through, and its site there.
    caller: u32,
    pub site: u32,
    pub habits: Habits,
}

pub(crate) struct Thread<'a> {
    pub recent: Recent,
    pub store: race::Store<'a>,
    /// Whether each is global, and its dword.
    pub flags_read: Vec<(bool, u64)>,
}

#[derive(Default)]
pub(crate) struct Group {
    id: [u32; 3],
    /// The barrier's phase when a wave was last seen.
    phase: u32,
    /// Changes with each barrier, and with each workgroup that takes this slot.
    pub epoch: u64,
    pub order: Order,
    pub waves: Vec<Wave>,
    pub lds: Vec<Line>,
    pub suspects: Suspects,
    meeting: barrier::Meeting,
    pub stall: deadlock::Stall,
}

#[derive(Default)]
pub(crate) struct Wave {
    /// The site of the innermost call.
    pub caller: u32,
    /// For each call, where it returns to and the caller before it.
    returns: Vec<(u64, u32)>,
    pub is_traced: bool,
    pub registers: Registers,
    pub scratch: SparseMarks,
    pub loads: Vec<wait::Load>,
    pub halves: lanes::Halves,
    pub spin: deadlock::Spin,
    /// It has written shared memory since its last barrier.
    pub has_written: bool,
    /// The site of its latest plain read.
    pub last_read: Option<u32>,
    pub read_of_exchanged: Option<Box<race::Race>>,
}

/// The wave that is about to run an instruction, with all that the checks need of it.
pub(crate) struct Actor<'a> {
    pub launch: &'a Launch<'a>,
    pub view: &'a WaveView<'a>,
    pub site: u32,
    /// The wave's number in its workgroup.
    pub index: usize,
    pub epoch: u64,
    pub wave: &'a mut Wave,
    pub order: &'a mut Order,
    pub suspects: &'a mut Suspects,
    pub meeting: &'a mut barrier::Meeting,
    pub recent: &'a mut Recent,
    pub store: &'a race::Store<'a>,
    pub flags_read: &'a mut Vec<(bool, u64)>,
}

impl<'a> Actor<'a> {
    #[inline]
    pub fn here(&self) -> Here<'a> {
        Here {
            launch: self.launch,
            site: self.site,
            workgroup: self.view.workgroup,
            wave: self.index,
        }
    }

    /// For a flag that is about to be read, or for marks that must be followed from here on.
    fn ask_for_after(&self) {
        if !self.flags_read.is_empty() || !self.wave.registers.is_empty() {
            self.view.ask_for_after();
        }
    }

    fn call(&mut self, plan: &Plan) {
        let back = plan.pc + u64::from(plan.instruction.size);
        self.wave.returns.push((back, self.wave.caller));
        if self.wave.returns.len() <= MAX_CALL_DEPTH {
            self.wave.caller = self.site;
        }
    }

    /// A jump to anywhere else is a long branch or a tail call.
    fn jump(&mut self, plan: &Plan) {
        if let Body::Scalar(alu) = &plan.instruction.body
            && let Some(Operand::Sgpr { index, .. }) = alu.src[0]
            && let Some((_, caller)) = self
                .wave
                .returns
                .pop_if(|(back, _)| self.view.sgpr(index) == Some(*back as u32))
        {
            self.wave.caller = caller;
        }
    }
}

impl<'a> Watcher<'a> {
    pub fn new(launch: &'a Launch<'a>) -> Self {
        Self {
            launch,
            instructions: Vec::new(),
            groups: Vec::new(),
            sites: FxHashMap::default(),
            thread: Thread {
                recent: Recent::default(),
                store: launch.sanitizer().stores.add(),
                flags_read: Vec::new(),
            },
        }
    }

    #[cold]
    fn meet(&mut self, site: &Site, caller: u32) {
        if self.instructions.len() <= site.index {
            self.instructions.resize_with(site.index + 1, || None);
        }
        let (kernel, sites) = (&self.launch.kernel, &self.launch.sanitizer().sites);
        let local = self.instructions[site.index].get_or_insert_with(|| {
            Box::new(Local {
                plan: kernel.plan(site),
                scalar_base: alignment::deciding_register(&site.instruction),
                caller,
                site: 0,
                habits: Habits::default(),
            })
        });
        let number = || sites.number(caller, site.pc, kernel, Some(&local.plan));
        local.site = *self.sites.entry((caller, site.pc)).or_insert_with(number);
        local.caller = caller;
    }

    #[inline(never)]
    fn check_before(&mut self, site: &Site, view: &WaveView) {
        let (mut actor, plan, ..) = self.enter(site, view);
        if actor.wave.is_traced {
            wait::check(&mut actor, &site.instruction);
            actor.follow(plan);
        }
        let index = actor.index;
        match plan.role {
            Role::Barrier => barrier::arrive(&mut actor),
            Role::GridBarrier => actor.arrive_at_grid_barrier(),
            Role::End => {
                barrier::leave(&mut actor);
                race::finish(&mut actor);
                actor.wave.halves.finish(actor.here());
                actor.order.flush(index);
                if !actor.launch.facts.meets {
                    actor.order.forget(index);
                }
            }
            Role::Call => actor.call(plan),
            Role::Return => actor.jump(plan),
            Role::Flush => _ = actor.order.flush(index),
            Role::WriteBack => actor.order.write_back(index),
            Role::Invalidate => actor.order.invalidate(index),
            Role::Shuffle => shuffle::check(&mut actor, plan),
            Role::Memory | Role::Ballot | Role::Other => {}
        }
        actor.ask_for_after();
    }

    #[inline(never)]
    fn check_access(&mut self, site: &Site, view: &WaveView, access: &MemoryAccess) {
        let (mut actor, plan, habits, lds) = self.enter(site, view);
        if plan.bytes.load(Relaxed) == 0 {
            plan.bytes.store(access.bytes, Relaxed);
        }
        match access.space {
            Space::Scratch => bounds::in_scratch(&mut actor, plan, access),
            _ => actor.access(plan, habits, lds, access),
        }
        actor.ask_for_after();
    }

    #[inline(always)]
    fn enter<'b>(
        &'b mut self,
        site: &Site,
        view: &'b WaveView<'b>,
    ) -> (Actor<'b>, &'b Plan, &'b mut Habits, &'b mut [Line]) {
        let index = view.index as usize;
        let caller = self.groups[view.slot()].waves[index].caller;
        if !matches!(self.instructions.get(site.index), Some(Some(local)) if local.caller == caller)
        {
            self.meet(site, caller);
        }
        let local = self.instructions[site.index]
            .as_mut()
            .expect("it has been met");
        let group = &mut self.groups[view.slot()];
        if group.phase != view.barrier_phase() {
            (group.phase, group.epoch) = (view.barrier_phase(), group.epoch + 1);
            group
                .order
                .pass_barrier(self.launch.kernel.target == Target::Gfx90a);
            group.meeting.open();
        }
        let actor = Actor {
            launch: self.launch,
            view,
            site: local.site,
            index,
            epoch: group.epoch,
            wave: &mut group.waves[index],
            order: &mut group.order,
            suspects: &mut group.suspects,
            meeting: &mut group.meeting,
            recent: &mut self.thread.recent,
            store: &self.thread.store,
            flags_read: &mut self.thread.flags_read,
        };
        (actor, &local.plan, &mut local.habits, &mut group.lds)
    }
}

impl Probe for Watcher<'_> {
    fn workgroup_started(&mut self, view: &WorkgroupView) {
        if self.groups.len() <= view.slot {
            self.groups.resize_with(view.slot + 1, Group::default);
        }
        let (launch, group) = (self.launch, &mut self.groups[view.slot]);
        let number = launch.running.operation.groups.start + launch.shape.number_of(view.id);
        (group.id, group.phase, group.epoch) = (view.id, 0, group.epoch + 1);
        group.order.reset(number, view.waves as usize);
        group.waves.resize_with(view.waves as usize, Wave::default);
        let lines = u64::from(launch.shape.lds_bytes).div_ceil(LINE_BYTES);
        group.lds.resize_with(lines as usize, Line::default);
        group.lds.iter_mut().for_each(|line| line.written = 0);
        group.suspects.clear();
        (group.meeting, group.stall) = Default::default();
        launch.progress.started.fetch_add(1, Relaxed);
    }

    fn workgroup_ended(&mut self, view: &WorkgroupView) {
        self.groups[view.slot].waves.clear();
        self.launch.progress.ended.fetch_add(1, Relaxed);
    }

    fn before(&mut self, site: &Site, view: &WaveView) {
        self.thread.store.end();
        // In a full wave of 32 lanes no shuffle can go wrong.
        let is_shuffle = matches!(self.instructions.get(site.index), Some(Some(local)) if local.plan.role == Role::Shuffle);
        let is_traced = || self.groups[view.slot()].waves[view.index as usize].is_traced;
        if !is_shuffle || view.lane_count() != 32 || view.exec() != u32::MAX.into() || is_traced() {
            self.check_before(site, view);
        }
    }

    fn memory(&mut self, site: &Site, view: &WaveView, access: &MemoryAccess) {
        if access.space == Space::Global {
            self.thread.store.end();
        }
        let (launch, group, index) = (
            self.launch,
            &mut self.groups[view.slot()],
            view.index as usize,
        );
        let is_done = match self.instructions.get_mut(site.index) {
            Some(Some(local)) if let Some(base) = local.scalar_base => {
                launch.shape.own_memory.contains(&access.addresses[0])
                    && view.sgpr(base).is_some_and(|base| base.is_multiple_of(4))
            }
            Some(Some(local)) => {
                (local.caller, group.phase) == (group.waves[index].caller, view.barrier_phase())
                    && routine::take(launch, local, group, index, &self.thread.store, access)
            }
            _ => false,
        };
        if !is_done {
            self.check_access(site, view, access);
        }
    }

    fn after(&mut self, site: &Site, view: &WaveView) {
        self.thread.store.end();
        let is_plain = |local: &Local| {
            !local.plan.may_be_unwaited
                && matches!(local.plan.role, Role::Memory | Role::Shuffle | Role::Other)
        };
        let is_plain =
            matches!(self.instructions.get(site.index), Some(Some(local)) if is_plain(local));
        if !is_plain || !self.thread.flags_read.is_empty() {
            let (mut actor, plan, ..) = self.enter(site, view);
            match plan.role {
                Role::GridBarrier => actor.leave_grid_barrier(),
                Role::Ballot => lanes::voted(&mut actor, plan),
                _ if !actor.flags_read.is_empty() => actor.receive(),
                _ => {}
            }
            if plan.may_be_unwaited {
                wait::issued(&mut actor, &site.instruction);
            }
        }
        let wave = &mut self.groups[view.slot()].waves[view.index as usize];
        wave.is_traced = !wave.registers.is_empty() || !wave.loads.is_empty();
        view.set_traced(wave.is_traced);
    }

    fn turn_ended(&mut self, view: &WaveView) {
        self.thread.store.end();
        deadlock::turn_ended(self.launch, &mut self.groups[view.slot()], view);
    }
}

impl Drop for Watcher<'_> {
    fn drop(&mut self) {
        for group in &self.groups {
            let callers = (0..)
                .zip(&group.waves)
                .map(|(index, wave)| ((group.id, index), wave.caller));
            lock(&self.launch.callers).extend(callers);
        }
    }
}
