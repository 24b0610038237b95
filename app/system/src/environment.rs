//! The environment variables that Crewdeck was given.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use tokio::process::Command;

/// A set of variables. It is passed in and never read from the process, so that tests and the demo can have their own.
/// It holds tokens, so it has no `Debug`.
#[derive(Clone, Default)]
pub struct Environment(BTreeMap<OsString, OsString>);

impl Environment {
    pub fn of_this_process() -> Self {
        Self(std::env::vars_os().collect())
    }

    /// An environment with only this process's `PATH`, and a home folder of its own.
    pub fn isolated(home: impl Into<OsString>) -> Self {
        Self::default()
            .with("PATH", std::env::var_os("PATH").unwrap_or_default())
            .with("HOME", home)
            .with("GIT_CONFIG_NOSYSTEM", "1")
    }

    pub fn with(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.0.insert(name.into(), value.into());
        self
    }

    /// Trimmed; an empty value counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(OsStr::new(name))?.to_str().map(str::trim).filter(|value| !value.is_empty())
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.0.get(OsStr::new(name)).filter(|value| !value.is_empty()).map(PathBuf::from)
    }

    /// Returns where the `PATH` has this program.
    pub fn find_program(&self, name: &str) -> Option<PathBuf> {
        let can_run = |file: Metadata| file.is_file() && file.mode() & 0o111 != 0;
        std::env::split_paths(&self.path("PATH")?)
            .map(|folder| folder.join(name))
            .find(|file| file.is_absolute() && file.metadata().is_ok_and(can_run))
    }

    /// A command with this environment, less Crewdeck's own secrets.
    pub fn command(&self, program: &str) -> Command {
        let secrets = ["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
        let is_secret = |name: &OsString| {
            name.to_str().is_some_and(|name| secrets.contains(&name) || name.starts_with("CREWDECK_"))
        };
        // To look a program up in another `PATH`, Rust forks, which takes longer than a small git command runs.
        let mut command = Command::new(self.find_program(program).unwrap_or(program.into()));
        command.env_clear().envs(self.0.iter().filter(|(name, _)| !is_secret(name)));
        command
    }
}
