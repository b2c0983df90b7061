//! How strong the tests are.

mod flaky;
mod hollow;
mod mutate;
mod names;
mod pieces;
mod quality;
mod smells;
