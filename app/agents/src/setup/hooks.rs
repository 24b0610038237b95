//! Crewdeck's entries in a JSON file of hooks, in the shape that several agents share.

use crewdeck_model::history::Agent;
use jsonc_parser::cst::{CstNode, CstObject};
use serde_json::{Value, json};

use super::json::{set_in_list, within};
use super::{Installation, Wanted};
use crate::hooks::COMMON_EVENTS;

pub const LISTENER_COMMAND: &str = "await-news";

impl Installation {
    /// Returns the hook that reports an agent's event.
    pub(crate) fn reporting_hook(&self, agent: Agent) -> Value {
        json!({ "type": "command", "command": self.command_line(&format!("hook --agent {agent}")) })
    }

    pub(crate) fn command_line(&self, subcommand: &str) -> String {
        format!("{} {subcommand} --data-dir {}", shell_word(&self.program), shell_word(&self.data_dir))
    }
}

/// Adds or removes Crewdeck's hooks for the common events and for the agent's own. `hooks_for` returns those of one event.
pub fn set_hooks(
    root: &CstObject,
    own_event: &str,
    wanted: Wanted,
    hooks_for: impl Fn(&str) -> Vec<Value>,
) -> Result<(), String> {
    within(root, "hooks", |hooks| {
        for event in COMMON_EVENTS.into_iter().chain([own_event]) {
            let mut groups = Vec::new();
            if wanted != Wanted::Nothing {
                groups.push(json!({ "hooks": hooks_for(event) }));
            }
            set_in_list(hooks, event, groups, |group| {
                // The user may have put a hook of their own into Crewdeck's group.
                let hooks = hooks_in(&group);
                let ours: Vec<_> = hooks.iter().filter(|hook| is_our_hook(hook)).cloned().collect();
                if !ours.is_empty() && ours.len() == hooks.len() { vec![group] } else { ours }
            })?;
        }
        Ok(())
    })
}

/// A command of the user's that only holds one of Crewdeck's, or looks like one, is not Crewdeck's.
fn is_our_hook(hook: &CstNode) -> bool {
    let hook = hook.to_serde_value().unwrap_or_default();
    let command = hook["command"].as_str().unwrap_or_default();
    let reporting = Agent::ALL.iter().map(|agent| format!("hook --agent {agent}"));
    reporting
        .chain([LISTENER_COMMAND.to_owned()])
        .filter_map(|subcommand| command.split_once(&format!(" {subcommand} --data-dir ")))
        .any(|(program, data_dir)| is_written_path(program) && is_written_path(data_dir))
}

/// Returns whether this is an absolute path, as [`shell_word`] writes it.
fn is_written_path(word: &str) -> bool {
    let quoted = word.strip_prefix('\'').and_then(|word| word.strip_suffix('\''));
    let path = quoted.map_or(word.to_owned(), |quoted| quoted.replace(r"'\''", "'"));
    path.starts_with('/') && shell_word(&path) == word
}

pub fn has_our_hooks(root: &CstObject) -> bool {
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

fn shell_word(text: &str) -> String {
    if text.chars().all(|letter| letter.is_ascii_alphanumeric() || "/._-".contains(letter)) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
