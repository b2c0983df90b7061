//! One line on a terminal that says what is running.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Draws nothing unless stderr is a terminal, and clears itself when dropped.
pub(crate) fn start() -> impl Fn(&str) + Sync {
    let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
    let bar = ProgressBar::new_spinner()
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
        .with_finish(ProgressFinish::AndClear);
    move |message| {
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
            bar.set_message(super::text::plain(message));
        }
    }
}
