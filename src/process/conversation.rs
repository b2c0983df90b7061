//! A job that stays, and answers one request after another.
//!
//! It reads lines from the pipe `requests` and writes lines to the pipe `replies`. Named pipes work through any
//! script that starts it, and where sockets are forbidden. The line `stop` asks it to give up the request in hand,
//! and still to reply. It must ignore a `stop` that comes after its reply.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use anyhow::{Result, ensure};
use fs_err::File;

use super::job::chunks;
use super::keeper::Keeper;
use super::limits::{Limits, Meter};
use super::log::LogEntry;
use super::waiting::{POLL, go_on};

/// How long a job has to reply once it is told to stop.
const PATIENCE: Duration = Duration::from_secs(3);

/// Dropping it ends the job and all that it started.
pub(crate) struct Conversation {
    keeper: Keeper,
    requests: File,
    /// `None` says that the job has ended.
    replies: Receiver<Option<String>>,
    has_ended: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Heard {
    Line(String),
    /// It passed a limit, and was stopped.
    TimedOut,
    Ended,
}

impl Conversation {
    /// Makes the pipes in `folder`, and starts the job.
    pub(crate) fn start(job: Command, folder: &Path) -> Result<Self> {
        let pipes = ["requests", "replies"].map(|name| folder.join(name));
        pipes.iter().for_each(|pipe| _ = std::fs::remove_file(pipe));
        let made = super::capture(Command::new("/usr/bin/env").arg("mkfifo").args(&pipes), b"")?;
        ensure!(made.status.success(), "cannot make a pipe: {}", String::from_utf8_lossy(&made.stderr));
        // Opened both ways, a pipe does not wait for its other end.
        let open = |path| fs_err::OpenOptions::new().read(true).write(true).open(path);
        let (requests, mut last_words) = (open(&pipes[0])?, open(&pipes[1])?);
        let lines = BufReader::new(File::open(&pipes[1])?).lines();

        let (entry, (output, writer)) = (LogEntry::start(&job), std::io::pipe()?);
        let (keeper, mut child) = Keeper::start(job, b"", writer.try_clone()?, writer)?;
        let (sender, replies) = channel();
        std::thread::spawn(move || {
            let mut said = lines.map_while(Result::ok).take_while(|line| !line.is_empty());
            said.try_for_each(|line| sender.send(Some(line))).and_then(|()| sender.send(None))
        });
        std::thread::spawn(move || chunks(output).for_each(drop));
        std::thread::spawn(move || {
            child.wait().into_iter().zip([entry]).for_each(|(status, entry)| entry.end(status.into()));
            last_words.write_all(b"\n\n")
        });
        Ok(Self { keeper, requests, replies, has_ended: false })
    }

    /// A job that has ended can only be started anew.
    pub(crate) fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// How many processes the job has; 0 where the system does not say.
    pub(crate) fn processes(&self) -> usize {
        self.keeper.usage().processes
    }

    /// Whether the job is known to have no more than `most` processes, once those that are ending have gone.
    pub(crate) fn comes_down_to(&self, most: usize) -> bool {
        [0, 2, 10, 50].into_iter().any(|wait| {
            std::thread::sleep(Duration::from_millis(wait));
            (1..=most).contains(&self.processes())
        })
    }

    /// Sends a short line, and waits for the reply. Anything long goes in a file.
    pub(crate) fn ask(&mut self, line: &str, limits: Limits) -> Result<Heard> {
        self.requests.write_all(format!("{line}\n").as_bytes())?;
        self.hear(limits)
    }

    /// Waits for a line, such as the one that says that the job is ready.
    pub(crate) fn hear(&mut self, limits: Limits) -> Result<Heard> {
        let heard = self.listen(limits)?;
        if heard == Heard::TimedOut {
            self.requests.write_all(b"stop\n")?;
            if self.listen(PATIENCE.into())? == Heard::TimedOut {
                self.keeper.end();
                self.has_ended = true;
            }
        }
        Ok(heard)
    }

    fn listen(&mut self, limits: Limits) -> Result<Heard> {
        let mut meter = Meter::start(limits);
        while !self.has_ended {
            go_on()?;
            match self.replies.recv_timeout(POLL) {
                Ok(Some(line)) => return Ok(Heard::Line(line)),
                Err(RecvTimeoutError::Timeout) if meter.is_over(&self.keeper) => return Ok(Heard::TimedOut),
                Err(RecvTimeoutError::Timeout) => {}
                Ok(None) | Err(RecvTimeoutError::Disconnected) => self.has_ended = true,
            }
        }
        Ok(Heard::Ended)
    }
}
