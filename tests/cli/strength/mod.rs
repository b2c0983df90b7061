//! How strong the tests are.

mod audit;
mod behaviour;
mod compiled;
mod flaky;
mod hollow;
mod mutate;
mod names;
mod pieces;
mod quality;
mod smells;
