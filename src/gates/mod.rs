//! Each gate derives trees, asks the engine for trials, and returns findings. Gates never print.

pub(crate) mod bdd;
pub(crate) mod bisect;
pub(crate) mod commit;
pub(crate) mod flaky;
pub(crate) mod history;
pub(crate) mod hook;
mod lacking;
pub(crate) mod mutate;
pub(crate) mod prove;
pub(crate) mod quality;
pub(crate) mod replay;
pub(crate) mod review;
pub(crate) mod signs;
pub(crate) mod smells;
pub(crate) mod trace;

use anyhow::Result;

use crate::cycle::Message;
use crate::finding::Finding;
use crate::git::{Oid, Repo};

/// What a workflow has against a commit, given its message and the trees before and after it.
pub(crate) type Audit = fn(&Repo, &Message, Oid, Oid) -> Result<Vec<Finding>>;
