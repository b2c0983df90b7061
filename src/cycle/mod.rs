//! Labels, waivers, and which tests are open, frozen or locked.

mod amber;
mod fingerprint;
mod label;
mod linter;
mod lock_state;
mod locks;
mod open;
mod phase;
mod policy;
mod test_file;
mod test_index;
mod waiver;

pub(crate) use amber::{AMBER, Added, Amber};
pub(crate) use fingerprint::{BYTES, Fingerprint};
pub(crate) use label::{Label, Message, SPLIT_TRAILER};
pub(crate) use linter::Linter;
pub(crate) use lock_state::{Held, LockState, take_turn, test_changed};
pub(crate) use locks::{Lock, MANIFEST, Manifest, Unlock};
pub(crate) use open::{Lookback, Open, Recent, Record};
pub(crate) use phase::Phase;
pub(crate) use policy::{Policy, Strictness};
pub(crate) use test_file::TestFile;
pub(crate) use test_index::TestIndex;
pub(crate) use waiver::{TRAILER as WAIVER_TRAILER, Unfreezing, Waiver};
