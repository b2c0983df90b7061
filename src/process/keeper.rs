//! The keeper: a second process of ours that runs one job, and ends all that the job started.
//!
//! It has a session of its own, so the job has no terminal and no signal to our group reaches it. Its standard
//! input is a socket. We send the job's input, it answers whether the job started, and it ends the job as soon as
//! we send one more byte or our end closes, which happens even if we are killed. It then exits with the job's code.
//! If a signal ended the job, it first sends us that signal's number.
//!
//! The socket is only read and written as a file, since Codex's sandbox forbids the other calls on one.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, wait, waitpid};

use super::exit::Exit;
use super::system::{Strays, own_program, usage_of_job};
use super::table::Usage;
use super::waiting::catch_interrupts;

/// The first argument of a keeper. The job's program and arguments follow.
const FLAG: &str = "--keep-job";
/// How long we wait for a job to be ended. After that the keeper goes on alone.
const PATIENCE: Duration = Duration::from_secs(5);

/// Our hold on a keeper. Dropping it ends the job.
pub(super) struct Keeper {
    pid: Pid,
    socket: Option<File>,
}

impl Keeper {
    /// Starts `job` with its arguments, folder and variables. The child is the keeper, and exits as the job does.
    pub(super) fn start(
        job: Command,
        input: &[u8],
        stdout: impl Into<Stdio>,
        stderr: impl Into<Stdio>,
    ) -> Result<(Self, Child)> {
        let failure = format!("cannot run {}", job.get_program().display());
        let start = || {
            let (ours, theirs) = UnixStream::pair()?;
            let mut socket = File::from(OwnedFd::from(ours));
            let mut child =
                keeper_command(job)?.stdin(OwnedFd::from(theirs)).stdout(stdout).stderr(stderr).spawn()?;
            if let Err(error) = hand_over(&mut socket, input) {
                drop(socket);
                child.wait()?;
                return Err(error);
            }
            Ok((Self { pid: Pid::from_child(&child), socket: Some(socket) }, child))
        };
        start().context(failure)
    }

    /// What all of the job's processes use.
    pub(super) fn usage(&self) -> Usage {
        usage_of_job(self.pid)
    }

    /// Says how the job ended, once the keeper has exited with `status`.
    pub(super) fn exit(&mut self, status: ExitStatus) -> Exit {
        self.end().map_or(status.into(), Exit::Signalled)
    }

    /// Ends the job and all that it started, and waits until they are gone. Returns the signal that ended it.
    pub(super) fn end(&mut self) -> Option<i32> {
        let (mut socket, (sender, answer)) = (self.socket.take()?, std::sync::mpsc::channel());
        let _ = socket.write_all(b"\n");
        std::thread::spawn(move || {
            let mut signal = Vec::new();
            let _ = socket.read_to_end(&mut signal);
            sender.send(signal)
        });
        answer.recv_timeout(PATIENCE).ok()?.try_into().ok().map(i32::from_ne_bytes)
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.end();
    }
}

/// The command that starts a keeper for `job`.
fn keeper_command(mut job: Command) -> io::Result<Command> {
    let mut keeper = Command::new(own_program()?);
    keeper.arg(FLAG).arg(job.get_program()).args(job.get_args());
    if let Some(folder) = job.get_current_dir() {
        keeper.current_dir(folder);
    }
    // A command does not say whether its environment was cleared, but only then does it forget a removal.
    if job.env_remove(FLAG).get_envs().all(|(name, _)| name != FLAG) {
        keeper.env_clear();
    }
    for (name, value) in job.get_envs() {
        match value {
            Some(value) => keeper.env(name, value),
            None => keeper.env_remove(name),
        };
    }
    Ok(keeper)
}

/// Sends the input after its length. The answer is 0, or the system's number for why the job did not start.
fn hand_over(socket: &mut File, input: &[u8]) -> io::Result<()> {
    socket.write_all(&input.len().to_ne_bytes())?;
    socket.write_all(input)?;
    let mut answer = [0; 4];
    socket.read_exact(&mut answer)?;
    match i32::from_ne_bytes(answer) {
        0 => Ok(()),
        number => Err(io::Error::from_raw_os_error(number)),
    }
}

/// Keeps a job to its end, if this process was started for that.
pub(crate) fn keep_if_asked() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    let program = arguments.next().filter(|first| first == FLAG).and_then(|_| arguments.next())?;
    let code = keep(program, arguments).ok().flatten();
    if code.is_none() {
        let _ = kill_process(getpid(), Signal::KILL);
    }
    Some(code.map_or(ExitCode::FAILURE, ExitCode::from))
}

/// The job's exit code; `None` if a signal ended it.
fn keep(program: OsString, arguments: impl Iterator<Item = OsString>) -> Result<Option<u8>> {
    let mut socket = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut length = [0; size_of::<usize>()];
    socket.read_exact(&mut length)?;
    let mut input = Vec::new();
    (&socket).take(usize::from_ne_bytes(length) as u64).read_to_end(&mut input)?;

    catch_interrupts()?;
    let mut job = Command::new(program);
    let strays = Strays::follow(job.args(arguments));
    let started = start_in_group(&mut job, input);
    let number =
        started.as_ref().map_or_else(|it| it.raw_os_error().unwrap_or(Errno::INVAL.raw_os_error()), |_| 0);
    // If this fails, the other end has gone, and the read below sees that.
    let _ = socket.write_all(&number.to_ne_bytes());
    let (leader, job) = started?;
    let group = Pid::from_child(&leader);
    let mut watched = socket.try_clone()?;
    std::thread::spawn(move || {
        let _ = watched.read_exact(&mut [0]);
        let _ = kill_process_group(group, Signal::KILL);
        // It may have left the group.
        let _ = kill_process(job, Signal::KILL);
    });
    let status = loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == job => break Some(status),
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => break None,
        }
    };
    let _ = kill_process_group(group, Signal::KILL);
    let _ = waitpid(Some(group), WaitOptions::empty());
    strays.end();
    if let Some(signal) = status.and_then(|status| status.terminating_signal()) {
        socket.write_all(&signal.to_ne_bytes())?;
    }
    Ok(status.and_then(|status| status.exit_status()?.try_into().ok()))
}

/// Starts the job in a new process group. The group's leader kills it if the keeper itself is killed.
fn start_in_group(job: &mut Command, input: Vec<u8>) -> io::Result<(Child, Pid)> {
    rustix::process::setsid()?;
    let leader = Command::new("/bin/sh")
        .args(["-c", "trap '' HUP INT TERM; read -r _; kill -s KILL 0"])
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    job.stdin(if input.is_empty() { Stdio::null() } else { Stdio::piped() });
    let mut job = job.process_group(leader.id().cast_signed()).spawn()?;
    if let Some(mut stdin) = job.stdin.take() {
        std::thread::spawn(move || stdin.write_all(&input));
    }
    Ok((leader, Pid::from_child(&job)))
}
