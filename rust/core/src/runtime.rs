//! Where a kernel runs: the instruction set, the threads, and the way to stop early.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, OnceLock};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use fearless_simd::Level;
use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

/// How often the caller is asked whether to stop.
const POLL: Duration = Duration::from_millis(50);
/// The work, in nanoseconds, that repays waking one more thread.
const WORK_PER_THREAD: usize = 60_000;
/// The work, in nanoseconds, that is handed to a thread at a time.
const WORK_PER_TASK: usize = 20_000;
/// Enough tasks that a thread which starts late, or is slowed, holds up the others little.
const STREAMS_PER_THREAD: usize = 8;
/// In nanoseconds; far below [`POLL`].
const LONGEST_STREAM: usize = 1_000_000;

/// The setting of one call. The calling thread does its share of the work.
pub struct Runtime<'a> {
    pub level: Level,
    pub threads: usize,
    interrupted: &'a (dyn Fn() -> bool + Sync),
    caller: ThreadId,
    start: Instant,
    polls: AtomicU64,
    failure: OnceLock<Error>,
}

impl<'a> Runtime<'a> {
    /// `interrupted` is called now and then, on this thread only.
    pub fn new(threads: usize, interrupted: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self {
            level: Level::new(),
            threads,
            interrupted,
            caller: thread::current().id(),
            start: Instant::now(),
            polls: AtomicU64::new(0),
            failure: OnceLock::new(),
        }
    }

    /// Fails once the call has been interrupted, or has failed on another thread.
    pub(crate) fn check(&self) -> Result<()> {
        if self.failure.get().is_none() && thread::current().id() == self.caller {
            let due = self.start.elapsed().div_duration_f64(POLL) as u64;
            if due > self.polls.load(Relaxed) {
                self.polls.store(due, Relaxed);
                if (self.interrupted)() {
                    self.failure.get_or_init(|| Error::Interrupted);
                }
            }
        }
        self.failure.get().map_or(Ok(()), |&error| Err(error))
    }

    /// Whether work of `cost` nanoseconds would be shared among threads.
    pub(crate) fn would_share(&self, cost: usize) -> bool {
        self.threads.min(cost / WORK_PER_THREAD) > 1
    }

    /// How many of `n_rows` make one task, when each costs about `cost` nanoseconds and they stream
    /// through memory. Threads that take turns over short stretches defeat the prefetcher.
    pub(crate) fn rows_per_stream(&self, n_rows: usize, cost: usize) -> usize {
        let even_share = n_rows / (STREAMS_PER_THREAD * self.threads);
        even_share.min(LONGEST_STREAM / cost.max(1)).max(rows_per_task(cost))
    }

    /// Runs `work` on every task. Each thread makes its own scratch space with `scratch`.
    ///
    /// `cost` is a rough total in nanoseconds, and only decides how many threads take part.
    pub(crate) fn for_each<Task, Scratch>(
        &self,
        tasks: impl ExactSizeIterator<Item = Task> + Send,
        cost: usize,
        scratch: impl Fn() -> Result<Scratch> + Sync,
        work: impl Fn(&mut Scratch, Task) -> Result<()> + Sync,
    ) -> Result<()> {
        let threads = self.threads.min(tasks.len()).min(cost / WORK_PER_THREAD);
        let tasks = Mutex::new(tasks);
        let next = || tasks.lock().ok()?.next();
        let drain = || {
            let mut scratch = scratch()?;
            while let Some(task) = next() {
                self.check()?;
                work(&mut scratch, task)?;
            }
            Ok(())
        };
        self.on_threads(threads, &drain)
    }

    fn on_threads(&self, threads: usize, work: &(dyn Fn() -> Result<()> + Sync)) -> Result<()> {
        if threads < 2 {
            return work();
        }
        let run = || {
            if let Err(error) = work() {
                self.failure.get_or_init(|| error);
            }
        };
        let pool = Pool::take(threads - 1);
        match &pool.helpers {
            Some(helpers) => helpers.in_place_scope(|scope| {
                let (busy, done) = mpsc::channel::<()>();
                for busy in vec![busy; threads - 1] {
                    scope.spawn(|_| {
                        run();
                        drop(busy);
                    });
                }
                run();
                self.wait(&done);
            }),
            None => run(),
        }
        POOL.set(Some(pool));
        self.check()
    }

    /// Waits for a message, for the end of every sender, or for a failure.
    fn wait<M>(&self, channel: &Receiver<M>) -> Option<M> {
        // Helpers mostly finish within one task's time, which is less than a sleep would cost.
        let start = Instant::now();
        while self.check().is_ok() {
            let brief = start.elapsed() < Duration::from_nanos(5 * WORK_PER_TASK as u64);
            match channel.recv_timeout(if brief { Duration::ZERO } else { POLL }) {
                Err(RecvTimeoutError::Timeout) => thread::yield_now(),
                outcome => return outcome.ok(),
            }
        }
        None
    }

    /// Runs a step that has no place to stop. If the call is interrupted, it ends unobserved.
    pub(crate) fn abandonable<M: Send + 'static>(
        &self,
        step: impl FnOnce() -> M + Send + 'static,
    ) -> Result<M> {
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new()
            .spawn(move || sender.send(step()).is_ok())
            .map_err(|_| Error::OutOfMemory)?;
        let outcome = self.wait(&receiver);
        self.check()?;
        Ok(outcome.expect("the step panicked"))
    }
}

/// How many rows make one task, when each costs about `cost` nanoseconds.
pub fn rows_per_task(cost: usize) -> usize {
    (WORK_PER_TASK / cost.max(1)).max(1)
}

/// The helpers of one calling thread. No lock is shared, so a fork cannot inherit one held.
struct Pool {
    process: u32,
    helpers: Option<ThreadPool>,
}

thread_local! {
    static POOL: RefCell<Option<Pool>> = const { RefCell::new(None) };
}

impl Pool {
    /// This thread's pool with at least `size` helpers, or with none if the system refuses threads.
    fn take(size: usize) -> Self {
        let process = std::process::id();
        let enough = |helpers: &ThreadPool| helpers.current_num_threads() >= size;
        let usable =
            |pool: &Self| pool.process == process && pool.helpers.as_ref().is_some_and(enough);
        POOL.take().filter(usable).unwrap_or_else(|| {
            let builder = ThreadPoolBuilder::new().num_threads(size);
            Self { process, helpers: builder.thread_name(|_| "bearingfast".into()).build().ok() }
        })
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // After a fork the helpers are gone, and telling them to end could hang.
        if self.process != std::process::id() {
            std::mem::forget(self.helpers.take());
        }
    }
}
