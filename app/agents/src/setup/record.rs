//! What `setup` changed in one agent's settings, so that `--undo` takes out that and nothing else.
//!
//! It lies beside those settings, since they outlast any one data folder.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Wanted;

pub const FILE: &str = "crewdeck-setup.json";

/// The user's own values by their keys, each written as in its file.
pub type Replaced = BTreeMap<String, String>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SetupRecord {
    /// It is set once `setup` has written the MCP server's entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<Replaced>,
    /// It is set once `setup`, and not the user, has allowed the tools.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permission: Option<Replaced>,
}

impl SetupRecord {
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        serde_json::from_str(text).map_err(|error| format!("it is not what `crewdeck setup` wrote ({error})"))
    }

    /// Notes whether the tools are allowed, where only a file of Crewdeck's own says so, and returns that.
    pub(crate) fn allows_tools(&mut self, wanted: Wanted) -> bool {
        match wanted {
            Wanted::Nothing => self.permission = None,
            Wanted::AllowedTools => self.permission = Some(Replaced::new()),
            Wanted::HooksAndTools => {}
        }
        self.permission.is_some()
    }

    /// Returns no text when there is nothing to record, so that the file goes.
    pub fn to_text(&self) -> Result<String, String> {
        if *self == Self::default() {
            return Ok(String::new());
        }
        serde_json::to_string_pretty(self).map(|text| text + "\n").map_err(|error| error.to_string())
    }
}

/// Returns why `--undo` cannot put a value back.
pub fn damaged(key: &str) -> String {
    format!("the earlier value of {key} in {FILE} beside it cannot be read")
}
