//! Crewdeck's entries in Codex's `hooks.json` and `config.toml`.

use anyhow::Result;
use crewdeck_model::history::Agent;
use crewdeck_model::text::line_fault;
use serde_json::json;
use sha2::{Digest, Sha256};
use toml_edit::{DocumentMut, Item, Table, TableLike, value};

use crate::setup::hooks::{has_our_hooks, set_hooks};
use crate::setup::json::in_json;
use crate::setup::record::{Replaced, damaged};
use crate::setup::server::ServerEntry;
use crate::setup::{Edit, Installation, NAME, SetupRecord, Wanted};

const CONFIG: &str = "config.toml";
const APPROVAL: &str = "default_tools_approval_mode";

pub fn edits(installation: &Installation, wanted: Wanted, record: &mut SetupRecord) -> Result<Vec<Edit>> {
    let home = installation.home(Agent::Codex)?;
    let mut entry = ServerEntry { installation, wanted, has_hooks: false };
    let hooks_edit = Edit::of(home.join("hooks.json"), |text| {
        in_json(text, |root| {
            entry.has_hooks = has_our_hooks(root);
            set_hooks(root, "Interrupt", wanted, |_| vec![installation.reporting_hook(Agent::Codex)])
        })
    })?;
    let server_edit = Edit::of(home.join(CONFIG), |text| set_server(&entry, text, record))?;
    Ok(hooks_edit.into_iter().chain(server_edit).collect())
}

/// Codex notes a hash of each hook that its user has trusted, with its defaults filled in.
pub fn trusts_hooks(installation: &Installation) -> bool {
    let Ok(home) = installation.home(Agent::Codex) else { return false };
    let command = &installation.reporting_hook(Agent::Codex)["command"];
    let hook = json!({
        "event_name": "user_prompt_submit",
        "hooks": [{ "async": false, "command": command, "timeout": 600, "type": "command" }],
    });
    let hash = hex::encode(Sha256::digest(hook.to_string()));
    std::fs::read_to_string(home.join(CONFIG)).is_ok_and(|config| config.contains(&hash))
}

fn set_server(entry: &ServerEntry<'_>, text: &str, record: &mut SetupRecord) -> Result<String, String> {
    let mut config: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
        format!("it is not TOML ({})", line_fault(text, error.span(), error.message()))
    })?;
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let servers = config
        .entry("mcp_servers")
        .or_insert(implicit.into())
        .as_table_like_mut()
        .ok_or("mcp_servers is not a table")?;
    let server = servers
        .entry(NAME)
        .or_insert(Table::new().into())
        .as_table_like_mut()
        .ok_or("mcp_servers.crewdeck is not a table")?;
    let arg = |index| server.get("args")?.as_array()?.get(index)?.as_str();
    let is_ours = entry.is_ours([arg(0), arg(1)], record);
    if entry.wanted != Wanted::Nothing {
        add_server(entry, server, is_ours, record);
        return Ok(config.to_string());
    }

    let SetupRecord { server: replaced, permission } = std::mem::take(record);
    if !is_ours {
        return Ok(text.into());
    }
    put_back(server, &["command", "args"], &replaced.unwrap_or_default())?;
    if is_approved(server)
        && let Some(replaced) = permission
    {
        put_back(server, &[APPROVAL], &replaced)?;
    }
    if server.is_empty() {
        servers.remove(NAME);
    } else if !server.contains_key("command") && !server.contains_key("url") {
        // Codex does not start at all while an entry has no command, and the user's keys must stay.
        set(server, "command", "".into());
        set(server, "enabled", false.into());
    }
    Ok(config.to_string())
}

fn add_server(entry: &ServerEntry<'_>, server: &mut dyn TableLike, is_ours: bool, record: &mut SetupRecord) {
    // An earlier `--undo` switched the entry off.
    if server.get("command").and_then(Item::as_str) == Some("") {
        server.remove("command");
        server.remove("enabled");
    }
    if !is_ours {
        record.server = Some(values_of(server, &["command", "args"]));
    }
    set(server, "command", entry.installation.program.as_str().into());
    set(server, "args", entry.args().into_iter().collect());
    if entry.wanted == Wanted::AllowedTools && !is_approved(server) {
        record.permission = Some(values_of(server, &[APPROVAL]));
        set(server, APPROVAL, "approve".into());
    }
}

fn is_approved(server: &dyn TableLike) -> bool {
    server.get(APPROVAL).and_then(Item::as_str) == Some("approve")
}

fn values_of(server: &dyn TableLike, keys: &[&str]) -> Replaced {
    let written = |key: &str| Some(server.get(key)?.as_value()?.clone().decorated("", "").to_string());
    keys.iter().filter_map(|key| Some((key.to_string(), written(key)?))).collect()
}

fn put_back(server: &mut dyn TableLike, keys: &[&str], replaced: &Replaced) -> Result<(), String> {
    for key in keys {
        match replaced.get(*key) {
            Some(theirs) => set(server, key, theirs.parse().map_err(|_| damaged(key))?),
            None => drop(server.remove(key)),
        }
    }
    Ok(())
}

/// Keeps the comments around a value, and its spelling if it means the same already.
fn set(server: &mut dyn TableLike, key: &str, mut new: toml_edit::Value) {
    let Some(old) = server.get_mut(key).and_then(Item::as_value_mut) else {
        server.insert(key, value(new));
        return;
    };
    let meaning =
        |value: &toml_edit::Value| value.clone().decorated("", "").to_string().parse::<toml::Value>().ok();
    if meaning(old) != meaning(&new) {
        *new.decor_mut() = old.decor().clone();
        *old = new;
    }
}
