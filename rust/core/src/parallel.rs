//! The one parallel loop: results in order, progress, and Ctrl-C.
//!
//! Work is cut into items whose results depend on the item alone, so the thread count never shows.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result, memory};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Is told how many steps are done, on the thread that started the job, and answers whether to go on.
pub type Watcher<'a> = &'a (dyn Fn(usize) -> bool + Sync);

pub struct Job<'a> {
    threads: usize,
    /// Its watcher is another job, which any thread may ask.
    nested: bool,
    watcher: Watcher<'a>,
    last_poll: Mutex<Instant>,
    cancelled: AtomicBool,
    steps: AtomicUsize,
    /// How often memory had run out before it began.
    shortages: usize,
}

impl<'a> Job<'a> {
    pub fn new(threads: usize, watcher: Watcher<'a>) -> Self {
        Self {
            threads: threads.max(1),
            nested: false,
            watcher,
            last_poll: Mutex::new(Instant::now()),
            cancelled: AtomicBool::new(false),
            steps: AtomicUsize::new(0),
            shortages: memory::shortages(),
        }
    }

    pub fn unwatched(threads: usize) -> Self {
        Self::new(threads, &|_| true)
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Counts finished steps for the progress bar.
    pub fn advance(&self, steps: usize) {
        self.steps.fetch_add(steps, Relaxed);
    }

    pub fn steps(&self) -> usize {
        self.steps.load(Relaxed)
    }

    /// Fails once the job is cancelled or short of memory. [`Job::map`] calls it for every item, and a long
    /// item calls it too.
    pub fn check(&self) -> Result<()> {
        if self.nested {
            self.poll();
        } else if rayon::current_thread_index().is_none() {
            let mut last_poll = self.last_poll.lock().unwrap_or_else(PoisonError::into_inner);
            if last_poll.elapsed() >= POLL_INTERVAL {
                self.poll();
                *last_poll = Instant::now();
            }
        }
        if memory::shortages() != self.shortages {
            return Err(Error::OutOfMemory);
        }
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    fn poll(&self) {
        if !self.cancelled.load(Relaxed) && !(self.watcher)(self.steps()) {
            self.cancelled.store(true, Relaxed);
        }
    }

    /// Runs one item's `work` on the current thread alone. It can be cancelled, but its steps are not counted.
    pub fn alone<T>(&self, work: impl FnOnce(&Job) -> T) -> T {
        let watcher = |_| self.check().is_ok();
        work(&Job { nested: true, shortages: self.shortages, ..Job::new(1, &watcher) })
    }

    /// Applies `work` to every item. Calls may nest.
    pub fn map<I, T>(&self, items: I, work: impl Fn(I::Item) -> Result<T> + Sync) -> Result<Vec<T>>
    where
        I: IntoIterator<IntoIter: ExactSizeIterator + Send>,
        T: Send,
    {
        self.map_with(items, || (), |(), item| work(item))
    }

    /// [`Job::map`] with scratch space, made once a thread. Results must not depend on what it held before.
    pub fn map_with<I, S, T>(
        &self,
        items: I,
        scratch: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, I::Item) -> Result<T> + Sync,
    ) -> Result<Vec<T>>
    where
        I: IntoIterator<IntoIter: ExactSizeIterator + Send>,
        T: Send,
    {
        let items = items.into_iter();
        let step = |scratch: &mut S, item| self.check().and_then(|()| work(scratch, item));
        let workers = self.threads.min(items.len());
        if workers <= 1 {
            let mut scratch = scratch();
            return items.map(|item| step(&mut scratch, item)).collect();
        }

        let queue = Mutex::new(items.enumerate());
        let failed = AtomicBool::new(false);
        let next = || queue.lock().ok().filter(|_| !failed.load(Relaxed))?.next();
        let drain = |_| {
            let (mut own, mut results) = (None, Vec::new());
            while let Some((index, item)) = next() {
                let result = step(own.get_or_insert_with(&scratch), item);
                if result.is_err() {
                    failed.store(true, Relaxed);
                }
                results.push((index, result));
            }
            results
        };
        let mut results: Vec<_> =
            self.in_pool(|| Ok((0..workers).into_par_iter().flat_map_iter(drain).collect()))?;
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Moves `work` onto the pool while this thread keeps polling. Around many short calls of [`Job::map`]
    /// it saves a hand-over for each.
    pub fn in_pool<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        if self.threads == 1 || rayon::current_thread_index().is_some() {
            return work();
        }
        let (sender, receiver) = mpsc::channel();
        pool(self.threads)?.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(work())));
            loop {
                match receiver.recv_timeout(POLL_INTERVAL) {
                    Ok(result) => return result,
                    Err(mpsc::RecvTimeoutError::Timeout) => self.poll(),
                    // The work panicked, and the scope raises that as it closes.
                    Err(mpsc::RecvTimeoutError::Disconnected) => return Err(Error::Cancelled),
                }
            }
        })
    }
}

/// Each calling thread keeps its own pool, so no lock can be caught held by a `fork`.
fn pool(threads: usize) -> Result<Rc<ThreadPool>> {
    struct Cached {
        process: u32,
        pool: Rc<ThreadPool>,
    }
    impl Drop for Cached {
        fn drop(&mut self) {
            if self.process != std::process::id() {
                // The threads stayed in the parent process, and cannot be told to stop.
                std::mem::forget(Rc::clone(&self.pool));
            }
        }
    }
    thread_local!(static CACHED: RefCell<Option<Cached>> = const { RefCell::new(None) });

    CACHED.with_borrow_mut(|slot| {
        let process = std::process::id();
        if let Some(cached) = slot
            && cached.process == process
            && cached.pool.current_num_threads() == threads
        {
            return Ok(Rc::clone(&cached.pool));
        }
        let pool = ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .map(Rc::new)
            // The system has no room for their stacks, or allows no more of them.
            .map_err(|_| Error::OutOfMemory)?;
        *slot = Some(Cached { process, pool: Rc::clone(&pool) });
        Ok(pool)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_results_come_in_order() {
        for threads in [1, 3] {
            let job = Job::unwatched(threads);
            let table = job.map(0..20, |i| job.map(0..5, |j| Ok(5 * i + j))).unwrap();
            assert_eq!(table.concat(), (0..100).collect::<Vec<_>>());
        }
    }

    #[test]
    fn the_first_error_wins() {
        let fail = |i: usize| if i >= 7 { Err(Error::Invalid(i.to_string())) } else { Ok(()) };
        assert_eq!(Job::unwatched(3).map(0..50, fail), Err(Error::Invalid("7".into())));
    }

    #[test]
    fn the_watcher_stops_endless_work() {
        for threads in [1, 2] {
            let job = Job::new(threads, &|_| false);
            let endless = |_| -> Result<()> {
                loop {
                    job.check()?;
                }
            };
            assert_eq!(job.map(0..4, endless), Err(Error::Cancelled));
        }
    }
}
