//! The MCP server's entry in each agent's settings. The user may have made it, or added keys to it.

use jsonc_parser::cst::CstObject;
use serde_json::{Value, json};
use toml_edit::{DocumentMut, Item, Table, TableLike, value};

use super::entries::{NAME, Wanted};
use super::json::{input, within};
use super::record::{Record, Replaced};
use crate::config::toml_fault;

const FIRST_ARGS: [&str; 2] = ["mcp", "--data-dir"];
const APPROVAL: &str = "default_tools_approval_mode";

pub struct ServerEntry<'a> {
    pub program: &'a str,
    pub data_dir: &'a str,
    pub wanted: Wanted,
    /// Crewdeck's hooks are there, which tells that `setup` has run even if there is no record of it.
    pub has_hooks: bool,
}

impl ServerEntry<'_> {
    pub fn set_for_claude(&self, root: &CstObject, record: &mut Record) -> Result<(), String> {
        let ours = [("type", json!("stdio")), ("command", json!(self.program)), ("args", json!(self.args()))];
        within(root, "mcpServers", |servers| {
            within(servers, NAME, |server| {
                let present = |key: &str| server.get(key)?.value()?.to_serde_value();
                let set = |key: &str, value: Value| match server.get(key) {
                    Some(_) if present(key).as_ref() == Some(&value) => {}
                    Some(old) => old.set_value(input(value)),
                    None => drop(server.append(key, input(value))),
                };
                let args = present("args").unwrap_or_default();
                let is_ours = self.is_ours([args[0].as_str(), args[1].as_str()], record);
                if self.wanted != Wanted::Nothing {
                    if !is_ours {
                        let theirs = ours
                            .iter()
                            .filter_map(|(key, _)| Some((key.to_string(), present(key)?.to_string())));
                        record.server = Some(theirs.collect());
                    }
                    ours.into_iter().for_each(|(key, value)| set(key, value));
                    return Ok(());
                }
                let replaced = record.server.take().unwrap_or_default();
                if is_ours {
                    for (key, _) in ours {
                        match replaced.get(key) {
                            Some(theirs) => set(key, serde_json::from_str(theirs).map_err(|_| damaged(key))?),
                            None => server.get(key).into_iter().for_each(|ours| ours.remove()),
                        }
                    }
                }
                Ok(())
            })
        })
    }

    pub fn set_for_codex(&self, text: &str, record: &mut Record) -> Result<String, String> {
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
        let server = servers
            .entry(NAME)
            .or_insert(Table::new().into())
            .as_table_like_mut()
            .ok_or("mcp_servers.crewdeck is not a table")?;
        let arg = |index| server.get("args")?.as_array()?.get(index)?.as_str();
        let is_ours = self.is_ours([arg(0), arg(1)], record);
        if self.wanted != Wanted::Nothing {
            self.add_to_codex(server, is_ours, record);
            return Ok(config.to_string());
        }

        let Record { server: replaced, permission } = std::mem::take(record);
        if !is_ours {
            return Ok(text.into());
        }
        put_back(server, &["command", "args"], &replaced.unwrap_or_default())?;
        if let Some(replaced) = permission.filter(|_| is_approved(server)) {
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

    fn add_to_codex(&self, server: &mut dyn TableLike, is_ours: bool, record: &mut Record) {
        // An earlier `--undo` switched the entry off.
        if server.get("command").and_then(Item::as_str) == Some("") {
            server.remove("command");
            server.remove("enabled");
        }
        if !is_ours {
            record.server = Some(values_of(server, &["command", "args"]));
        }
        set(server, "command", self.program.into());
        set(server, "args", self.args().into_iter().collect());
        if self.wanted == Wanted::AllowedTools && !is_approved(server) {
            record.permission = Some(values_of(server, &[APPROVAL]));
            set(server, APPROVAL, "approve".into());
        }
    }

    fn args(&self) -> [&str; 3] {
        [FIRST_ARGS[0], FIRST_ARGS[1], self.data_dir]
    }

    /// Returns whether `setup` wrote an entry whose arguments begin like this.
    fn is_ours(&self, args: [Option<&str>; 2], record: &Record) -> bool {
        args == FIRST_ARGS.map(Some) && (self.has_hooks || record.server.is_some())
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

fn damaged(key: &str) -> String {
    format!("the earlier value of {key} in {} beside it cannot be read", super::record::FILE)
}
