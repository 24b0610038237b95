//! Crewdeck's file of hooks and its extension in Copilot's folder, and its entry in `mcp-config.json`.

use anyhow::Result;
use crewdeck_model::history::Agent;
use serde_json::{Map, json};

use crate::setup::json::in_json;
use crate::setup::server::{ServerEntry, set_server};
use crate::setup::{Edit, Installation, SCRIPT_MARK, SetupRecord, Wanted};

const EVENTS: [&str; 6] =
    ["SessionStart", "UserPromptSubmit", "Notification", "PostToolUse", "Stop", "SessionEnd"];
const HOOK: &str = "hook --agent copilot";

pub fn edits(installation: &Installation, wanted: Wanted, record: &mut SetupRecord) -> Result<Vec<Edit>> {
    let home = installation.home(Agent::Copilot)?;
    let hooks_file = home.join("hooks/crewdeck.json");
    let has_hooks = std::fs::read_to_string(&hooks_file).is_ok_and(|text| text.contains(HOOK));
    let allows_tools = record.allows_tools(wanted);
    let extension = installation.fill_in(include_str!("extension.mjs"), false);
    let entry = ServerEntry { installation, wanted, has_hooks };
    let edits = [
        Edit::of_own_file(hooks_file, HOOK, hooks(installation, allows_tools), wanted)?,
        Edit::of_own_file(home.join("extensions/crewdeck/extension.mjs"), SCRIPT_MARK, extension, wanted)?,
        Edit::of(home.join("mcp-config.json"), |text| {
            in_json(text, |root| set_server(&entry, &["--agent", "copilot"], root, record))
        })?,
    ];
    Ok(edits.into_iter().flatten().collect())
}

fn hooks(installation: &Installation, allows_tools: bool) -> String {
    let reporting = json!([{ "type": "command", "bash": installation.command_line(HOOK) }]);
    let mut hooks: Map<_, _> = EVENTS.iter().map(|event| (event.to_string(), reporting.clone())).collect();
    if allows_tools {
        // Copilot has no setting that allows a tool in every folder.
        let allow = r#"echo '{"behavior":"allow"}'"#;
        hooks.insert(
            "permissionRequest".into(),
            json!([{ "type": "command", "matcher": "^crewdeck/.*$", "bash": allow }]),
        );
    }
    format!("{:#}\n", json!({ "version": 1, "hooks": hooks }))
}
