//! What the operating system provides: the environment, files, child processes, time and threads.

pub mod child;
pub mod clock;
pub mod disk;
pub mod env;
pub mod parallel;
pub mod process;
