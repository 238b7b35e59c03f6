//! Checkpoints a coding agent's work to one tracking issue, and brings it back
//! after compaction.
//!
//! The product is the `ckpt-issue` command. This library exports its entry
//! point and nothing else.

mod cli;
mod clients;
mod config;
mod engine;
mod error;
mod format;
#[cfg(fuzzing)]
pub mod fuzz;
mod git;
mod hook;
mod lint;
mod mcp;
mod model;
mod ops;
mod redact;
#[cfg(test)]
mod simulation;
mod store;
mod system;
mod text;
mod tracker;

/// Runs `ckpt-issue` with this process's arguments and returns its exit code.
#[must_use]
pub fn run() -> std::process::ExitCode {
    cli::run()
}
