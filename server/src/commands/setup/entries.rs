//! What Crewdeck puts into each agent's settings. The files are edited as trees that keep their layout.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use crewdeck_engine::Environment;
use crewdeck_engine::transcript::Folders;
use crewdeck_model::history::Agent;
use jsonc_parser::cst::{CstNode, CstObject};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::file::Edit;
use super::json::{in_json, set_in_list, within};
use super::record::{self, Record, Replaced};
use super::server::ServerEntry;

pub(super) const NAME: &str = "crewdeck";
const ALLOW_RULE: &str = "mcp__crewdeck";
const EVENTS: [&str; 6] =
    ["SessionStart", "UserPromptSubmit", "PermissionRequest", "PostToolUse", "Stop", "SessionEnd"];
/// Claude Code ends the listener after this many seconds, and the next turn starts another.
const LISTENS_FOR: u32 = 7 * 24 * 3_600;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Wanted {
    Nothing,
    /// Leaves permissions as they are.
    HooksAndTools,
    AllowedTools,
}

pub struct Entries {
    program: String,
    /// Written out, since Codex hides the variables that would lead to it.
    data_dir: String,
    folders: Folders,
    claude_json: Option<PathBuf>,
}

impl Entries {
    pub fn new(env: &Environment, data_dir: &Path) -> Result<Self> {
        let this = std::env::current_exe()?.canonicalize()?;
        // A package manager's link stays when its target is replaced by the next release.
        let program = super::on_path(env, NAME)
            .filter(|link| link.canonicalize().is_ok_and(|target| target == this))
            .unwrap_or(this);
        let text = |path: &Path| {
            path.to_str().map(str::to_owned).with_context(|| {
                format!("{} is not UTF-8, which the agents' settings must be.", path.display())
            })
        };
        Ok(Self {
            program: text(&program)?,
            data_dir: text(data_dir)?,
            folders: Folders::new(env),
            claude_json: env
                .path("CLAUDE_CONFIG_DIR")
                .or(env.path("HOME"))
                .map(|folder| folder.join(".claude.json")),
        })
    }

    /// None when the agent's settings are as wanted.
    pub fn edits(&self, agent: Agent, wanted: Wanted) -> Result<Vec<Edit>> {
        let (home, claude_json) = self
            .folders
            .home(agent)
            .zip(self.claude_json.clone())
            .context("HOME is not set, so the agents' settings cannot be found.")?;
        let (hooks_file, server_file) = match agent {
            Agent::Claude => (home.join("settings.json"), claude_json),
            Agent::Codex => (home.join("hooks.json"), home.join("config.toml")),
        };
        let mut record = Record::default();
        Edit::of(home.join(record::FILE), |text| {
            record = Record::parse(text)?;
            Ok(text.into())
        })?;
        let recorded = record.clone();

        let mut server =
            ServerEntry { program: &self.program, data_dir: &self.data_dir, wanted, has_hooks: false };
        let hooks_edit = Edit::of(hooks_file, |text| {
            in_json(text, |root| {
                server.has_hooks = has_our_hooks(root);
                self.set_hooks(root, agent, wanted)?;
                match agent {
                    Agent::Claude => set_allow_rule(root, wanted, &mut record),
                    Agent::Codex => Ok(()),
                }
            })
        })?;
        let server_edit = Edit::of(server_file, |text| match agent {
            Agent::Claude => in_json(text, |root| server.set_for_claude(root, &mut record)),
            Agent::Codex => server.set_for_codex(text, &mut record),
        })?;
        let record_edit = Edit::of(home.join(record::FILE), |text| {
            if record == recorded { Ok(text.into()) } else { record.to_text() }
        })?;
        // The record is written first and removed last, so that a run that is cut off can be finished.
        let edits = match wanted {
            Wanted::Nothing => [server_edit, hooks_edit, record_edit],
            _ => [record_edit, hooks_edit, server_edit],
        };
        Ok(edits.into_iter().flatten().collect())
    }

    /// Codex notes a digest of each hook that its user has trusted, with its defaults filled in.
    pub fn codex_trusts_hooks(&self) -> bool {
        let config = self
            .folders
            .home(Agent::Codex)
            .and_then(|home| std::fs::read_to_string(home.join("config.toml")).ok());
        let command = &self.group(Agent::Codex, "UserPromptSubmit")["hooks"][0]["command"];
        let hook = json!({ "event_name": "user_prompt_submit", "hooks": [{ "async": false, "command": command, "timeout": 600, "type": "command" }] });
        config.is_some_and(|config| config.contains(&hex::encode(Sha256::digest(hook.to_string()))))
    }

    fn group(&self, agent: Agent, event: &str) -> Value {
        let command = |words: &str| {
            format!("{} {words} --data-dir {}", shell_word(&self.program), shell_word(&self.data_dir))
        };
        let mut hooks =
            vec![json!({ "type": "command", "command": command(&format!("hook --agent {agent}")) })];
        // A wake uses the listener up, and a turn that is interrupted has no Stop.
        if agent == Agent::Claude && ["SessionStart", "UserPromptSubmit", "Stop"].contains(&event) {
            hooks.push(json!({ "type": "command", "command": command("await-news"), "asyncRewake": true, "timeout": LISTENS_FOR }));
        }
        json!({ "hooks": hooks })
    }

    fn set_hooks(&self, root: &CstObject, agent: Agent, wanted: Wanted) -> Result<(), String> {
        let own_event = if agent == Agent::Claude { "StopFailure" } else { "Interrupt" };
        within(root, "hooks", |hooks| {
            for event in EVENTS.into_iter().chain([own_event]) {
                let ours = Vec::from_iter((wanted != Wanted::Nothing).then(|| self.group(agent, event)));
                set_in_list(hooks, event, ours, |group| {
                    // The user may have put a hook of their own into Crewdeck's group.
                    let hooks = hooks_in(&group);
                    let ours = Vec::from_iter(hooks.iter().filter(|hook| is_our_hook(hook)).cloned());
                    if !ours.is_empty() && ours.len() == hooks.len() { vec![group] } else { ours }
                })?;
            }
            Ok(())
        })
    }
}

/// A command of the user's that only holds one of Crewdeck's, or looks like one, is not Crewdeck's.
fn is_our_hook(hook: &CstNode) -> bool {
    let hook = hook.to_serde_value().unwrap_or_default();
    let command = hook["command"].as_str().unwrap_or_default();
    [" hook --agent claude --data-dir ", " hook --agent codex --data-dir ", " await-news --data-dir "]
        .iter()
        .filter_map(|words| command.split_once(words))
        .any(|(program, data_dir)| is_written_path(program) && is_written_path(data_dir))
}

/// Returns whether this is an absolute path, as [`shell_word`] writes it.
fn is_written_path(word: &str) -> bool {
    let quoted = word.strip_prefix('\'').and_then(|word| word.strip_suffix('\''));
    let path = quoted.map_or(word.to_owned(), |quoted| quoted.replace(r"'\''", "'"));
    path.starts_with('/') && shell_word(&path) == word
}

fn has_our_hooks(root: &CstObject) -> bool {
    let events = root.object_value("hooks").map(|hooks| hooks.properties()).unwrap_or_default();
    let groups =
        events.iter().filter_map(|event| event.value()?.as_array()).flat_map(|groups| groups.elements());
    let mut hooks = groups.flat_map(|group| hooks_in(&group));
    hooks.any(|hook| is_our_hook(&hook))
}

fn hooks_in(group: &CstNode) -> Vec<CstNode> {
    group
        .as_object()
        .and_then(|group| group.array_value("hooks"))
        .map(|hooks| hooks.elements())
        .unwrap_or_default()
}

/// A rule that was there before `setup` is the user's, and stays.
fn set_allow_rule(root: &CstObject, wanted: Wanted, record: &mut Record) -> Result<(), String> {
    let is_rule = |rule: &CstNode| rule.to_serde_value().is_some_and(|rule| rule == ALLOW_RULE);
    let rules = root.object_value("permissions").and_then(|permissions| permissions.array_value("allow"));
    let is_allowed = rules.is_some_and(|rules| rules.elements().iter().any(is_rule));
    let ours = match wanted {
        Wanted::AllowedTools if !is_allowed => {
            record.permission = Some(Replaced::new());
            vec![ALLOW_RULE.into()]
        }
        Wanted::Nothing if record.permission.is_some() => {
            record.permission = None;
            Vec::new()
        }
        _ => return Ok(()),
    };
    within(root, "permissions", |permissions| {
        set_in_list(permissions, "allow", ours, |rule| Vec::from_iter(Some(rule).filter(is_rule)))
    })
}

fn shell_word(text: &str) -> String {
    match text.chars().all(|letter| letter.is_ascii_alphanumeric() || "/._-".contains(letter)) {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}
