//! Crewdeck's entries in Claude Code's `settings.json` and `.claude.json`.

use anyhow::{Context, Result};
use crewdeck_model::history::Agent;
use jsonc_parser::cst::{CstNode, CstObject};
use serde_json::{Value, json};

use crate::setup::hooks::{LISTENER_COMMAND, has_our_hooks, set_hooks};
use crate::setup::json::{in_json, set_in_list, within};
use crate::setup::record::Replaced;
use crate::setup::server::{ServerEntry, set_server};
use crate::setup::{Edit, Installation, NO_HOME, SetupRecord, Wanted};

const ALLOW_RULE: &str = "mcp__crewdeck";
/// Claude Code ends the listener after this many seconds, and the next turn starts another.
const LISTENS_FOR: u32 = 7 * 24 * 3_600;

pub fn edits(installation: &Installation, wanted: Wanted, record: &mut SetupRecord) -> Result<Vec<Edit>> {
    let env = &installation.env;
    let servers_file =
        env.path("CLAUDE_CONFIG_DIR").or(env.path("HOME")).context(NO_HOME)?.join(".claude.json");
    let mut entry = ServerEntry { installation, wanted, has_hooks: false };
    let hooks_edit = Edit::of(installation.home(Agent::Claude)?.join("settings.json"), |text| {
        in_json(text, |root| {
            entry.has_hooks = has_our_hooks(root);
            set_hooks(root, "StopFailure", wanted, |event| hooks_for(installation, event))?;
            set_allow_rule(root, wanted, record)
        })
    })?;
    let server_edit =
        Edit::of(servers_file, |text| in_json(text, |root| set_server(&entry, &[], root, record)))?;
    Ok(hooks_edit.into_iter().chain(server_edit).collect())
}

fn hooks_for(installation: &Installation, event: &str) -> Vec<Value> {
    let mut hooks = vec![installation.reporting_hook(Agent::Claude)];
    // A wake uses the listener up, and a turn that is interrupted has no Stop.
    if ["SessionStart", "UserPromptSubmit", "Stop"].contains(&event) {
        let command = installation.command_line(LISTENER_COMMAND);
        hooks.push(
            json!({ "type": "command", "command": command, "asyncRewake": true, "timeout": LISTENS_FOR }),
        );
    }
    hooks
}

/// A rule that was there before `setup` is the user's, and stays.
fn set_allow_rule(root: &CstObject, wanted: Wanted, record: &mut SetupRecord) -> Result<(), String> {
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
        set_in_list(permissions, "allow", ours, |rule| {
            Some(rule).filter(is_rule).into_iter().collect::<Vec<_>>()
        })
    })
}
