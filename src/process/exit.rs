//! How a command ended.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Code(i32),
    /// A signal with this number, which we did not send. A shell reports its child's as a code of 128 more.
    Signalled(i32),
    TimedOut,
}

impl Exit {
    pub(crate) fn succeeded(self) -> bool {
        self == Self::Code(0)
    }
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        status.code().map_or(Self::Signalled(status.signal().unwrap_or_default()), Self::Code)
    }
}

/// Completes "the command …".
impl std::fmt::Display for Exit {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Code(code) => write!(out, "exited with {code}"),
            Self::Signalled(number) => write!(out, "was ended by signal {number}"),
            Self::TimedOut => write!(out, "timed out"),
        }
    }
}
