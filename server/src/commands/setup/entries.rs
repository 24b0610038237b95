//! What Crewdeck puts into each agent's settings. The files are edited as trees that keep their layout.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use crewdeck_engine::Environment;
use crewdeck_engine::transcript::Folders;
use crewdeck_model::history::Agent;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use toml_edit::{DocumentMut, Item, Table, value};

use super::file::Edit;
use crate::config::toml_fault;

const NAME: &str = "crewdeck";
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
        let edits = match agent {
            Agent::Claude => [
                Edit::of(home.join("settings.json"), |text| {
                    in_json(text, |root| {
                        self.set_hooks(root, agent, wanted).and(set_allow_rule(root, wanted))
                    })
                })?,
                Edit::of(claude_json, |text| in_json(text, |root| self.set_claude_server(root, wanted)))?,
            ],
            Agent::Codex => [
                Edit::of(home.join("hooks.json"), |text| {
                    in_json(text, |root| self.set_hooks(root, agent, wanted))
                })?,
                Edit::of(home.join("config.toml"), |text| self.with_codex_server(text, wanted))?,
            ],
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
                    let hooks = group
                        .as_object()
                        .and_then(|group| group.array_value("hooks"))
                        .map(|hooks| hooks.elements())
                        .unwrap_or_default();
                    let ours = Vec::from_iter(hooks.iter().filter(|hook| is_our_hook(hook)).cloned());
                    if !ours.is_empty() && ours.len() == hooks.len() { vec![group] } else { ours }
                })?;
            }
            Ok(())
        })
    }

    fn set_claude_server(&self, root: &CstObject, wanted: Wanted) -> Result<(), String> {
        within(root, "mcpServers", |servers| {
            if wanted == Wanted::Nothing {
                servers.get(NAME).into_iter().for_each(|old| old.remove());
                return Ok(());
            }
            within(servers, NAME, |server| {
                for (key, value) in [
                    ("type", json!("stdio")),
                    ("command", json!(self.program)),
                    ("args", json!(["mcp", "--data-dir", self.data_dir])),
                ] {
                    match server.get(key) {
                        Some(old) => old.set_value(input(value)),
                        None => drop(server.append(key, input(value))),
                    }
                }
                Ok(())
            })
        })
    }

    fn with_codex_server(&self, text: &str, wanted: Wanted) -> Result<String, String> {
        let mut config: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
            format!("it is not TOML ({})", toml_fault(text, error.span(), error.message()))
        })?;
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        let servers = config
            .entry("mcp_servers")
            .or_insert(implicit.into())
            .as_table_like_mut()
            .ok_or("mcp_servers is not a table")?;
        if wanted == Wanted::Nothing {
            return Ok(if servers.remove(NAME).is_some() { config.to_string() } else { text.into() });
        }
        let server = servers
            .entry(NAME)
            .or_insert(Table::new().into())
            .as_table_like_mut()
            .ok_or("mcp_servers.crewdeck is not a table")?;
        let args = toml_edit::Array::from_iter(["mcp", "--data-dir", &self.data_dir]);
        let approval =
            (wanted == Wanted::AllowedTools).then(|| ("default_tools_approval_mode", value("approve")));
        let meaning = |item: &Item| item.to_string().trim().parse::<toml::Value>().ok();
        for (key, item) in
            [("command", value(&self.program)), ("args", value(args))].into_iter().chain(approval)
        {
            if server.get(key).and_then(meaning) != meaning(&item) {
                server.insert(key, item);
            }
        }
        Ok(config.to_string())
    }
}

fn is_our_hook(hook: &CstNode) -> bool {
    let hook = hook.to_serde_value().unwrap_or_default();
    let own =
        [" hook --agent claude --data-dir ", " hook --agent codex --data-dir ", " await-news --data-dir "];
    hook["command"].as_str().is_some_and(|command| own.iter().any(|words| command.contains(words)))
}

fn set_allow_rule(root: &CstObject, wanted: Wanted) -> Result<(), String> {
    let ours = match wanted {
        Wanted::HooksAndTools => return Ok(()),
        Wanted::AllowedTools => vec![ALLOW_RULE.into()],
        Wanted::Nothing => Vec::new(),
    };
    let is_ours = |rule: &CstNode| rule.to_serde_value().is_some_and(|rule| rule == ALLOW_RULE);
    within(root, "permissions", |permissions| {
        set_in_list(permissions, "allow", ours, |rule| Vec::from_iter(Some(rule).filter(is_ours)))
    })
}

/// Gives the text as it was unless its meaning changes, and no text if nothing is left of it.
fn in_json(text: &str, change: impl FnOnce(&CstObject) -> Result<(), String>) -> Result<String, String> {
    let json = if text.trim().is_empty() { "{}\n" } else { text };
    let not_json = |error: &dyn std::fmt::Display| format!("it is not JSON ({error})");
    // The tree's own parser forgives what the agents do not.
    serde_json::from_str::<serde::de::IgnoredAny>(json).map_err(|error| not_json(&error))?;
    let tree = CstRootNode::parse(json, &ParseOptions::default()).map_err(|error| not_json(&error))?;
    let (root, before) = (tree.object_value().ok_or("it is not a JSON object")?, tree.to_serde_value());
    change(&root)?;
    Ok(match tree.to_serde_value() {
        after if after == before => text.into(),
        _ if root.properties().is_empty() => String::new(),
        _ => tree.to_string(),
    })
}

/// The object is made if it is needed, and dropped if this empties it.
fn within(
    parent: &CstObject,
    key: &str,
    change: impl FnOnce(&CstObject) -> Result<(), String>,
) -> Result<(), String> {
    let was_empty = parent.object_value(key).is_some_and(|object| object.properties().is_empty());
    let object = parent.object_value_or_create(key).ok_or(format!("{key} is not an object"))?;
    change(&object)?;
    parent
        .get(key)
        .filter(|_| object.properties().is_empty() && !was_empty)
        .into_iter()
        .for_each(|emptied| emptied.remove());
    Ok(())
}

/// Makes Crewdeck's part of a list, which `ours_in` finds in each element, be `wanted`.
fn set_in_list(
    parent: &CstObject,
    key: &str,
    wanted: Vec<Value>,
    ours_in: impl Fn(CstNode) -> Vec<CstNode>,
) -> Result<(), String> {
    let was_empty = parent.array_value(key).is_some_and(|list| list.elements().is_empty());
    let list = parent.array_value_or_create(key).ok_or(format!("{key} is not a list"))?;
    let ours = Vec::from_iter(list.elements().into_iter().flat_map(ours_in));
    if Vec::from_iter(ours.iter().filter_map(CstNode::to_serde_value)) != wanted {
        ours.into_iter().for_each(CstNode::remove);
        wanted.into_iter().for_each(|entry| drop(list.append(input(entry))));
    }
    parent
        .get(key)
        .filter(|_| list.elements().is_empty() && !was_empty)
        .into_iter()
        .for_each(|emptied| emptied.remove());
    Ok(())
}

fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.into_iter().map(|(key, value)| (key, input(value))).collect())
        }
    }
}

fn shell_word(text: &str) -> String {
    match text.chars().all(|letter| letter.is_ascii_alphanumeric() || "/._-".contains(letter)) {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}
