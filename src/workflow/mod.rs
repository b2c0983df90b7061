//! Each way of working, whole in one folder.

pub(crate) mod damascus;
pub(crate) mod generated;
mod markdown;
pub(crate) mod phases;
pub(crate) mod spec;
pub(crate) mod team;
mod wording;
