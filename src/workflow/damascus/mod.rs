//! The five-stage pipeline of `git damascus`, with Damascus's commands and files.

pub(crate) mod bindings;
pub(crate) mod eval;
pub(crate) mod install;
pub(crate) mod models;
pub(crate) mod pipeline;
pub(crate) mod revert_proof;
mod tagged;
pub(crate) mod test_lock;

pub(crate) use self::tagged::Tagged;
