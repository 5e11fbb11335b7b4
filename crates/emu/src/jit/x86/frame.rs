//! The contract between compiled code and Rust.
//!
//! While a unit runs, `r12` points to the wave's scalars, `r13` to its rows, `r14` to the unit's
//! tables and `r15` to the [`Frame`]. It returns the number of its departure in `edx`.

#![allow(unsafe_code)]

use std::any::Any;
use std::arch::{asm, naked_asm};
use std::cell::{Cell, UnsafeCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr;

use memmap2::{Mmap, MmapMut};

use crate::jit::graph::Eight;
use crate::jit::liveness::MAX_ROWS;
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::step::{Context, Flow, Step};
use crate::wave::Wave;

pub(super) const SPILL_SLOTS: usize = 1024;
/// In a request to [`refill`], beside the span.
pub(super) const FOR_STORE: u32 = 1 << 31;

#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub(super) struct Slot(Eight);

#[repr(C)]
pub(in crate::jit) struct Frame {
    pub(super) lds: *mut u8,
    pub(super) lds_bytes: u64,
    pub(super) retired: u64,
    pub(super) branches_left: u32,
    pub(super) call: unsafe extern "sysv64" fn(*mut Frame, u32) -> u32,
    pub(super) refill: unsafe extern "sysv64" fn(),
    steps: *const Step,
    wave: *mut Wave,
    context: *mut (),
    /// Lowering refuses registers beyond these.
    rows: usize,
    flow: Flow,
    panic: Option<Box<dyn Any + Send>>,
    pub(super) bases: [u32; MAX_ROWS],
    pub(super) spills: [Slot; SPILL_SLOTS],
}

// SAFETY: the pointers are set by `run` and used only until it returns.
unsafe impl Send for Frame {}

/// The region that a check last found: `span` bytes fit at each of `room` addresses from `start`.
#[repr(C, align(32))]
pub(super) struct Window {
    pub start: u64,
    pub room: u64,
    /// What to add to a device address to get the host's.
    pub to_host: u64,
}

/// A unit's machine code, with its constants followed by its windows.
pub(in crate::jit) struct Native {
    code: Mmap,
    data: Box<[UnsafeCell<Slot>]>,
    tables: usize,
}

impl Native {
    /// `assemble` is given the address of the data. Its code must keep this module's contract.
    pub(super) fn new(
        tables: &[Eight],
        windows: usize,
        assemble: impl FnOnce(u64) -> Option<Vec<u8>>,
    ) -> Option<Self> {
        let slots = tables
            .iter()
            .copied()
            .chain(std::iter::repeat_n([0; _], windows));
        let data: Box<[_]> = slots.map(|lanes| UnsafeCell::new(Slot(lanes))).collect();
        let bytes = assemble(data.as_ptr().expose_provenance() as u64)?;
        let mut code = MmapMut::map_anon(bytes.len()).ok()?;
        code.copy_from_slice(&bytes);
        Some(Self {
            code: code.make_exec().ok()?,
            data,
            tables: tables.len(),
        })
    }

    pub fn forget_regions(&mut self) {
        for window in &mut self.data[self.tables..] {
            *window.get_mut() = Slot([0; _]);
        }
    }
}

/// How units reach a unit. It must not move while any of them lives.
#[repr(C)]
pub(in crate::jit) struct Link {
    pub(super) code: Cell<usize>,
    pub(super) runs: Cell<u64>,
}

impl Default for Link {
    fn default() -> Self {
        Self {
            code: Cell::new(give_up as *const () as usize),
            runs: Cell::new(0),
        }
    }
}

impl Link {
    pub fn address(&self) -> u64 {
        ptr::from_ref(self).expose_provenance() as u64
    }

    /// Must be called with `None` before the unit is dropped.
    pub fn lead_to(&self, native: Option<&Native>) {
        self.code
            .set(native.map_or(Self::default().code.get(), |native| {
                native.code.as_ptr().expose_provenance()
            }));
    }

    pub fn take_runs(&self) -> u64 {
        self.runs.take()
    }
}

impl Frame {
    pub fn new(rows: usize) -> Box<Self> {
        Box::new(Self {
            lds: ptr::null_mut(),
            lds_bytes: 0,
            retired: 0,
            branches_left: 0,
            call: call_step,
            refill: refill_keeping_registers,
            steps: ptr::null(),
            wave: ptr::null_mut(),
            context: ptr::null_mut(),
            rows,
            flow: Flow::Next,
            panic: None,
            bases: [0; _],
            spills: [Slot([0; _]); _],
        })
    }

    /// `steps` are those that the units were made from.
    #[inline(always)]
    pub fn run(
        &mut self,
        native: &Native,
        steps: &[Step],
        wave: &mut Wave,
        context: &mut Context,
        branches_left: &mut u32,
        retired: &mut u64,
    ) -> usize {
        assert!(self.rows <= wave.rows.len());
        (self.lds, self.lds_bytes) = context.group.lds.raw_parts();
        (self.branches_left, self.retired) = (*branches_left, *retired);
        let rows = wave.rows.as_mut_ptr();
        (self.steps, self.wave, self.context) = (
            steps.as_ptr(),
            ptr::from_mut(wave),
            ptr::from_mut(context).cast(),
        );
        let departure: u32;
        // SAFETY: units touch only the frame, their own data, registers that the kernel has, and
        // memory that they have checked against LDS or a region that lasts as long as the launch.
        unsafe {
            asm!(
                "push rbx", "push rbp", "push rax",
                "call rax",
                "vzeroupper",
                "pop rcx", "pop rbp", "pop rbx",
                inout("rax") native.code.as_ptr() => _,
                in("r12") &raw mut (*self.wave).scalars,
                in("r13") rows,
                out("r14") _,
                in("r15") ptr::from_mut(self),
                lateout("edx") departure,
                clobber_abi("sysv64"),
            );
        }
        (*branches_left, *retired) = (self.branches_left, self.retired);
        departure as usize
    }

    /// What the step that ended the last run did.
    pub fn take_flow(&mut self) -> Flow {
        self.panic
            .take()
            .map_or(self.flow, |panic| resume_unwind(panic))
    }
}

/// Where a link leads while nothing is compiled.
#[unsafe(naked)]
extern "sysv64" fn give_up() {
    naked_asm!("ret")
}

/// Gives zero if the wave simply goes on. A panic cannot unwind through compiled code, so it waits.
unsafe extern "sysv64" fn call_step(frame: *mut Frame, step: u32) -> u32 {
    // SAFETY: `Frame::run` set the pointers, its caller waits, and the step is one of `steps`.
    let (frame, step, wave, context) = unsafe {
        let frame = &mut *frame;
        let parts = (
            &*frame.steps.add(step as usize),
            &mut *frame.wave,
            &mut *frame.context.cast::<Context>(),
        );
        (frame, parts.0, parts.1, parts.2)
    };
    match catch_unwind(AssertUnwindSafe(|| step(wave, context))) {
        Ok(Flow::Next) if !wave.wants_after.get() => return 0,
        Ok(flow) => frame.flow = flow,
        Err(panic) => frame.panic = Some(panic),
    }
    1
}

/// Gives zero unless one region holds the span at `address`.
unsafe extern "sysv64" fn refill(
    frame: *mut Frame,
    address: u64,
    request: u32,
    window: *mut Window,
) -> u32 {
    // SAFETY: as in `call_step`; `window` is a slot of the running unit's data.
    let (context, window) = unsafe { (&mut *(*frame).context.cast::<Context>(), &mut *window) };
    if [SHARED_APERTURE, PRIVATE_APERTURE].contains(&((address >> 32) as u32)) {
        return 0;
    }
    // If the host panics, it does so again for the interpreter, where the panic can unwind.
    let found = catch_unwind(AssertUnwindSafe(|| {
        let region = context
            .global
            .region_at(address)
            .filter(|region| region.writable || request & FOR_STORE == 0)?;
        let room = (region.len + 1).checked_sub((request & !FOR_STORE).into())?;
        let to_host = (region.host.expose_provenance() as u64).wrapping_sub(region.start);
        (address - region.start < room).then_some(Window {
            start: region.start,
            room,
            to_host,
        })
    }));
    found.ok().flatten().map_or(0, |found| {
        *window = found;
        1
    })
}

/// Calls [`refill`] with the address in `rax`, the request in `edx` and the window in `rcx`.
#[unsafe(naked)]
unsafe extern "sysv64" fn refill_keeping_registers() {
    naked_asm!(
        ".irp r, rsi, rdi, r8, r9, r10, r11", "push \\r", ".endr",
        "sub rsp, 520",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15", "vmovups [rsp + 32 * \\n], ymm\\n", ".endr",
        "vzeroupper",
        "mov rdi, r15",
        "mov rsi, rax",
        "call {refill}",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15", "vmovups ymm\\n, [rsp + 32 * \\n]", ".endr",
        "add rsp, 520",
        ".irp r, r11, r10, r9, r8, rdi, rsi", "pop \\r", ".endr",
        "ret",
        refill = sym refill,
    )
}
