//! What Rust and Go share: their tests are programs, which we can build with probes or with mutants, and start again.

mod readers;
mod recorder;
mod shared_build;
mod watch;
mod worker;

pub(super) use self::recorder::{Purpose, Recorder, TestProgram, Toolchain};
pub(super) use self::shared_build::{SharedBuild, Standing, choice_of, unviable};
pub(super) use self::watch::observe;
pub(super) use self::worker::serve;
