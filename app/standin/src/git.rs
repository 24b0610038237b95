//! Real git repositories, made without reading the user's git configuration.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use crewdeck_system::Environment;

/// A git command that has no variable but the `PATH`. `Environment` starts it without a fork of this process.
pub(crate) fn bare_git() -> Command {
    let env = Environment::default().with("PATH", env::var_os("PATH").unwrap_or_default());
    env.command("git").into_std()
}

/// A main checkout or a linked worktree.
#[derive(Debug, Clone)]
pub struct Checkout {
    pub path: PathBuf,
}

impl Checkout {
    /// A repository with one commit on `main`, which counts as pushed when there is a remote.
    pub fn init(path: &Path, origin: Option<&str>) -> io::Result<Self> {
        fs::create_dir_all(path)?;
        let repo = Self { path: path.canonicalize()? };
        repo.git(["init", "--quiet", "--initial-branch=main"])?;
        repo.write(".gitignore", "target/\nnode_modules/\n.env\n")?;
        repo.commit("README.md", "# Sample\n")?;
        if let Some(url) = origin {
            repo.git(["remote", "add", "origin", url])?;
            repo.mark_pushed()?;
        }
        Ok(repo)
    }

    pub fn add_worktree(&self, path: &Path, branch: &str) -> io::Result<Self> {
        self.git([
            OsStr::new("worktree"),
            "add".as_ref(),
            "--quiet".as_ref(),
            "-b".as_ref(),
            branch.as_ref(),
            path.as_ref(),
        ])?;
        Ok(Self { path: path.canonicalize()? })
    }

    pub fn write(&self, file: &str, content: impl AsRef<[u8]>) -> io::Result<()> {
        let path = self.path.join(file);
        fs::create_dir_all(path.parent().unwrap_or(&self.path))?;
        fs::write(path, content)
    }

    /// Writes the file, commits everything, and gives the new commit.
    pub fn commit(&self, file: &str, content: &str) -> io::Result<String> {
        self.write(file, content)?;
        self.git(["add", "--all"])?;
        self.git(["commit", "--quiet", "--message", &format!("Change {file}")])?;
        self.head()
    }

    /// Leaves what `npm install` leaves of one package: its files, and then npm's record of them.
    pub fn install_package(&self, name: &str, code: impl AsRef<[u8]>) -> io::Result<()> {
        self.write(&format!("node_modules/{name}/package.json"), format!(r#"{{"name":"{name}"}}"#))?;
        self.write(&format!("node_modules/{name}/index.js"), code)?;
        let record = fs::read(self.path.join("node_modules/.package-lock.json")).unwrap_or(b"{}".into());
        let mut record: serde_json::Value = serde_json::from_slice(&record)?;
        record["packages"][format!("node_modules/{name}")] = serde_json::json!({ "version": "1.0.0" });
        self.write("node_modules/.package-lock.json", record.to_string())
    }

    pub fn head(&self) -> io::Result<String> {
        self.git(["rev-parse", "HEAD"])
    }

    /// Leaves the tracking ref that a push to `origin` would.
    pub fn mark_pushed(&self) -> io::Result<()> {
        let branch = self.git(["branch", "--show-current"])?;
        self.git(["update-ref", &format!("refs/remotes/origin/{branch}"), "HEAD"]).map(drop)
    }

    /// Runs git here, and gives what it printed.
    pub fn git<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> io::Result<String> {
        let output = bare_git()
            .envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_EDITOR", "true")])
            .args([
                "-c",
                "user.name=dev-a",
                "-c",
                "user.email=dev-a@example.com",
                "-c",
                "maintenance.auto=false",
            ])
            .args(args)
            .current_dir(&self.path)
            .output()?;
        if output.status.success() {
            Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
        } else {
            Err(io::Error::other(format!("git failed: {}", String::from_utf8_lossy(&output.stderr))))
        }
    }
}
