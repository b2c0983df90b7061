//! Waiting that Ctrl-C or a deadline cuts short.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

pub(super) const POLL: Duration = Duration::from_millis(50);

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static DEADLINE: Mutex<Option<Instant>> = Mutex::new(None);

thread_local! {
    /// Set by another thread, to end the work that this one is doing within [`unless`].
    static CALLED_OFF: RefCell<Arc<AtomicBool>> = RefCell::default();
}

/// Makes Ctrl-C end the running job and unwind, where it would otherwise kill us outright.
pub(crate) fn catch_interrupts() -> Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, Arc::clone(&INTERRUPTED))?;
    }
    Ok(())
}

pub(crate) fn interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

/// Runs `work`, whose jobs and waits end at `deadline`; `None` if that cut it short.
pub(crate) fn until<T>(deadline: Instant, work: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
    let set = |new| std::mem::replace(&mut *DEADLINE.lock().unwrap_or_else(PoisonError::into_inner), new);
    let outer = set(None);
    let deadline = outer.map_or(deadline, |outer: Instant| outer.min(deadline));
    set(Some(deadline));
    let result = work();
    set(outer);
    match result {
        Err(_) if Instant::now() >= deadline && !interrupted() => Ok(None),
        result => result.map(Some),
    }
}

/// Runs `work` while another thread asks `is_pointless`. If it is, the work's jobs end and the result is `None`.
pub(crate) fn unless<T>(
    is_pointless: impl FnOnce() -> bool + Send,
    work: impl FnOnce() -> Result<T>,
) -> Result<Option<T>> {
    let answer = Arc::new(AtomicBool::new(false));
    let outer = CALLED_OFF.replace(Arc::clone(&answer));
    let result = std::thread::scope(|scope| {
        scope.spawn(|| answer.store(is_pointless(), Ordering::Relaxed));
        work()
    });
    CALLED_OFF.set(outer);
    if answer.load(Ordering::Relaxed) { Ok(None) } else { result.map(Some) }
}

/// Fails if the work in hand was interrupted, ran out of time or was called off.
pub(super) fn go_on() -> Result<()> {
    let deadline = *DEADLINE.lock().unwrap_or_else(PoisonError::into_inner);
    if interrupted() {
        bail!("interrupted");
    } else if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
        bail!("out of time");
    } else if CALLED_OFF.with_borrow(|flag| flag.load(Ordering::Relaxed)) {
        bail!("called off");
    }
    Ok(())
}

/// Sleeps briefly, for callers that wait on something else.
pub(crate) fn pause() -> Result<()> {
    std::thread::sleep(POLL);
    go_on()
}

/// Waits for blocking `work` on another thread, so that Ctrl-C still ends the wait.
pub(crate) fn wait_for<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let worker = std::thread::spawn(work);
    while !worker.is_finished() {
        pause()?;
    }
    worker.join().ok().context("lost track of a thread")
}
