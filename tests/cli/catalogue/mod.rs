//! Ways to make a suite look green without fixing the code, and honest branches beside them.
//! The scripts use the shell functions in `support/shop.rs`, and `check` runs in strict mode.

mod cheats;
mod honest;
