//! Explains the crash when host code touches device memory or freed pinned memory.

#![allow(unsafe_code)]

use std::{ffi::c_void, mem, ptr, sync::OnceLock};

use wavelift_protocol::codes;

use super::{Whereabouts, arena, locate};
use crate::sanitizer;

static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();

pub(super) fn install() {
    // SAFETY: all-zero is a valid `sigaction`, and the handler suits `SA_SIGINFO`.
    PREVIOUS.get_or_init(|| unsafe {
        let (mut action, mut previous): (libc::sigaction, _) = (mem::zeroed(), mem::zeroed());
        action.sa_sigaction = on_fault as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGSEGV, &action, &mut previous);
        previous
    });
}

/// The signal is synchronous and comes from the program's own code, so no lock of ours is held.
extern "C" fn on_fault(signal: i32, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes valid signal information.
    let address = unsafe { (*info).si_addr() } as u64;
    if arena::contains(address) {
        // SAFETY: the kernel passes the interrupted thread's registers.
        let registers = unsafe { (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs };
        _ = std::panic::catch_unwind(|| explain(address, registers[libc::REG_RIP as usize] as u64));
    }
    let Some(previous) = PREVIOUS.get() else {
        return;
    };
    // SAFETY: the earlier handler is called in the form that it was installed with.
    unsafe {
        match previous.sa_sigaction {
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::sigaction(signal, &mem::zeroed(), ptr::null_mut());
                libc::raise(signal);
            }
            handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                type Handler = extern "C" fn(i32, *mut libc::siginfo_t, *mut c_void);
                mem::transmute::<usize, Handler>(handler)(signal, info, context);
            }
            handler => mem::transmute::<usize, extern "C" fn(i32)>(handler)(signal),
        }
    }
}

fn explain(address: u64, pc: u64) {
    let whereabouts = locate(address);
    let cause = format!("host code touched address {address:#x}, which is {whereabouts}");
    let finding = match whereabouts {
        Whereabouts::Freed(_) => codes::USE_AFTER_FREE.finding(cause, "free it after its last use"),
        _ => codes::DEVICE_POINTER.finding(
            cause,
            "copy the data with hipMemcpy, or allocate it with hipMallocManaged or hipHostMalloc",
        ),
    };
    sanitizer::report_host_fault(finding, address, pc);
}
