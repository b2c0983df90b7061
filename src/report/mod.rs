//! Results in each format. Everything that we print goes through here.

pub(crate) mod github;
pub(crate) mod history;
pub(crate) mod html;
pub(crate) mod markdown;
pub(crate) mod merge;
pub(crate) mod progress;
pub(crate) mod proof;
mod review;
pub(crate) mod run;
pub(crate) mod sarif;
mod score;
pub(crate) mod split;
pub(crate) mod text;
