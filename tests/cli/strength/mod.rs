//! How strong the tests are.

mod audit;
mod behaviour;
mod compiled;
mod flaky;
mod hollow;
mod javascript;
mod mutate;
mod names;
mod pieces;
mod python_worker;
mod quality;
mod smells;
