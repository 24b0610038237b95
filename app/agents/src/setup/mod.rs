//! What `crewdeck setup` puts into the agents' settings. The files are edited as trees that keep their layout.

mod edit;
pub(crate) mod hooks;
pub(crate) mod json;
pub(crate) mod record;
pub(crate) mod server;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use crewdeck_model::history::Agent;
use crewdeck_system::Environment;
use serde_json::json;

pub use self::edit::Edit;
pub use self::record::SetupRecord;
use crate::cli;

/// The name of Crewdeck's program, and of its entry among an agent's MCP servers.
pub(crate) const NAME: &str = "crewdeck";
/// Each script that `setup` writes opens with these words.
pub(crate) const SCRIPT_MARK: &str = "// `crewdeck setup` wrote this file";
pub(crate) const NO_HOME: &str = "HOME is not set, so the agents' settings cannot be found.";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Wanted {
    Nothing,
    /// Leaves permissions as they are.
    HooksAndTools,
    AllowedTools,
}

/// This copy of Crewdeck, as the agents' settings name it.
pub struct Installation {
    pub(crate) program: String,
    /// It is written out, since an agent may hide the variables that would lead to it.
    pub(crate) data_dir: String,
    pub(crate) env: Environment,
}

/// Returns the agents that have a folder of their own, or a command on the `PATH`.
pub fn installed_agents(env: &Environment) -> Vec<Agent> {
    let is_installed = |agent: &Agent| {
        cli(*agent).home(env).is_some_and(|home| home.exists()) || env.find_program(agent.as_str()).is_some()
    };
    Agent::ALL.iter().copied().filter(is_installed).collect()
}

impl Installation {
    pub fn new(env: &Environment, data_dir: &Path) -> Result<Self> {
        let this = std::env::current_exe()?.canonicalize()?;
        // A package manager's link stays when its target is replaced by the next release.
        let link =
            env.find_program(NAME).filter(|link| link.canonicalize().is_ok_and(|target| target == this));
        let text = |path: &Path| {
            path.to_str().map(str::to_owned).with_context(|| {
                format!("{} is not UTF-8, which the agents' settings must be.", path.display())
            })
        };
        Ok(Self { program: text(&link.unwrap_or(this))?, data_dir: text(data_dir)?, env: env.clone() })
    }

    /// Returns no edits when the agent's settings are as wanted.
    pub fn edits(&self, agent: Agent, wanted: Wanted) -> Result<Vec<Edit>> {
        let home = self.home(agent)?;
        let record_file = home.join(record::FILE);
        let mut record = SetupRecord::default();
        Edit::of(record_file.clone(), |text| {
            record = SetupRecord::parse(text)?;
            Ok(text.into())
        })?;
        let recorded = record.clone();
        let own_edits = cli(agent).setup_edits(self, wanted, &mut record)?;
        let record_edit =
            Edit::of(
                record_file,
                |text| if record == recorded { Ok(text.into()) } else { record.to_text() },
            )?;
        // The record is written first and removed last, so that a run that is cut off can be finished.
        let mut edits: Vec<_> = record_edit.into_iter().chain(own_edits).collect();
        edits.iter_mut().for_each(|edit| edit.home = Some(home.clone()));
        if wanted == Wanted::Nothing {
            edits.reverse();
        }
        Ok(edits)
    }

    /// Returns a script with the expression `JSON.parse("SETUP")` replaced by where Crewdeck is.
    pub(crate) fn fill_in(&self, script: &str, allows_tools: bool) -> String {
        let setup = json!({ "program": self.program, "dataDir": self.data_dir, "allowsTools": allows_tools });
        script.replace(r#"JSON.parse("SETUP")"#, &setup.to_string())
    }

    pub(crate) fn home(&self, agent: Agent) -> Result<PathBuf> {
        cli(agent).home(&self.env).context(NO_HOME)
    }
}
