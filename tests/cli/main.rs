//! The built binary, run as a user runs it. One module for each topic.
#![allow(clippy::unwrap_used, reason = "the helpers of tests may panic too")]

mod support;

mod bad_input;
mod broken_config;
mod claims;
mod config;
mod damaged_outbox;
mod destination;
mod disk;
mod docs;
mod doctor;
mod formats;
mod generate;
mod handover;
mod hooks;
mod hooks_faults;
mod hooks_folders;
mod hooks_identity;
mod hooks_reminder;
mod hooks_restraint;
mod hooks_silence;
mod init;
mod install;
mod layers;
mod lint;
mod litter;
mod long_lives;
mod masking_before_cuts;
mod masking_on_read;
mod network;
mod nothing_lost;
mod outbox;
mod places;
mod progress;
mod recall_json;
mod redaction;
mod restore;
mod save;
mod state;
mod store;
mod surface;
mod titles;
mod tokens;
mod trace_words;
mod trace_work;
