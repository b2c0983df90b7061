use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;

use crate::cli::{Format, Status, print};
use crate::git::Repo;
use crate::report::text;
use crate::secret;
use crate::workflow::phases::{Ending, Rounds};

const LONGEST_LINE: usize = 1 << 20;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The check, a shell command that exits with 0 when the work is done
    #[arg(long, value_name = "COMMAND")]
    until: String,
    /// The most workers to start
    #[arg(long, value_name = "N", value_parser = super::number())]
    max: u32,
    /// The worker's program and its arguments
    #[arg(last = true, required = true)]
    worker: Vec<OsString>,
}

pub(super) fn run(arguments: &Arguments, format: Format) -> Result<Status> {
    let rounds = Rounds { check: &arguments.until, most: arguments.max, worker: &arguments.worker };
    let mut stripper = anstream::adapter::StripBytes::new();
    let say = |bytes: &[u8]| text::print_to_stderr(&secret::mask(&String::from_utf8_lossy(bytes)));
    let mut held: Vec<u8> = Vec::new();
    // Whole lines are shown, since a secret may arrive in two pieces.
    let mut show = |bytes: &[u8]| {
        held.extend(stripper.strip_next(bytes).flatten());
        let end = held.iter().rposition(|byte| b"\r\n".contains(byte)).map_or(0, |at| at + 1);
        let end = if held.len() > LONGEST_LINE { held.len() } else { end };
        say(held.drain(..end).as_slice());
    };
    let ended = rounds.run(&Repo::discover()?, &mut show);
    say(&held);
    let (ending, reply) = ended?;
    let status = print("phases", format, reply)?;
    Ok(if ending == Ending::LockBroken { Status::Own(ExitCode::from(3)) } else { status })
}
