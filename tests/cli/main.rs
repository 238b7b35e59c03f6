//! The built binary, run as a user runs it. One module for each topic.
#![allow(clippy::unwrap_used, reason = "the helpers of tests may panic too")]

mod support;

mod audience;
mod bad_input;
mod broken_config;
mod ci_agents;
mod claims;
mod config;
mod damaged_outbox;
mod destination;
mod disk;
mod doctor;
mod formats;
mod generate;
#[cfg(unix)]
mod handoff;
#[cfg(unix)]
mod handoff_random;
#[cfg(unix)]
mod handoff_returns;
#[cfg(unix)]
mod handoff_safety;
#[cfg(unix)]
mod handoff_unplanned;
mod hooks;
mod hooks_callers;
mod hooks_faults;
mod hooks_folders;
mod hooks_identity;
mod hooks_reminder;
mod hooks_restraint;
mod hooks_silence;
mod init;
mod install;
mod install_mcp;
mod install_more;
mod large_projects;
mod layers;
mod lint;
mod litter;
mod long_lives;
mod long_queues;
mod manual;
mod masking_before_cuts;
mod masking_on_read;
mod mcp;
mod network;
mod notes_over_days;
mod nothing_lost;
mod outbox;
mod places;
mod progress;
mod readiness;
mod recall_context;
mod recall_json;
mod redaction;
mod refusals;
mod restore;
mod save;
mod search;
mod state;
mod steering;
mod store;
mod surface;
mod team;
mod timeline;
mod titles;
mod tokens;
mod trace_words;
mod trace_work;
