//! Maven and Gradle.

mod build;
pub(super) mod gradle;
pub(super) mod maven;
mod reach;
mod worker;
