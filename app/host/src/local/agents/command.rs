//! The command line of a run: its agent, a worker's profile, and before a first turn the set-up command.

use std::path::Path;

use crewdeck_agents::cli;
use crewdeck_agents::profile::Profile;
use crewdeck_agents::runs::{self, Printing, SessionChoice};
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
        let of_profile = self.profile_arguments(profile, order.agent, worktree);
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
        command.args(arguments).current_dir(worktree.path());
        if order.is_worker && !worktree.is_main() && env.get("GIT_CONFIG_PARAMETERS").is_none() {
            // A sandbox that guards the repository's config keeps `git push -u` from noting the upstream.
            command.env("GIT_CONFIG_PARAMETERS", "'push.default'='current'");
        }
        runs::leave_parent_session(&mut command);
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        Ok(command)
    }
}
