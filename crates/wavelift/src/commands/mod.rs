//! One module for each subcommand. Each has its `Args` and a `run` that returns the exit status.

pub mod cc;
pub mod completions;
pub mod env;
pub mod explain;
pub mod hipify_perl;
pub mod inspect;
pub mod kernel;
pub mod man;
pub mod merge;
pub mod migrate;
pub mod node;
pub mod port;
pub mod run;
pub mod setup;
pub mod verify;
