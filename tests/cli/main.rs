//! The real binary against real git and real runners.
//!
//! Tests that need more than Rust and git are ignored here, and run by `tests/run.sh`.

mod agents;
mod bad_input;
mod bisect;
mod borrowing;
mod catalogue;
mod channels;
mod check;
mod ci;
mod clean;
mod confined;
mod damascus;
mod demo;
mod evidence;
mod hooks;
mod init;
mod isolation;
mod killed;
mod languages;
mod layers;
mod layout;
mod limits;
mod locks;
mod masking;
mod mending;
mod packaging;
mod parts;
mod phases;
mod policy;
mod prove;
mod reports;
mod repositories;
mod review;
mod runners;
mod safety;
mod sandboxes;
mod split;
mod stored_formats;
mod strength;
mod support;
mod surroundings;
mod teammates;
mod their_hooks;
mod usage;
