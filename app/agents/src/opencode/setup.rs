//! Crewdeck's plugin in OpenCode's folder. It also adds the MCP server, so none of the user's files is edited.

use std::path::Path;

use anyhow::Result;
use crewdeck_model::history::Agent;

use crate::setup::{Edit, Installation, SCRIPT_MARK, SetupRecord, Wanted};

pub const PLUGIN: &str = "plugins/crewdeck.ts";
const PLACEHOLDER_MARK: &str = "crewdeck-placeholder";
/// With this lock file and any `node_modules`, OpenCode takes its package for plugins to be installed.
const PLACEHOLDER_LOCK: &str =
    r#"{"name":"crewdeck-placeholder","packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}"#;

pub fn edits(installation: &Installation, wanted: Wanted, record: &mut SetupRecord) -> Result<Vec<Edit>> {
    let home = installation.home(Agent::OpenCode)?;
    let plugin = installation.fill_in(include_str!("plugin.ts"), record.allows_tools(wanted));
    let mut edits = Vec::new();
    // With any plugin, each start waits until npm has installed that package, which takes a minute without a network.
    // Crewdeck's plugin does not need it, but the user's own may.
    if wanted == Wanted::Nothing || !has_packages_or_code(&home) {
        for (name, text) in
            [("package-lock.json", PLACEHOLDER_LOCK), ("node_modules/.crewdeck", PLACEHOLDER_MARK)]
        {
            edits.extend(Edit::of_own_file(home.join(name), PLACEHOLDER_MARK, format!("{text}\n"), wanted)?);
        }
    }
    edits.extend(Edit::of_own_file(home.join(PLUGIN), SCRIPT_MARK, plugin, wanted)?);
    Ok(edits)
}

fn has_packages_or_code(home: &Path) -> bool {
    let files = |folder: &str| std::fs::read_dir(home.join(folder)).into_iter().flatten().flatten();
    let mut code = ["node_modules", "plugin", "plugins", "tool", "tools"].into_iter().flat_map(files);
    ["package.json", "package-lock.json"].iter().any(|name| home.join(name).exists())
        || code.any(|file| file.file_name() != "crewdeck.ts")
}
