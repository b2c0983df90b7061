//! Turns "the tests pass" into evidence, by running named tests on exact git trees.
//!
//! The product is two commands; this library has no interface beyond their entry points.

mod agent;
mod bom;
mod change;
mod cli;
mod config;
mod cycle;
mod engine;
mod finding;
mod gates;
mod git;
mod install;
mod judge;
mod lang;
mod limit;
mod memo;
mod process;
#[cfg(test)]
mod properties;
mod redact;
mod report;
mod runner;
mod secret;
mod split;
mod store;
mod test_id;
mod workflow;

/// The value of a `static` regular expression, compiled when first used.
macro_rules! pattern {
    (bytes $text:expr) => {
        std::sync::LazyLock::new(|| regex::bytes::Regex::new($text).expect("a fixed pattern is valid"))
    };
    ($text:expr) => {
        std::sync::LazyLock::new(|| regex::Regex::new($text).expect("a fixed pattern is valid"))
    };
}
use pattern;

/// Runs `git stdd` with the arguments of this process.
pub fn main() -> std::process::ExitCode {
    start(cli::run)
}

/// Runs `git damascus` with the arguments of this process.
pub fn damascus() -> std::process::ExitCode {
    start(cli::damascus::run)
}

fn start(program: fn() -> std::process::ExitCode) -> std::process::ExitCode {
    process::launch_if_asked().or_else(process::keep_if_asked).unwrap_or_else(|| {
        process::log_if_asked();
        program()
    })
}
