//! What is running: one line on a terminal, or now and then a line in a log.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::text::{plain, print_to_stderr};

const BETWEEN_LINES: Duration = Duration::from_secs(10);

/// A terminal's line clears itself when this is dropped. A quick command writes nothing to a log.
pub(crate) fn start() -> impl Fn(&str) + Sync {
    start_after(BETWEEN_LINES)
}

/// For a command that is always worth a line in a log.
pub(crate) fn start_at_once() -> impl Fn(&str) + Sync {
    start_after(Duration::ZERO)
}

fn start_after(quiet: Duration) -> impl Fn(&str) + Sync {
    let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
    let bar = ProgressBar::new_spinner()
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
        .with_finish(ProgressFinish::AndClear);
    let (started, due) = (Instant::now(), Mutex::new(quiet));
    move |message| {
        let mut due = due.lock().unwrap_or_else(PoisonError::into_inner);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
            bar.set_message(plain(message));
        } else if started.elapsed() >= *due {
            *due = started.elapsed() + BETWEEN_LINES;
            print_to_stderr(&format!("git stdd: {}s: {}\n", started.elapsed().as_secs(), plain(message)));
        }
    }
}
