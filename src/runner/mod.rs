//! Running tests and reading what happened. A file or folder per runner, and a line in `registry`.

mod affected;
mod builders;
mod cargo;
mod compiled;
mod console;
mod contract;
mod detect;
mod errors;
mod failure;
mod go;
mod javascript;
mod junit;
mod junit_xml;
mod jvm;
mod jvm_classes;
mod manifest;
mod other_tests;
mod output;
mod project;
#[cfg(test)]
mod properties;
mod python;
mod reach;
mod registry;
mod report;
mod ruby;
mod run;
mod scenarios;
mod shell;
mod stated;
mod steps;
mod tap;
pub(crate) mod tools;
mod virtualenv;
mod worker;

pub(crate) use self::affected::affected;
pub(crate) use self::builders::{builders, is_build_output, restrain_builds};
pub(crate) use self::contract::{Run, RunOptions, Shuffle, Suite};
pub(crate) use self::detect::suites;
pub(crate) use self::other_tests::run_suite;
pub(crate) use self::output::{lacks_program, last_lines};
pub(crate) use self::python::{SUPPORT_MODULE, install_support, isolate};
pub(crate) use self::reach::{Reach, Reached};
#[cfg(test)]
pub(crate) use self::registry::RUNNERS;
pub(crate) use self::report::{Outcome, Report, RunProblem, TestResult};
pub(crate) use self::scenarios::{COLLECTED, UNDEFINED};
pub(crate) use self::shell::{Environment, quote, with_files};
pub(crate) use self::virtualenv::{environments, only_holds_tools, project_environment};
pub(crate) use self::worker::{Assignment, Worker};
