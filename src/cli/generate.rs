//! `generate`: completions and man pages, made from the arguments so that they cannot drift.

use std::path::PathBuf;

use clap::{CommandFactory, Subcommand};
use clap_complete::Shell;

use super::{Cli, output};
use crate::error::{Error, Kind, Result};
use crate::system::env::Env;

#[derive(Debug, Subcommand)]
pub enum Generate {
    /// Print a shell's completion script
    #[command(after_help = include_str!("examples/generate-completions.txt"))]
    Completions {
        /// The shell that will read it
        shell: Shell,
    },
    /// Write a man page for each command into a folder
    #[command(after_help = include_str!("examples/generate-man.txt"))]
    Man {
        /// The folder, which is created if need be
        folder: PathBuf,
    },
}

impl Generate {
    pub fn run(&self, env: &Env) -> Result<()> {
        // Other commands find a wrong `-C DIR` when they open the project. This one opens none.
        env.folder().read_dir().map_err(|cause| Error {
            kind: Kind::Usage,
            ..Error::io("enter", env.folder(), &cause)
        })?;
        match self {
            Self::Completions { shell } => {
                // The generator would panic on a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(*shell, &mut Cli::command(), "ckpt-issue", &mut script);
                output::raw(&String::from_utf8_lossy(&script));
                Ok(())
            }
            Self::Man { folder } => std::fs::create_dir_all(env.path(folder))
                .and_then(|()| clap_mangen::generate_to(Cli::command(), env.path(folder)))
                .map_err(|cause| Error::io("write", folder, &cause)),
        }
    }
}
