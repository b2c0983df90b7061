//! What is running: one line on a terminal, or now and then a line in a log.

use std::io::IsTerminal;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::text::{plain, print_to_stderr};

const BETWEEN_LINES: Duration = Duration::from_secs(10);

/// A terminal's line clears itself when this is dropped. A quick command writes nothing to a log.
pub(crate) fn start() -> impl Fn(&str) + Sync {
    let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
    let bar = ProgressBar::new_spinner()
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
        .with_finish(ProgressFinish::AndClear);
    let log = bar.is_hidden().then(Log::start);
    move |message| match &log {
        Some(log) => log.set(plain(message)),
        None => {
            bar.enable_steady_tick(Duration::from_millis(120));
            bar.set_message(plain(message));
        }
    }
}

/// For a command that is always worth a line in a log.
pub(crate) fn start_with(message: &str) -> impl Fn(&str) + Sync + use<> {
    if !std::io::stderr().is_terminal() {
        print_to_stderr(&format!("git stdd: {}\n", plain(message)));
    }
    start()
}

/// Writes the latest message at intervals, so that a long run of the tests is not taken for a hang.
struct Log {
    latest: Arc<Mutex<String>>,
    /// The writer ends when this is dropped.
    _alive: Sender<()>,
}

impl Log {
    fn start() -> Self {
        let (started, (alive, ended)) = (Instant::now(), channel());
        let log = Self { latest: Arc::default(), _alive: alive };
        let latest = Arc::clone(&log.latest);
        thread::spawn(move || {
            while ended.recv_timeout(BETWEEN_LINES) == Err(RecvTimeoutError::Timeout) {
                let message = latest.lock().unwrap_or_else(PoisonError::into_inner).clone();
                if !message.is_empty() {
                    print_to_stderr(&format!("git stdd: {}s: {message}\n", started.elapsed().as_secs()));
                }
            }
        });
        log
    }

    fn set(&self, message: String) {
        *self.latest.lock().unwrap_or_else(PoisonError::into_inner) = message;
    }
}
