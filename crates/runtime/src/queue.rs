//! Tasks that run in order, some time after they are queued.
//!
//! A thread that waits for a task runs the queue itself up to that task. A worker thread exists only
//! for work that nothing waits for, such as a kernel that the host polls through memory.

use std::{
    cell::Cell,
    collections::VecDeque,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, Condvar, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use crate::{lock, report};

/// A longer backlog starts at once, which bounds its memory.
const MAX_RESTING_TASKS: u64 = 4096;
/// A delay that runs out is halved, down to this, since the host may be polling memory.
const SHORTENED_DELAY: Duration = Duration::from_millis(4);
const WORKER_LINGERS: Duration = Duration::from_secs(1);

pub(crate) struct Queue {
    /// Whether it keeps order with the null stream.
    pub is_blocking: bool,
    state: Mutex<State>,
    task_finished: Condvar,
    worker_needed: Condvar,
}

#[derive(Default)]
struct State {
    /// How long a new task rests.
    delay: Duration,
    tasks: VecDeque<Task>,
    queued: u64,
    finished: u64,
    /// Tasks up to this count start without their delay.
    demanded: u64,
    last_queued_at: Option<Instant>,
    /// The thread that is inside a task.
    runner: Option<usize>,
    waiters: usize,
    worker: Worker,
}

struct Task {
    due: Instant,
    run: Box<dyn FnOnce() + Send>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Worker {
    #[default]
    Absent,
    /// It will look at the queue again only when told.
    Parked,
    Active,
}

/// The moment when a queue has finished a given task.
#[derive(Clone)]
pub(crate) struct Point {
    queue: Arc<Queue>,
    count: u64,
    pub queued_at: Instant,
}

/// Unlike a `ThreadId`, this can be had while the process exits.
pub(crate) fn this_thread() -> usize {
    thread_local!(static MARKER: u8 = const { 0 });
    MARKER.with(|marker| std::ptr::from_ref(marker).addr())
}

/// How many of the program's threads are waiting for a task.
static HOST_WAITS: AtomicUsize = AtomicUsize::new(0);

thread_local!(static IS_WORKER: Cell<bool> = const { Cell::new(false) });

pub(crate) fn host_is_waiting() -> bool {
    HOST_WAITS.load(Relaxed) > 0
}

type Locked<'a> = MutexGuard<'a, State>;

impl Queue {
    pub fn new(delay: Duration, is_blocking: bool) -> Arc<Self> {
        Arc::new(Self {
            is_blocking,
            state: Mutex::new(State {
                delay,
                ..State::default()
            }),
            task_finished: Condvar::new(),
            worker_needed: Condvar::new(),
        })
    }

    /// `will_wait` promises a wait on the result, which spares waking the worker.
    pub fn push(self: &Arc<Self>, will_wait: bool, run: Box<dyn FnOnce() + Send>) -> Point {
        let now = Instant::now();
        let mut state = lock(&self.state);
        let due = now + state.delay;
        state.tasks.push_back(Task { due, run });
        state.queued += 1;
        state.last_queued_at = Some(now);
        let count = state.queued;
        if count - state.finished.max(state.demanded) > MAX_RESTING_TASKS {
            self.demand(&mut state, count);
        } else if !will_wait {
            self.hand_to_worker(&mut state);
        }
        Point {
            queue: self.clone(),
            count,
            queued_at: now,
        }
    }

    /// The end of the queued work, unless all is done.
    pub fn end(self: &Arc<Self>) -> Option<Point> {
        let state = lock(&self.state);
        let queued_at = state.last_queued_at?;
        (state.finished < state.queued).then(|| Point {
            queue: self.clone(),
            count: state.queued,
            queued_at,
        })
    }

    fn demand(self: &Arc<Self>, state: &mut State, count: u64) {
        if state.demanded < count {
            state.demanded = count;
            self.hand_to_worker(state);
            self.worker_needed.notify_one();
        }
    }

    /// Sees to it that the remaining tasks run even if nothing waits for them.
    fn hand_to_worker(self: &Arc<Self>, state: &mut State) {
        if state.tasks.is_empty() || state.runner.is_some() {
            return;
        }
        match std::mem::replace(&mut state.worker, Worker::Active) {
            Worker::Active => {}
            Worker::Parked => self.worker_needed.notify_one(),
            Worker::Absent => {
                let queue = self.clone();
                let thread = std::thread::Builder::new().name("wavelift-stream".into());
                // Without a worker the tasks still run at the next wait.
                if thread
                    .stack_size(8 << 20)
                    .spawn(move || queue.work())
                    .is_err()
                {
                    state.worker = Worker::Absent;
                }
            }
        }
    }

    fn run_next<'a>(&'a self, mut state: Locked<'a>) -> Locked<'a> {
        let Some(task) = state.tasks.pop_front() else {
            return state;
        };
        state.runner = Some(this_thread());
        drop(state);
        if catch_unwind(AssertUnwindSafe(task.run)).is_err() {
            report::panicked("queued work");
        }
        let mut state = lock(&self.state);
        state.runner = None;
        state.finished += 1;
        if state.waiters > 0 {
            self.task_finished.notify_all();
        }
        state
    }

    fn work(&self) {
        IS_WORKER.set(true);
        let mut state = lock(&self.state);
        let mut has_rested = false;
        loop {
            let next = state.tasks.front().filter(|_| state.runner.is_none());
            let rest = next.map(|task| task.due.saturating_duration_since(Instant::now()));
            if rest.is_some_and(|rest| rest.is_zero() || state.finished < state.demanded) {
                if std::mem::take(&mut has_rested) && state.delay > SHORTENED_DELAY {
                    state.delay /= 2;
                }
                state = self.run_next(state);
                continue;
            }
            state.worker = rest.map_or(Worker::Parked, |_| Worker::Active);
            let woken = self
                .worker_needed
                .wait_timeout(state, rest.unwrap_or(WORKER_LINGERS));
            let timeout;
            (state, timeout) = woken.unwrap_or_else(PoisonError::into_inner);
            has_rested = timeout.timed_out();
            if has_rested && state.worker == Worker::Parked {
                state.worker = Worker::Absent;
                return;
            }
        }
    }
}

impl Point {
    pub fn is_on(&self, queue: &Arc<Queue>) -> bool {
        Arc::ptr_eq(&self.queue, queue)
    }

    pub fn wait(&self) {
        let is_host = usize::from(!IS_WORKER.get());
        HOST_WAITS.fetch_add(is_host, Relaxed);
        self.reach();
        HOST_WAITS.fetch_sub(is_host, Relaxed);
    }

    fn reach(&self) {
        let queue = &self.queue;
        let mut state = lock(&queue.state);
        while state.finished < self.count {
            match state.runner {
                None => state = queue.run_next(state),
                // A callback that frees memory or exits would wait for itself.
                Some(thread) if thread == this_thread() => return,
                Some(_) => {
                    state.waiters += 1;
                    let woken = queue.task_finished.wait(state);
                    state = woken.unwrap_or_else(PoisonError::into_inner);
                    state.waiters -= 1;
                }
            }
        }
        queue.hand_to_worker(&mut state);
    }

    /// Whether the point has been reached. Asking starts the work, so a polling loop ends soon.
    pub fn poll(&self) -> bool {
        let mut state = lock(&self.queue.state);
        if state.finished < self.count {
            self.queue.demand(&mut state, self.count);
        }
        state.finished >= self.count
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_wait_runs_earlier_tasks_in_order_and_no_later_ones() {
        let queue = Queue::new(Duration::from_secs(3600), true);
        let (sender, ran) = mpsc::channel();
        let points = [0, 1, 2].map(|index| {
            let sender = sender.clone();
            queue.push(false, Box::new(move || sender.send(index).unwrap()))
        });
        assert_eq!(ran.try_iter().count(), 0);
        points[1].wait();
        assert_eq!(ran.try_iter().collect::<Vec<_>>(), [0, 1]);
        assert!(!points[2].poll());
        assert_eq!(ran.recv(), Ok(2));
    }

    #[test]
    fn work_that_nothing_waits_for_still_runs() {
        let queue = Queue::new(Duration::from_millis(1), true);
        let (sender, ran) = mpsc::channel();
        for index in 0..50 {
            let sender = sender.clone();
            queue.push(true, Box::new(|| ())).wait();
            queue.push(false, Box::new(move || sender.send(index).unwrap()));
            assert_eq!(ran.recv(), Ok(index));
        }
    }
}
