//! Where CPU stages run.

use std::fmt;

use crate::stage::Task;

/// Runs CPU stages. The pipeline keeps `Ordered` stages and results in order itself.
pub trait Executor: Send + Sync {
    /// Has [`Job::run`] called, now or later, on any thread. A job that is dropped fails its stage.
    fn spawn(&self, job: Job);
}

/// One CPU stage on one frame.
pub struct Job {
    pub(crate) task: Task,
    pub(crate) priority: i32,
}

impl Job {
    /// Runs the stage and reports to the pipeline. It catches the stage's panics.
    pub fn run(self) {
        self.task.run();
    }

    /// Higher ones should go first.
    pub fn priority(&self) -> i32 {
        self.priority
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").field("priority", &self.priority).finish_non_exhaustive()
    }
}

/// Runs each job at once, within the caller's call to the pipeline.
#[derive(Clone, Copy, Debug, Default)]
pub struct Inline;

impl Executor for Inline {
    fn spawn(&self, job: Job) {
        job.run();
    }
}

#[cfg(not(target_arch = "wasm32"))]
pub use workers::Workers;

#[cfg(not(target_arch = "wasm32"))]
mod workers {
    use std::{
        cmp::Reverse,
        collections::BTreeMap,
        sync::{Arc, Condvar, Mutex, PoisonError},
    };

    use super::{Executor, Job};
    use crate::{Error, Result, lock};

    const MAX_THREADS: usize = 1024;

    /// Persistent threads that take jobs by priority, and then in order. Pipelines may share them.
    ///
    /// Once it is dropped, each thread ends after the job that it is running.
    pub struct Workers {
        shared: Arc<(Mutex<Queue>, Condvar)>,
    }

    #[derive(Default)]
    struct Queue {
        jobs: BTreeMap<(Reverse<i32>, u64), Job>,
        arrivals: u64,
        is_closed: bool,
    }

    impl Workers {
        /// Starts from 1 to 1,024 threads.
        pub fn new(threads: usize) -> Result<Self> {
            if !(1..=MAX_THREADS).contains(&threads) {
                return Err(Error::invalid(
                    "threads",
                    format!("is {threads}, but must be from 1 to {MAX_THREADS}"),
                ));
            }
            let workers = Self { shared: Arc::default() };
            for _ in 0..threads {
                let shared = workers.shared.clone();
                let work = move || std::iter::from_fn(|| next_job(&shared)).for_each(Job::run);
                let started = std::thread::Builder::new().name("pipeline worker".into()).spawn(work);
                started
                    .map_err(|error| Error::invalid("threads", format!("could not all start: {error}")))?;
            }
            Ok(workers)
        }
    }

    fn next_job((queue, changed): &(Mutex<Queue>, Condvar)) -> Option<Job> {
        let waited = changed.wait_while(lock(queue), |queue| queue.jobs.is_empty() && !queue.is_closed);
        let mut queue = waited.unwrap_or_else(PoisonError::into_inner);
        queue.jobs.pop_first().filter(|_| !queue.is_closed).map(|(_, job)| job)
    }

    impl Executor for Workers {
        fn spawn(&self, job: Job) {
            let mut queue = lock(&self.shared.0);
            queue.arrivals += 1;
            let place = (Reverse(job.priority), queue.arrivals);
            queue.jobs.insert(place, job);
            self.shared.1.notify_one();
        }
    }

    impl Drop for Workers {
        fn drop(&mut self) {
            lock(&self.shared.0).is_closed = true;
            self.shared.1.notify_all();
        }
    }
}
