//! Each way of working, whole in one folder.

pub(crate) mod damascus;
pub(crate) mod generated;
mod markdown;
pub(crate) mod phases;
mod reply;
pub(crate) mod spec;
pub(crate) mod team;
pub(crate) mod wording;

pub(crate) use self::reply::{Checkup, Reply};
