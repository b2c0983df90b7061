//! The log that `GIT_STDD_LOG` turns on: a line on stderr for each command, within the spans that say why it ran.

use std::io::{self, Write};
use std::process::Command;
use std::time::Instant;

use super::exit::Exit;
use crate::secret;

/// Turns the log on if the variable is set. Without it, spans and events do nothing.
pub(crate) fn log_if_asked() {
    if std::env::var_os("GIT_STDD_LOG").is_some_and(|value| !value.is_empty() && value != "0") {
        let format = tracing_subscriber::fmt().with_timer(tracing_subscriber::fmt::time::uptime());
        let format = format.with_level(false).with_target(false).log_internal_errors(false);
        let _ = format.with_writer(|| MaskedStderr).try_init();
    }
}

/// It is given a whole event in each write, so no secret is split between two.
struct MaskedStderr;

impl Write for MaskedStderr {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        io::stderr().write_all(secret::mask(&String::from_utf8_lossy(event)).as_bytes())?;
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A command that is running. It is logged when dropped, so one that is cut short is logged too.
pub(super) struct LogEntry {
    /// The command and its folder; `None` if the log is off.
    description: Option<String>,
    started: Instant,
    exit: Option<Exit>,
}

impl LogEntry {
    pub(super) fn start(command: &Command) -> Self {
        let description = tracing::enabled!(tracing::Level::INFO).then(|| {
            let words = [command.get_program()].into_iter().chain(command.get_args());
            let text = secret::mask_command(&Vec::from_iter(words.map(|it| it.to_string_lossy())).join(" "));
            let folder = std::path::absolute(command.get_current_dir().unwrap_or(".".as_ref()));
            format!("`{}` in {}", text.replace('\n', "\\n"), folder.unwrap_or_default().display())
        });
        Self { description, started: Instant::now(), exit: None }
    }

    pub(super) fn end(mut self, exit: Exit) {
        self.exit = Some(exit);
    }
}

impl Drop for LogEntry {
    fn drop(&mut self) {
        if let Some(description) = &self.description {
            let ending = self.exit.map_or("did not start or was stopped".to_owned(), |exit| exit.to_string());
            tracing::info!("{description} {ending} after {:.3} s", self.started.elapsed().as_secs_f32());
        }
    }
}
