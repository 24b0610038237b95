//! What this machine's owner gives its workers. None of it comes from the server or from a repository.

use std::path::{Path, PathBuf};

use crewdeck_agents::profile::{AgentProfile, Profile, Profiles};
use crewdeck_model::history::Agent;
use crewdeck_system::{Environment, host_path, path_from};

use super::LocalHost;
use super::entry::Entry;
use crate::{HostError, Result};

/// `crewdeck setup` leaves its terminal's `PATH` in the data folder under this name. A service's own lacks most tools.
pub const PATH_FILE: &str = "agents-path";

impl LocalHost {
    /// It is read anew each time, so that a change reaches the next run.
    pub(super) fn profile_of(&self, main_checkout: &Path) -> Result<Profile> {
        let Some(file) = &self.profiles else { return Ok(Profile::default()) };
        let profiles = Profiles::read(file).map_err(HostError::Refused)?;
        Ok(profiles.of(|written| self.resolve(written) == Some(host_path(main_checkout))))
    }

    /// Returns the agent's table, with its folders resolved.
    pub(super) fn agent_profile(&self, profile: &Profile, agent: Agent) -> AgentProfile {
        let mut own = profile.of(agent);
        own.writable = own
            .writable
            .iter()
            .filter_map(|folder| Some(PathBuf::from(self.resolve(folder)?.as_str())))
            .collect();
        own
    }

    pub(super) fn agents_environment(&self) -> Environment {
        let noted = self.data_dir.as_ref().and_then(|folder| std::fs::read(folder.join(PATH_FILE)).ok());
        let lists = [self.env.path("PATH"), noted.map(|list| path_from(&list))];
        let mut folders = Vec::new();
        for folder in lists.iter().flatten().flat_map(std::env::split_paths) {
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        std::env::join_paths(folders)
            .map_or_else(|_| self.env.clone(), |path| self.env.clone().with("PATH", path))
    }
}

/// Returns the path by which a repository is known: its main checkout, or its own folder if it is bare.
pub fn root_of<'a>(common_dir: &'a Path, entries: &'a [Entry]) -> &'a Path {
    entries.iter().find(|entry| entry.is_main()).map_or(common_dir, Entry::path)
}
