//! Each runner, against the real program. Where a test lists the tests that prove a change, those
//! that it leaves out are the ones that must count as broken.

mod cargo;
mod command;
mod go;
// Its plugins and JUnit come from Debian's offline repository.
#[cfg(target_os = "linux")]
mod java;
mod never_started;
mod package_script;
mod python;
mod python_in_use;
mod ruby;
mod scenarios;
mod script;
mod steps;
mod tap;
