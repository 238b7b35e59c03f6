//! The built binary, run as a user runs it. One module for each topic.
#![allow(clippy::unwrap_used, reason = "the helpers of tests may panic too")]

mod support;

mod bad_input;
mod claims;
mod config;
mod destination;
mod disk;
mod docs;
mod doctor;
mod formats;
mod generate;
mod handover;
mod hooks;
mod hooks_faults;
mod hooks_identity;
mod hooks_restraint;
mod init;
mod install;
mod lint;
mod long_lives;
mod network;
mod outbox;
mod places;
mod progress;
mod redaction;
mod save;
mod state;
mod store;
mod surface;
mod tokens;
