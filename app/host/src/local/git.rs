//! The one door to git. Callers read only its machine formats and exit codes.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Output, Stdio};
use std::time::Duration;

use crewdeck_model::text::one_line;
use crewdeck_system::Environment;
use crewdeck_system::child::output;
use tokio::process::{Child, Command};

use crate::GitError;

const TIME_LIMIT: Duration = Duration::from_secs(30);
const ONLINE_LIMIT: Duration = Duration::from_secs(15);
const CHECKOUT_LIMIT: Duration = Duration::from_secs(1_800);

/// What `git rev-parse --local-env-vars` lists, less those that carry configuration. Inherited, they
/// would beat `-C`, and a dirty tree could read clean.
pub(super) const REPOSITORY_VARIABLES: [&str; 13] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

#[derive(Clone)]
pub struct Git {
    env: Environment,
}

/// One call of git, not yet run.
pub struct Invocation {
    command: Command,
    input: Vec<u8>,
    limit: Duration,
}

impl Git {
    pub fn new(env: Environment) -> Self {
        Self { env }
    }

    pub fn at<S: AsRef<OsStr>>(&self, dir: &Path, args: impl IntoIterator<Item = S>) -> Invocation {
        let mut command = self.env.command("git");
        // `safe.bareRepository=explicit` keeps git from stumbling into a repository that someone has
        // embedded in a checkout. Here the git directory is named on purpose. Unlike `--git-dir`, this
        // keeps git's check of the folder's owner.
        if dir.join("HEAD").is_file() && dir.join(".git").symlink_metadata().is_err() {
            command.args(["-c", "safe.bareRepository=all"]);
        }
        self.call(command, dir, args)
    }

    /// For a folder that only a transcript names, which could be such an embedded repository.
    pub fn at_any_folder<S: AsRef<OsStr>>(
        &self,
        dir: &Path,
        args: impl IntoIterator<Item = S>,
    ) -> Invocation {
        self.call(self.env.command("git"), dir, args)
    }

    /// For a worktree that is set aside. Naming both folders also overrides the `core.worktree` that Codex sets.
    pub fn between<S: AsRef<OsStr>>(
        &self,
        git_dir: &Path,
        files: &Path,
        args: impl IntoIterator<Item = S>,
    ) -> Invocation {
        let mut call =
            self.at_any_folder(files, ["--work-tree=.".as_ref(), "--git-dir".as_ref(), git_dir.as_os_str()]);
        call.command.args(args);
        call
    }

    fn call<S: AsRef<OsStr>>(
        &self,
        mut command: Command,
        dir: &Path,
        args: impl IntoIterator<Item = S>,
    ) -> Invocation {
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        command.envs([("LC_ALL", "C"), ("GIT_TERMINAL_PROMPT", "0"), ("GIT_NO_LAZY_FETCH", "1")]);
        // An optional lock would fail a working agent's `git add`; a monitor would outlive the call.
        command.args(["--no-optional-locks", "-c", "core.fsmonitor=false", "-C"]).arg(dir).args(args);
        Invocation { command, input: Vec::new(), limit: TIME_LIMIT }
    }
}

impl Invocation {
    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// Prepares a call that reaches a remote. It never asks for a password, since nobody could type one.
    pub fn online(mut self) -> Self {
        self.command.envs([
            ("SSH_ASKPASS", "false"),
            ("SSH_ASKPASS_REQUIRE", "force"),
            ("GCM_INTERACTIVE", "never"),
        ]);
        Self { limit: ONLINE_LIMIT, ..self }
    }

    /// For a checkout, which can be of any size.
    pub fn slow(mut self) -> Self {
        // A partial clone may have to fetch the files.
        self.command.env_remove("GIT_NO_LAZY_FETCH");
        Self { limit: CHECKOUT_LIMIT, ..self }
    }

    /// Whatever objects it makes go into `folder`, and not into the repository.
    pub fn writing_objects_to(mut self, folder: &Path) -> Self {
        self.command.env("GIT_OBJECT_DIRECTORY", folder);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn within(self, limit: Duration) -> Self {
        Self { limit, ..self }
    }

    /// Starts it with pipes to talk through. It ends when they are dropped.
    pub fn spawn(mut self) -> Result<Child, GitError> {
        let command = self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        command.spawn().map_err(|error| GitError::NotRun { cause: error.to_string() })
    }

    /// What it printed, if it succeeded.
    pub async fn stdout(self) -> Result<Vec<u8>, GitError> {
        let output = self.output().await?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        Err(GitError::of(&output))
    }

    pub async fn text(self) -> Result<String, GitError> {
        Ok(String::from_utf8_lossy(&self.stdout().await?).trim_end().to_owned())
    }

    pub async fn output(mut self) -> Result<Output, GitError> {
        output(&mut self.command, &self.input, self.limit).await.map_err(|error| match error.kind() {
            ErrorKind::NotFound => GitError::NotInstalled,
            _ => GitError::NotRun { cause: error.to_string() },
        })
    }
}

impl GitError {
    /// git ends with status 128 for most failures, so this is the one place that reads its words. They are
    /// always in English, since every call sets `LC_ALL`.
    pub fn of(output: &Output) -> Self {
        let printed = one_line(&String::from_utf8_lossy(&output.stderr), 400);
        let said = printed.trim_start_matches("fatal: ").trim_start_matches("error: ").trim_end_matches('.');
        let code = output.status.code();
        match said {
            "" => Self::Unsuccessful { code, said: format!("git ended with {}", output.status) },
            _ if said.starts_with("not a git repository") => Self::NotARepository { said: said.to_owned() },
            _ => Self::Unsuccessful { code, said: said.to_owned() },
        }
    }
}
