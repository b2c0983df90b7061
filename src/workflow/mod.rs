//! The documents of each way of working.

pub(crate) mod eval;
pub(crate) mod generated;
mod markdown;
pub(crate) mod models;
pub(crate) mod phases;
pub(crate) mod pipeline;
pub(crate) mod spec;
pub(crate) mod team;
mod wording;
