//! The command line of a run: its agent, a worker's profile, and before a first turn the set-up command.

use std::path::{Path, PathBuf};

use crewdeck_agents::cli;
use crewdeck_agents::profile::{GitFolders, Profile};
use crewdeck_agents::runs::{self, Printing, SessionChoice};
use crewdeck_model::history::Agent;
use tokio::process::Command;

use crate::local::entry::Entry;
use crate::local::git::REPOSITORY_VARIABLES;
use crate::local::{LocalHost, is_plain};
use crate::{HostError, Result, RunOrder};

/// The run's folder gets this file when the set-up command fails.
pub const SET_UP_FAILED: &str = "set-up-failed";
/// The set-up is part of the run's own process, so it can take any time, be stopped, and outlive a restart. Its
/// arguments are the command, the file that says it is due, the file that says it failed, and the agent's command.
const SET_UP_FIRST: &str =
    r#"/bin/sh -c "$1" </dev/null >&2 || { : >"$3"; exit 1; }; rm -f "$2"; shift 3; exec "$@""#;

/// A worker in a main checkout gets no profile.
pub fn runs_as_worker(order: &RunOrder, worktree: &Entry) -> bool {
    order.is_worker && !worktree.is_main()
}

impl LocalHost {
    /// `folder` is the run's own.
    pub(super) fn agent_command(
        &self,
        order: &RunOrder,
        worktree: &Entry,
        profile: &Profile,
        folder: &Path,
    ) -> Result<Command> {
        let no_id = || HostError::Refused("Its session has no id that can be resumed.".into());
        let own_id = order.own_id.as_deref().filter(|id| is_plain(id));
        let session = if order.resumes {
            SessionChoice::Resume(own_id.ok_or_else(no_id)?)
        } else {
            SessionChoice::New(own_id)
        };
        let own_profile = self.agent_profile(profile, order.agent);
        let git = GitFolders { common: &worktree.common_dir, own: &worktree.admin_dir };
        let mut of_profile = cli(order.agent).profile_arguments(&own_profile, &git, &self.env);
        of_profile.extend_from_slice(&own_profile.args);
        let arguments =
            cli(order.agent).run_arguments(session, Printing::Json, &of_profile).ok_or_else(no_id)?;
        let env = self.agents_environment();
        let program = order.agent.as_str();
        if env.find_program(program).is_none() {
            return Err(HostError::Refused(format!(
                "There is no command {program} on the PATH that Crewdeck has on {}. Run `crewdeck setup` there, in a terminal that has it.",
                self.name
            )));
        }

        let due = self.set_up_mark(worktree.path())?;
        let mut command = match profile.setup.as_ref().filter(|_| due.exists()) {
            Some(setup) => {
                let mut shell = env.command("/bin/sh");
                shell
                    .args(["-c", SET_UP_FIRST, "sh", setup])
                    .arg(due)
                    .arg(folder.join(SET_UP_FAILED))
                    .arg(program);
                shell
            }
            None => {
                let _ = std::fs::remove_file(due);
                env.command(program)
            }
        };
        let start = self.folder_to_start_in(order.agent, session, worktree)?;
        // Some agents believe the variable over the folder that they are in.
        command.args(arguments).current_dir(&start).env("PWD", &start);
        if runs_as_worker(order, worktree) && env.get("GIT_CONFIG_PARAMETERS").is_none() {
            // A sandbox that guards the repository's config keeps `git push -u` from noting the upstream.
            command.env("GIT_CONFIG_PARAMETERS", "'push.default'='current'");
        }
        runs::leave_parent_session(&mut command);
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        if runs_as_worker(order, worktree) {
            command.envs(cli(order.agent).profile_variables(&own_profile, &self.env));
        }
        Ok(command)
    }

    fn folder_to_start_in(
        &self,
        agent: Agent,
        session: SessionChoice<'_>,
        worktree: &Entry,
    ) -> Result<PathBuf> {
        let SessionChoice::Resume(id) = session else { return Ok(worktree.path().to_owned()) };
        match cli(agent).resume_folder(&self.env, id) {
            None => Ok(worktree.path().to_owned()),
            Some(folder) if folder.canonicalize().is_ok_and(|real| real.starts_with(worktree.path())) => {
                Ok(folder)
            }
            Some(folder) => Err(HostError::Refused(format!(
                "{} resumes this session only in {}, which is no longer in its worktree. Hand the thread over to start a new one.",
                agent.name(),
                folder.display()
            ))),
        }
    }
}
