//! How much time and memory a job may take, and watching that it takes no more.

use std::time::{Duration, Instant};

use super::keeper::Keeper;
use super::waiting::POLL;

/// A job that passes any of these has timed out.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) time: Duration,
    /// Resident bytes, over all of its processes.
    pub(crate) memory: Option<u64>,
    /// A shorter time for a job that keeps a processor busy. A loaded machine does not use it up.
    pub(crate) busy: Option<Duration>,
}

impl From<Duration> for Limits {
    fn from(time: Duration) -> Self {
        Self { time, memory: None, busy: None }
    }
}

pub(super) struct Meter {
    limits: Limits,
    started: Instant,
    measured: Instant,
    /// The processor time that the job had used when it was first measured.
    used_before: Option<Duration>,
    is_too_busy: bool,
    pub(super) peak_memory: u64,
}

impl Meter {
    pub(super) fn start(limits: Limits) -> Self {
        let started = Instant::now();
        Self { limits, started, measured: started, used_before: None, is_too_busy: false, peak_memory: 0 }
    }

    pub(super) fn is_over(&mut self, keeper: &Keeper) -> bool {
        let (Limits { time, memory, busy }, elapsed) = (self.limits, self.started.elapsed());
        if (memory.is_some() || busy.is_some()) && self.measured.elapsed() >= POLL {
            let usage = keeper.usage();
            let used = usage.time.saturating_sub(*self.used_before.get_or_insert(usage.time));
            self.is_too_busy = busy.is_some_and(|most| used.min(elapsed) > most);
            (self.peak_memory, self.measured) = (self.peak_memory.max(usage.memory), Instant::now());
        }
        elapsed > time || self.is_too_busy || memory.is_some_and(|most| self.peak_memory > most)
    }
}
