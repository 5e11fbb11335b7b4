//! The host memory behind allocations. Every raw access to it is in this file.

#![allow(unsafe_code)]

use std::{
    alloc::Layout,
    fs::File,
    os::fd::AsRawFd,
    ptr,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU32, AtomicU64},
    },
};

use wavelift_emu::Region;

use super::arena::{self, PAGE, Reservation};
use crate::{Error, Result};

/// An address from the program: in an allocation, or else in memory that the program vouches for,
/// as it does for `memcpy`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Pointer(pub(super) u64);

impl Pointer {
    pub const NULL: Self = Self(0);

    pub fn address(self) -> u64 {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    #[must_use]
    pub fn offset(self, bytes: u64) -> Self {
        Self(self.0.wrapping_add(bytes))
    }
}

impl std::fmt::Debug for Pointer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

/// Bytes that host threads and emulated waves share.
pub(crate) struct Backing {
    host: *mut u8,
    len: u64,
    source: Source,
    /// Where the bytes are, once they have been moved for another process to see.
    moved: OnceLock<Arc<Backing>>,
}

enum Source {
    Heap(Layout),
    /// Private pages, committed when first written.
    Pages,
    /// Pages that can be mapped a second time.
    SharedPages,
    /// A window whose parts show shared pages.
    Window,
    /// Pages opened up in the arena, so the host and the device use one address.
    Arena(Reservation),
    Program,
}

// SAFETY: the bytes are reached only through raw pointers and atomics, from any thread.
unsafe impl Send for Backing {}
// SAFETY: as above.
unsafe impl Sync for Backing {}

const READ_WRITE: i32 = libc::PROT_READ | libc::PROT_WRITE;

/// New anonymous pages, wherever there is room.
pub(super) fn map_pages(len: u64, rights: i32, sharing: i32) -> Result<*mut u8> {
    let flags = sharing | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: a mapping at an address of the kernel's choice disturbs nothing.
    match unsafe { libc::mmap(ptr::null_mut(), len as usize, rights, flags, -1, 0) } {
        libc::MAP_FAILED => Err(Error::OutOfMemory),
        pages => Ok(pages.cast()),
    }
}

/// Puts fresh zero pages in place of others.
///
/// # Safety
///
/// The caller must own the pages.
unsafe fn replace_pages(start: *mut u8, len: u64, rights: i32) -> Result {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED;
    // SAFETY: the caller owns what is replaced.
    let pages = unsafe { libc::mmap(start.cast(), len as usize, rights, flags, -1, 0) };
    crate::require(pages != libc::MAP_FAILED, Error::OutOfMemory)
}

impl Backing {
    fn new(host: *mut u8, len: u64, source: Source) -> Arc<Self> {
        let moved = OnceLock::new();
        Arc::new(Self {
            host,
            len,
            source,
            moved,
        })
    }

    /// Zeroed, and committed lazily unless it is small.
    pub fn zeroed(len: u64) -> Result<Arc<Self>> {
        const LARGEST_ON_HEAP: u64 = 128 << 10;
        if len > LARGEST_ON_HEAP {
            let pages = Self::pages(len, libc::MAP_PRIVATE, Source::Pages)?;
            pages.prefer_huge_pages();
            return Ok(pages);
        }
        let layout =
            Layout::from_size_align(len.max(1) as usize, 64).or(Err(Error::OutOfMemory))?;
        // SAFETY: the size is not zero.
        let host = unsafe { std::alloc::alloc_zeroed(layout) };
        crate::require(!host.is_null(), Error::OutOfMemory)?;
        let source = Source::Heap(layout);
        Ok(Self::new(host, len, source))
    }

    /// For memory of which little will be touched.
    pub fn sparse(len: u64) -> Result<Arc<Self>> {
        Self::pages(len, libc::MAP_PRIVATE, Source::Pages)
    }

    pub(super) fn shareable(len: u64) -> Result<Arc<Self>> {
        Self::pages(len, libc::MAP_SHARED, Source::SharedPages)
    }

    pub fn of_file(file: &File, offset: u64, len: u64) -> Result<Arc<Self>> {
        let (flags, file) = (libc::MAP_SHARED | libc::MAP_NORESERVE, file.as_raw_fd());
        // SAFETY: a mapping at an address of the kernel's choice disturbs nothing.
        let pages = unsafe {
            libc::mmap(
                ptr::null_mut(),
                len as usize,
                READ_WRITE,
                flags,
                file,
                offset as i64,
            )
        };
        crate::require(pages != libc::MAP_FAILED, Error::OutOfMemory)?;
        Ok(Self::new(pages.cast(), len, Source::SharedPages))
    }

    /// From now on the bytes are those of `blank`. What is written to an older region is lost.
    pub fn move_to(&self, blank: Arc<Self>) {
        for offset in (0..self.len).step_by(PAGE as usize) {
            let page = self.read(offset, PAGE.min(self.len - offset));
            // Pages that were never written stay uncommitted.
            if page[..] != [0; PAGE as usize][..page.len()] {
                blank.write(offset, &page);
            }
        }
        if self.moved.set(blank).is_ok() && matches!(self.source, Source::Pages) {
            // SAFETY: the pages are this backing's own, and stay accessible.
            unsafe { libc::madvise(self.host.cast(), self.len as usize, libc::MADV_DONTNEED) };
        }
    }

    pub(super) fn window(len: u64) -> Result<Arc<Self>> {
        Self::pages(len, libc::MAP_PRIVATE, Source::Window)
    }

    fn pages(len: u64, sharing: i32, source: Source) -> Result<Arc<Self>> {
        let host = map_pages(len, READ_WRITE, sharing)?;
        Ok(Self::new(host, len, source))
    }

    /// The gap after the allocation is opened too: neighbours then merge into one of the limited
    /// number of mappings that a process may have.
    pub(super) fn host_visible(len: u64) -> Result<Arc<Self>> {
        let range = arena::reserve_host_visible(len)?;
        let host = range.start as *mut u8;
        // SAFETY: the reservation owns these pages.
        unsafe { replace_pages(host, range.len, READ_WRITE)? };
        let source = Source::Arena(range);
        let pages = Self::new(host, len, source);
        pages.prefer_huge_pages();
        Ok(pages)
    }

    pub(super) fn of_program(pointer: Pointer, len: u64) -> Arc<Self> {
        let (host, source) = (pointer.0 as *mut u8, Source::Program);
        Self::new(host, len, source)
    }

    /// The whole mapping around a pageable address, for a device that takes page faults.
    pub fn pageable_region(address: u64) -> Option<Region> {
        let mapping = crate::os::readable_mapping(address).filter(|_| !arena::contains(address))?;
        let (start, len) = (mapping.range.start, mapping.range.end - mapping.range.start);
        Some(Self::of_program(Pointer(start), len).region(start, 0, len, mapping.is_writable))
    }

    /// Page faults dominate the first use of a buffer. Giant ones are likely to be used sparsely.
    fn prefer_huge_pages(&self) {
        if (4 << 20..=1 << 30).contains(&self.len) {
            // SAFETY: the advice changes no contents.
            unsafe { libc::madvise(self.host.cast(), self.len as usize, libc::MADV_HUGEPAGE) };
        }
    }

    pub fn host_address(&self) -> u64 {
        self.host as u64
    }

    fn at(&self, offset: u64, len: u64) -> *mut u8 {
        assert!(offset.checked_add(len).is_some_and(|end| end <= self.len));
        let host = self.moved.get().map_or(self.host, |moved| moved.host);
        host.wrapping_add(offset as usize)
    }

    /// Shows `len` bytes from `offset` to a kernel at `address`.
    pub fn region(self: &Arc<Self>, address: u64, offset: u64, len: u64, writable: bool) -> Region {
        let host = self.at(offset, len);
        assert_eq!(host as u64 % 8, address % 8);
        // SAFETY: the bytes are in bounds, live as long as the owner and are never borrowed.
        unsafe { Region::new(address, len, host, writable, self.clone()) }
    }

    /// All of it at its host address, if `address` is inside.
    pub fn identity_region(self: &Arc<Self>, address: u64) -> Option<Region> {
        let start = self.host_address();
        (address.wrapping_sub(start) < self.len).then(|| self.region(start, 0, self.len, true))
    }

    pub fn read(&self, offset: u64, len: u64) -> Vec<u8> {
        let (from, mut bytes) = (self.at(offset, len), vec![0; len as usize]);
        // SAFETY: both ranges are in bounds, and the vector is new.
        unsafe { ptr::copy_nonoverlapping(from, bytes.as_mut_ptr(), bytes.len()) };
        bytes
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) {
        // SAFETY: the destination is in bounds.
        unsafe {
            ptr::copy(
                bytes.as_ptr(),
                self.at(offset, bytes.len() as u64),
                bytes.len(),
            )
        };
    }

    /// Gives the only owner of new memory direct access to it.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        assert!(matches!(self.source, Source::Heap(_) | Source::Pages));
        // SAFETY: regions hold a share of the `Arc`, so `&mut self` shows that there are none.
        unsafe { std::slice::from_raw_parts_mut(self.host, self.len as usize) }
    }

    pub fn copy_from(&self, offset: u64, source: &Self, source_offset: u64, len: u64) {
        // SAFETY: both ranges are in bounds; they may overlap.
        unsafe {
            ptr::copy(
                source.at(source_offset, len),
                self.at(offset, len),
                len as usize,
            )
        };
    }

    /// Repeats `pattern` over `len` bytes, a multiple of its length.
    pub fn fill(&self, offset: u64, len: u64, pattern: &[u8]) {
        if pattern.iter().all(|&byte| byte == pattern[0]) {
            return self.fill_bytes(offset, len, pattern[0]);
        }
        self.write(offset, pattern);
        let mut filled = pattern.len() as u64;
        while filled < len {
            let chunk = filled.min(len - filled).min(64 << 10);
            self.copy_from(offset + filled, self, offset, chunk);
            filled += chunk;
        }
    }

    fn fill_bytes(&self, offset: u64, len: u64, byte: u8) {
        let start = self.at(offset, len);
        let is_private =
            matches!(self.source, Source::Pages | Source::Arena(_)) && self.moved.get().is_none();
        // Clearing a huge buffer must not commit it.
        if byte == 0 && len >= 64 << 20 && is_private {
            let head = start.align_offset(PAGE as usize) as u64;
            let whole = (len - head) / PAGE * PAGE;
            let pages = self.at(offset + head, whole).cast();
            // SAFETY: the pages are in bounds, and private ones read as zero afterwards.
            if unsafe { libc::madvise(pages, whole as usize, libc::MADV_DONTNEED) } == 0 {
                self.fill_bytes(offset, head, 0);
                return self.fill_bytes(offset + head + whole, len - head - whole, 0);
            }
        }
        // SAFETY: the range is in bounds.
        unsafe { ptr::write_bytes(start, byte, len as usize) };
    }

    pub fn u32_at(&self, offset: u64) -> &AtomicU32 {
        let word = self.at(offset, 4).cast::<u32>();
        assert!(word.is_aligned());
        // SAFETY: the word is in bounds and aligned, and lives as long as `self`.
        unsafe { AtomicU32::from_ptr(word) }
    }

    pub fn u64_at(&self, offset: u64) -> &AtomicU64 {
        let word = self.at(offset, 8).cast::<u64>();
        assert!(word.is_aligned());
        // SAFETY: as for `u32_at`.
        unsafe { AtomicU64::from_ptr(word) }
    }

    /// Makes part of a window show shared pages, or blank ones again.
    pub(super) fn show(&self, offset: u64, len: u64, pages: Option<&Self>) -> Result {
        assert!(matches!(self.source, Source::Window));
        let place = self.at(offset, len);
        let Some(pages) = pages else {
            // SAFETY: the window owns its pages, and they stay accessible.
            return unsafe { replace_pages(place, len, READ_WRITE) };
        };
        let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
        // SAFETY: as above. An old size of 0 maps shared pages again and leaves the first mapping.
        let shown = unsafe { libc::mremap(pages.at(0, len).cast(), 0, len as usize, flags, place) };
        crate::require(shown != libc::MAP_FAILED, Error::OutOfMemory)
    }
}

impl Drop for Backing {
    fn drop(&mut self) {
        // SAFETY: this is the last owner, and each kind is given back as it was obtained.
        unsafe {
            match &self.source {
                Source::Heap(layout) => std::alloc::dealloc(self.host, *layout),
                Source::Pages | Source::SharedPages | Source::Window => {
                    libc::munmap(self.host.cast(), self.len as usize);
                }
                Source::Arena(range) => _ = replace_pages(self.host, range.len, libc::PROT_NONE),
                Source::Program => {}
            }
        }
    }
}
