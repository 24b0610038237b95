//! A worker's profile as Codex's settings. Those on the command line beat what a resumed session began with.

use std::path::Path;

use toml_edit::{InlineTable, Value};

use crate::profile::{AgentProfile, GitFolders};

pub const KEYS: &[&str] = &["model", "mode", "network", "writable", "tools", "args"];
const IN_ITS_WORKTREE: &str = "workspace-write";

pub const OFFERED: &str = r#"mode = "workspace-write"
network = true
tools = true
# writable = ["~/.cargo", "~/.npm"]
# model = "gpt-5.5"
"#;

/// `home` is Codex's own folder.
pub fn arguments(profile: &AgentProfile, git: &GitFolders<'_>, home: Option<&Path>) -> Vec<String> {
    let mut settings = Vec::new();
    settings.extend(profile.model.as_ref().map(|model| format!("model={}", Value::from(model))));
    match profile.mode.as_deref() {
        Some(IN_ITS_WORKTREE) => {
            settings.push(r#"default_permissions="crewdeck""#.into());
            settings.push(format!("permissions.crewdeck={}", permissions(profile, git)));
        }
        mode => settings.extend(mode.map(|mode| format!("sandbox_mode={}", Value::from(mode)))),
    }
    // Codex does not start with a setting for a server that it does not have.
    let config = home
        .and_then(|home| std::fs::read_to_string(home.join("config.toml")).ok()?.parse::<toml::Table>().ok());
    if profile.tools
        && config.is_some_and(|config| {
            config.get("mcp_servers").and_then(|servers| servers.get("crewdeck")).is_some()
        })
    {
        settings.push(r#"mcp_servers.crewdeck.default_tools_approval_mode="approve""#.into());
    }
    settings.into_iter().flat_map(|setting| ["-c".to_owned(), setting]).collect()
}

/// A linked worktree keeps its commits outside its own folder. The repository's hooks and config stay read-only,
/// since git would run what they say outside the sandbox. Codex locks the worktree's own git folder unless it is named.
fn permissions(profile: &AgentProfile, git: &GitFolders<'_>) -> InlineTable {
    let mut folders = InlineTable::new();
    for folder in [git.common, git.own].into_iter().chain(profile.writable.iter().map(AsRef::as_ref)) {
        folders.insert(folder.to_string_lossy(), "write".into());
    }
    let shared = ["config", "hooks", "modules", "worktrees"].map(|name| git.common.join(name));
    let own = ["commondir", "gitdir", "config.worktree"].map(|name| git.own.join(name));
    for path in shared.iter().chain(&own).filter(|path| path.exists()) {
        folders.insert(path.to_string_lossy(), "read".into());
    }
    let network = InlineTable::from_iter([("enabled", profile.network)]);
    InlineTable::from_iter([
        ("extends", Value::from(":workspace")),
        ("network", network.into()),
        ("filesystem", folders.into()),
    ])
}

pub fn lack(profile: &AgentProfile) -> Option<&'static str> {
    match profile.mode.as_deref() {
        Some(IN_ITS_WORKTREE) => (!profile.network).then_some("push"),
        Some("danger-full-access") => None,
        _ => Some("commit"),
    }
}

pub fn cure(call: &str) -> String {
    if call.starts_with("crewdeck ") {
        return "set `tools = true`".into();
    }
    format!(
        "set `mode = \"{IN_ITS_WORKTREE}\"` and `network = true`, or add the folder that it needs to `writable`"
    )
}
