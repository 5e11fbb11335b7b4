//! Where the host program is when it calls the runtime.

#![allow(unsafe_code)]

use std::{
    collections::BTreeMap,
    ffi::{CStr, OsStr, c_int, c_void},
    os::{fd::AsRawFd, unix::ffi::OsStrExt},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, OnceLock},
};

use wavelift_codeobj::DebugInfo;
use wavelift_diagnostic::Frame;
use wavelift_sanitize::{Backtrace, frames_at};

use crate::lock;

const MAX_FRAMES: usize = 48;

/// Return addresses, innermost first.
struct Stack(Vec<u64>, OnceLock<Vec<Frame>>);

fn return_addresses() -> Vec<u64> {
    let mut addresses = [std::ptr::null_mut(); MAX_FRAMES];
    // SAFETY: the array has room for as many as are asked for.
    let count = unsafe { libc::backtrace(addresses.as_mut_ptr(), MAX_FRAMES as c_int) };
    addresses[..count as usize]
        .iter()
        .map(|&address| address as u64)
        .collect()
}

/// The same value for the same calls.
pub(super) fn here() -> Arc<dyn Backtrace> {
    static KNOWN: Mutex<BTreeMap<Vec<u64>, Arc<Stack>>> = Mutex::new(BTreeMap::new());
    let new = |addresses: &Vec<u64>| Arc::new(Stack(addresses.clone(), OnceLock::new()));
    lock(&KNOWN)
        .entry(return_addresses())
        .or_insert_with_key(new)
        .clone()
}

/// In a signal handler, the calls that led to the instruction at `pc`.
pub(super) fn of_signal(pc: u64) -> Vec<Frame> {
    let callers = return_addresses()
        .into_iter()
        .skip_while(|&address| address != pc)
        .skip(1);
    Stack(
        [pc + 1].into_iter().chain(callers).collect(),
        OnceLock::new(),
    )
    .frames()
}

impl Backtrace for Stack {
    fn frames(&self) -> Vec<Frame> {
        let look_up = || {
            let own = loaded_file(here as *const () as u64).map(|(_, bias)| bias);
            let (mut frames, mut parsed) = (Vec::new(), BTreeMap::new());
            for &address in &self.0 {
                let Some((path, bias)) =
                    loaded_file(address).filter(|(_, bias)| Some(*bias) != own)
                else {
                    continue;
                };
                let debug = parsed
                    .entry(bias)
                    .or_insert_with(|| DebugInfo::parse(contents(&path)?).ok());
                frames.extend(
                    debug
                        .iter()
                        .flat_map(|debug| frames_at(debug, address - 1 - bias)),
                );
                let is_main = |frame: &Frame| frame.function.split(' ').next() == Some("main");
                if frames.last().is_some_and(is_main) {
                    break;
                }
            }
            // The compiler's launcher has the line of the kernel, and not of its launch.
            frames.retain(|frame| !frame.function.contains("__device_stub__"));
            frames
        };
        self.1.get_or_init(look_up).clone()
    }
}

/// The executable or library that holds `address`, and how far from its own addresses it is loaded.
fn loaded_file(address: u64) -> Option<(PathBuf, u64)> {
    /// The start of glibc's `link_map`.
    #[repr(C)]
    struct LinkMap {
        bias: u64,
        name: *const libc::c_char,
    }
    const RTLD_DL_LINKMAP: c_int = 2;
    // SAFETY: `dladdr1` takes any address, and on success gives the loader's own record of the file.
    let (name, called, bias) = unsafe {
        let (mut info, mut map) = (std::mem::zeroed(), std::ptr::null_mut::<c_void>());
        if libc::dladdr1(
            address as *const c_void,
            &mut info,
            &mut map,
            RTLD_DL_LINKMAP,
        ) == 0
        {
            return None;
        }
        let map = &*map.cast::<LinkMap>();
        (
            CStr::from_ptr(map.name),
            CStr::from_ptr(info.dli_fname),
            map.bias,
        )
    };
    // The executable has no name there. If it was started through a loader, that is the process's.
    // SAFETY: `getauxval` only answers a question.
    let has_own_loader = unsafe { libc::getauxval(libc::AT_BASE) } != 0;
    let name = match name.is_empty() {
        true if has_own_loader => c"/proc/self/exe",
        true => called,
        false => name,
    };
    Some((OsStr::from_bytes(name.to_bytes()).into(), bias))
}

/// Mapped and not read, since a program with its device code can be gigabytes.
fn contents(path: &Path) -> Option<&'static [u8]> {
    static MAPPED: Mutex<BTreeMap<PathBuf, Option<&[u8]>>> = Mutex::new(BTreeMap::new());
    let map = || {
        let file = std::fs::File::open(path).ok()?;
        let len = file.metadata().ok()?.len() as usize;
        // SAFETY: the mapping is new, read-only and never removed. The file is one that the process
        // runs from, so it already depends on no one changing it.
        unsafe {
            let start = libc::mmap(
                std::ptr::null_mut(),
                len,
                libc::PROT_READ,
                libc::MAP_PRIVATE,
                file.as_raw_fd(),
                0,
            );
            (start != libc::MAP_FAILED).then(|| std::slice::from_raw_parts(start.cast(), len))
        }
    };
    *lock(&MAPPED).entry(path.to_owned()).or_insert_with(map)
}
