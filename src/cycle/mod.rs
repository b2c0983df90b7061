//! Labels, waivers, and which tests are open, frozen or locked.

mod amber;
mod catalog;
mod label;
mod locks;
mod open;
mod phase;
mod seal;
mod test_file;
mod waiver;

pub(crate) use amber::{AMBER, Added, Amber};
pub(crate) use catalog::Catalog;
pub(crate) use label::{Label, Message, SPLIT_TRAILER};
pub(crate) use locks::{Lock, MANIFEST, Manifest, Unlock};
pub(crate) use open::{Open, Recent, Record};
pub(crate) use phase::Phase;
pub(crate) use seal::{BYTES, Seal};
pub(crate) use test_file::TestFile;
pub(crate) use waiver::{TRAILER as WAIVER_TRAILER, Unfreezing, Waiver};
