//! Turns a lack of memory into an error, where Rust would abort the process.
//!
//! Buffers as large as the data are made through [`filled`], [`collected`] and their like, which unwind to
//! the nearest [`guarded`] when there is no room. All other allocations are covered by a reserve of address
//! space, which is never touched and so takes no real memory. [`Allocator`] gives it up when one fails, and
//! the work lives on it until its next `Job::check`.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytemuck::Zeroable;

use crate::{Error, Result};

/// More than the 64 MiB that glibc takes at once for one thread's heap.
const USUAL_RESERVE: usize = 96 << 20;
/// A need below this is left to the usual reserve, so that short calls change nothing.
const SMALL_NEED: usize = 8 << 20;
/// Rounds of 10 ms in which other threads may stop and free their memory.
const MOST_RETRIES: usize = 100;

static SHORTAGES: AtomicUsize = AtomicUsize::new(0);
static IS_SPENT: AtomicBool = AtomicBool::new(false);
static RESERVE: Mutex<Reserve> = Mutex::new(Reserve { address: 0, size: 0, needed: 0 });

thread_local!(static MAY_FAIL: Cell<bool> = const { Cell::new(false) });

/// How often memory has run out so far. Work must stop once this changes.
pub fn shortages() -> usize {
    SHORTAGES.load(Relaxed)
}

/// Runs `work`, which takes at most `spare` bytes in the ordinary way between two checks.
pub fn guarded<T>(spare: usize, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let spare = if spare < SMALL_NEED { 0 } else { spare };
    let is_ready = Reserve::get().change(|needed| needed.saturating_add(spare));
    let outcome = is_ready.then(|| catch_unwind(AssertUnwindSafe(work)));
    Reserve::get().change(|needed| needed.saturating_sub(spare));
    match outcome {
        Some(Ok(result)) => result,
        Some(Err(payload)) if !payload.is::<Shortage>() => resume_unwind(payload),
        _ => Err(Error::OutOfMemory),
    }
}

/// `vec![0; length]`, whose pages cost nothing until they are written.
pub fn zeros<T: Zeroable>(length: usize) -> Vec<T> {
    attempt(|| bytemuck::allocation::try_zeroed_vec(length).ok())
}

/// `vec![value; length]`.
pub fn filled<T: Clone>(value: T, length: usize) -> Vec<T> {
    let mut items = Vec::new();
    items.with_room(length).resize(length, value);
    items
}

/// `items.collect()`, with room for the most that they may be.
pub fn collected<T>(items: impl Iterator<Item = T>) -> Vec<T> {
    let (least, most) = items.size_hint();
    let mut all = Vec::new();
    all.with_room(most.unwrap_or(least)).extend(items);
    all
}

/// Comes before a step that makes many buffers in the ordinary way, of about `n_bytes` in all.
pub fn expect(n_bytes: usize) {
    if n_bytes >= SMALL_NEED {
        black_box(Vec::<u8>::new().with_room(n_bytes));
    }
}

pub trait Room {
    /// Makes room for `length` items in all.
    fn with_room(&mut self, length: usize) -> &mut Self;
}

impl<T> Room for Vec<T> {
    #[inline(always)]
    fn with_room(&mut self, length: usize) -> &mut Self {
        if length > self.capacity() {
            attempt(|| self.try_reserve(length - self.len()).ok());
        }
        self
    }
}

struct Shortage;

#[cold]
#[inline(never)]
fn attempt<T>(allocate: impl FnOnce() -> Option<T>) -> T {
    MAY_FAIL.set(true);
    // What the reserve has set free is for those that cannot stop.
    let outcome = if IS_SPENT.load(Relaxed) { None } else { allocate() };
    MAY_FAIL.set(false);
    outcome.unwrap_or_else(|| {
        Reserve::give_up();
        resume_unwind(Box::new(Shortage))
    })
}

struct Reserve {
    address: usize,
    size: usize,
    /// What the running calls have asked for, beyond the usual.
    needed: usize,
}

impl Reserve {
    fn get() -> MutexGuard<'static, Self> {
        RESERVE.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn give_up() {
        SHORTAGES.fetch_add(1, Relaxed);
        IS_SPENT.store(true, Relaxed);
        Self::get().resize(0);
    }

    /// Whether what is needed could be had. Of the usual reserve, a part will do.
    fn change(&mut self, needed: impl FnOnce(usize) -> usize) -> bool {
        self.needed = needed(self.needed);
        IS_SPENT.store(false, Relaxed);
        (0..6).any(|halvings| self.resize(self.needed.saturating_add(USUAL_RESERVE >> halvings)))
    }

    fn resize(&mut self, size: usize) -> bool {
        let layout = |size| Layout::array::<u8>(size).ok().filter(|_| size > 0);
        if size != self.size {
            if let Some(held) = layout(self.size) {
                // SAFETY: the block came from `System` with this layout, and nothing else knows it.
                unsafe { System.dealloc(self.address as *mut u8, held) };
            }
            // SAFETY: the size is not zero.
            self.address = layout(size).map_or(0, |wanted| unsafe { System.alloc(wanted) } as usize);
            self.size = if self.address == 0 { 0 } else { size };
        }
        size == self.size
    }
}

/// The system's allocator, which falls back on the reserve. The extension module installs it.
pub struct Allocator;

impl Allocator {
    #[inline(always)]
    fn persisting(size: usize, allocate: impl Fn() -> *mut u8) -> *mut u8 {
        let block =
            Some(allocate()).filter(|block| !block.is_null()).unwrap_or_else(|| Self::retry(&allocate));
        // As NumPy does: a fault for every small page can take as long as filling the block.
        #[cfg(target_os = "linux")]
        if size >= 4 << 20 && !block.is_null() {
            let lead = block.addr() % 4096;
            // SAFETY: this is only advice, and changes no contents.
            unsafe { libc::madvise(block.wrapping_sub(lead).cast(), lead + size, libc::MADV_HUGEPAGE) };
        }
        #[cfg(not(target_os = "linux"))]
        let _ = size;
        block
    }

    #[cold]
    fn retry(allocate: &dyn Fn() -> *mut u8) -> *mut u8 {
        for _ in 0..if MAY_FAIL.get() { 0 } else { MOST_RETRIES } {
            Reserve::give_up();
            let block = allocate();
            if !block.is_null() {
                return block;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        std::ptr::null_mut()
    }
}

// SAFETY: every call is passed on to `System` as it came, and repeated only if it failed and so changed nothing.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        Self::persisting(layout.size(), || unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        Self::persisting(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        Self::persisting(size, || unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reserve_that_cannot_be_had_is_an_error() {
        assert_eq!(guarded(usize::MAX / 4, || Ok(())), Err(Error::OutOfMemory));
    }
}
