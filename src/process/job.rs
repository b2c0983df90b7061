//! Running a job within limits of time, memory and output.

use std::collections::VecDeque;
use std::io::Read;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::exit::Exit;
use super::keeper::Keeper;
use super::limits::{Limits, Meter};
use super::log::LogEntry;
use super::waiting::{POLL, go_on, pause};

/// Output is kept up to this many bytes from its start, and as many from its end.
pub(crate) const KEPT_BYTES: usize = 8 << 20;
/// The line that stands for the output between those.
pub(crate) const CUT: &str = "[only the first and the last 8 MiB of the output are kept]";

pub(crate) struct Finished {
    pub(crate) exit: Exit,
    /// Both streams as they were written, without colours.
    pub(crate) output: String,
    /// In bytes, where there was a limit to watch.
    pub(crate) peak_memory: u64,
}

enum Event {
    Output(Vec<u8>),
    Exited(std::io::Result<ExitStatus>),
}

/// Runs a job with no input and no terminal, and ends everything that it started.
/// `watch` sees all of the output, including what is too much to keep.
pub(crate) fn supervise(
    command: Command,
    limits: impl Into<Limits>,
    watch: &mut dyn FnMut(&[u8]),
) -> Result<Finished> {
    let (limits, entry) = (limits.into(), LogEntry::start(&command));
    let (reader, writer) = std::io::pipe()?;
    let (mut keeper, mut child) = Keeper::start(command, b"", writer.try_clone()?, writer)?;

    let (sender, events) = sync_channel(16);
    let exit_sender = sender.clone();
    std::thread::spawn(move || chunks(reader).try_for_each(|bytes| sender.send(Event::Output(bytes))));
    std::thread::spawn(move || exit_sender.send(Event::Exited(child.wait())));

    let mut meter = Meter::start(limits);
    let mut kept = Kept::default();
    let mut ended: Option<(Exit, Instant)> = None;
    loop {
        let mut exit = None;
        match events.recv_timeout(POLL) {
            Ok(Event::Output(bytes)) => {
                watch(&bytes);
                kept.push(&bytes);
            }
            Ok(Event::Exited(status)) => exit = Some(keeper.exit(status?)),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        go_on()?;
        let exit = exit.or_else(|| meter.is_over(&keeper).then_some(Exit::TimedOut));
        match (ended, exit) {
            (None, Some(exit)) => {
                keeper.end();
                ended = Some((exit, Instant::now()));
            }
            // A process that we cannot end may hold the pipe open for ever.
            (Some((_, at)), _) if at.elapsed() > Duration::from_secs(2) => break,
            _ => {}
        }
    }
    let (exit, _) = ended.context("lost track of a child process")?;
    entry.end(exit);
    Ok(Finished { exit, output: kept.text(), peak_memory: meter.peak_memory })
}

pub(crate) struct Exchange {
    pub(crate) exit: Exit,
    /// `None` if there was too much to keep whole.
    pub(crate) stdout: Option<Vec<u8>>,
    pub(crate) stderr: String,
}

/// Like [`supervise`], for a job that reads `input` and whose answer must not mix with its log.
pub(crate) fn exchange(command: Command, input: Vec<u8>, time: Duration) -> Result<Exchange> {
    let entry = LogEntry::start(&command);
    let ((stdout, job_out), (stderr, job_err)) = (std::io::pipe()?, std::io::pipe()?);
    let (mut keeper, mut child) = Keeper::start(command, &input, job_out, job_err)?;

    let ((answer_sender, answer), (log_sender, log)) = (sync_channel(1), sync_channel(1));
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = stdout.take(KEPT_BYTES as u64).read_to_end(&mut bytes);
        answer_sender.send(bytes)
    });
    std::thread::spawn(move || {
        let mut kept = Kept::default();
        chunks(stderr).for_each(|bytes| kept.push(&bytes));
        log_sender.send(kept.text())
    });

    let started = Instant::now();
    let exit = loop {
        match child.try_wait()? {
            Some(status) => break keeper.exit(status),
            None if started.elapsed() > time => break Exit::TimedOut,
            None => pause()?,
        }
    };
    keeper.end();
    entry.end(exit);
    std::thread::spawn(move || child.wait());
    // A process that we cannot end may hold the pipes open for ever.
    let patience = Duration::from_secs(2);
    let stdout = answer.recv_timeout(patience).unwrap_or_default();
    let stderr = log.recv_timeout(patience).unwrap_or_default();
    Ok(Exchange { exit, stdout: (stdout.len() < KEPT_BYTES).then_some(stdout), stderr })
}

/// Reads output as it comes, to its end.
pub(super) fn chunks(mut reader: impl Read) -> impl Iterator<Item = Vec<u8>> {
    let mut buffer = vec![0; 64 << 10];
    std::iter::from_fn(move || {
        reader.read(&mut buffer).ok().filter(|count| *count > 0).map(|count| buffer[..count].to_vec())
    })
}

/// The start and the end of some output.
#[derive(Default)]
struct Kept {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    is_cut: bool,
}

impl Kept {
    fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(KEPT_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        self.is_cut |= self.tail.len() > KEPT_BYTES;
        self.tail.drain(..self.tail.len().saturating_sub(KEPT_BYTES));
    }

    fn text(mut self) -> String {
        if self.is_cut {
            self.head.extend(format!("\n{CUT}\n").as_bytes());
        }
        self.head.extend(self.tail.make_contiguous().iter());
        anstream::adapter::strip_str(&String::from_utf8_lossy(&self.head)).to_string()
    }
}
