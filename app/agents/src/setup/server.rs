//! Crewdeck's entry among an agent's MCP servers.

use jsonc_parser::cst::CstObject;
use serde_json::{Value, json};

use super::json::{input, within};
use super::record::damaged;
use super::{Installation, NAME, SetupRecord, Wanted};

/// The user may have made the entry, or added keys to it.
pub(crate) struct ServerEntry<'a> {
    pub installation: &'a Installation,
    pub wanted: Wanted,
    /// Crewdeck's hooks are there, which tells that `setup` has run even if there is no record of it.
    pub has_hooks: bool,
}

impl ServerEntry<'_> {
    pub fn args(&self) -> [&str; 3] {
        ["mcp", "--data-dir", &self.installation.data_dir]
    }

    /// Says whether `setup` wrote an entry whose arguments begin like this.
    pub fn is_ours(&self, args: [Option<&str>; 2], record: &SetupRecord) -> bool {
        let [command, flag, _] = self.args();
        args == [Some(command), Some(flag)] && (self.has_hooks || record.server.is_some())
    }
}

/// Sets the entry under `mcpServers` in a JSON file. `more_args` follow the usual ones.
pub fn set_server(
    entry: &ServerEntry<'_>,
    more_args: &[&str],
    root: &CstObject,
    record: &mut SetupRecord,
) -> Result<(), String> {
    let ours = [
        ("type", json!("stdio")),
        ("command", json!(entry.installation.program.as_str())),
        ("args", json!([&entry.args(), more_args].concat())),
    ];
    within(root, "mcpServers", |servers| {
        within(servers, NAME, |server| {
            let present = |key: &str| server.get(key)?.value()?.to_serde_value();
            let set = |key: &str, value: Value| match server.get(key) {
                Some(_) if present(key).as_ref() == Some(&value) => {}
                Some(old) => old.set_value(input(value)),
                None => drop(server.append(key, input(value))),
            };
            let args = present("args").unwrap_or_default();
            let is_ours = entry.is_ours([args[0].as_str(), args[1].as_str()], record);
            if entry.wanted != Wanted::Nothing {
                if !is_ours {
                    let theirs =
                        ours.iter().filter_map(|(key, _)| Some((key.to_string(), present(key)?.to_string())));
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
