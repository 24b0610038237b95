//! What a machine's owner lets its workers do, as they wrote it in `workers.toml`.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crewdeck_model::history::Agent;
use crewdeck_model::text::{BOM, line_fault};
use serde::Deserialize;

use crate::cli;

pub const FILE: &str = "workers.toml";
const LARGEST_FILE: u64 = 1 << 20;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profiles {
    default: Profile,
    /// Each goes by the path of its repository's main checkout.
    repo: BTreeMap<PathBuf, Profile>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub agent: Option<Agent>,
    /// Patterns of ignored files to copy from the main checkout, beside those in `.worktreeinclude`.
    pub copy: Option<Vec<String>>,
    /// A shell command that runs in a new worktree before its first turn.
    pub setup: Option<String>,
    /// The longest that one run may take.
    pub minutes: Option<u32>,
    /// Every other key has to name an agent.
    #[serde(flatten)]
    agents: BTreeMap<String, toml::Value>,
}

/// The table of one agent. Each agent says which of these keys it has.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentProfile {
    pub model: Option<String>,
    /// The agent's own word for what it may do.
    pub mode: Option<String>,
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    pub writable: Vec<PathBuf>,
    pub network: bool,
    /// It may call Crewdeck's tools without asking.
    pub tools: bool,
    pub budget_usd: Option<f64>,
    pub args: Vec<String>,
}

/// The folders in which git keeps a linked worktree's commits.
pub struct GitFolders<'a> {
    pub common: &'a Path,
    pub own: &'a Path,
}

impl Profiles {
    /// A file that is not there allows nothing. An error is a whole sentence.
    pub fn read(file: &Path) -> Result<Self, String> {
        let text = match file.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            Ok(metadata) if metadata.len() > LARGEST_FILE => Err("it is larger than 1 MB".to_owned()),
            _ => std::fs::read_to_string(file).map_err(|error| error.to_string()),
        };
        text.and_then(|text| Self::parse(text.trim_start_matches(BOM)))
            .map_err(|cause| format!("{} cannot be used: {cause}.", file.display()))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let profiles: Self =
            toml::from_str(text).map_err(|error| line_fault(text, error.span(), error.message()))?;
        for profile in profiles.repo.values().chain([&profiles.default]) {
            if profile.minutes == Some(0) {
                return Err("minutes must be 1 or more".into());
            }
            for (key, table) in &profile.agents {
                let unknown = |_| {
                    format!(
                        "the key {key:?} is none of agent, copy, setup, minutes, {}",
                        Agent::WORDS.join(", ")
                    )
                };
                let agent: Agent = key.parse().map_err(unknown)?;
                let known = cli(agent).capabilities().profile_keys;
                if let Some(odd) = table
                    .as_table()
                    .into_iter()
                    .flat_map(toml::Table::keys)
                    .find(|key| !known.contains(&key.as_str()))
                {
                    return Err(format!("{key} has no key {odd:?}, only {}", known.join(", ")));
                }
                table
                    .clone()
                    .try_into::<AgentProfile>()
                    .map_err(|error| format!("in {key}, {}", error.message()))?;
            }
        }
        Ok(profiles)
    }

    /// Returns the path of each repository that has a profile, as it was written.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.repo.keys()
    }

    /// A repository's key replaces the default one, but its lists of permissions add to those. `is_meant` says
    /// whether a path, as it was written, is the repository's.
    pub fn of(&self, is_meant: impl Fn(&Path) -> bool) -> Profile {
        let default = self.default.clone();
        let Some((_, own)) = self.repo.iter().find(|(path, _)| is_meant(path)) else { return default };
        let own = own.clone();
        let mut agents = default.agents;
        for (agent, table) in own.agents {
            let mut merged = agents.get(&agent).and_then(toml::Value::as_table).cloned().unwrap_or_default();
            for (key, value) in table.as_table().into_iter().flatten() {
                match (merged.get_mut(key).and_then(toml::Value::as_array_mut), value.as_array()) {
                    (Some(list), Some(more)) if key != "args" => list.extend_from_slice(more),
                    _ => _ = merged.insert(key.clone(), value.clone()),
                }
            }
            agents.insert(agent, merged.into());
        }
        Profile {
            agent: own.agent.or(default.agent),
            copy: own.copy.or(default.copy),
            setup: own.setup.or(default.setup),
            minutes: own.minutes.or(default.minutes),
            agents,
        }
    }
}

impl Profile {
    pub fn of(&self, agent: Agent) -> AgentProfile {
        self.agents.get(agent.as_str()).and_then(|table| table.clone().try_into().ok()).unwrap_or_default()
    }
}

/// One command of a shell line.
pub(crate) struct ShellCommand<'a> {
    pub variables: Vec<&'a str>,
    /// Its program, and then its arguments.
    pub words: Vec<&'a str>,
}

/// Returns the commands in a shell line that need a rule. It is only good enough for a hint.
pub(crate) fn commands_in(line: &str) -> impl Iterator<Item = ShellCommand<'_>> {
    line.split(['&', ';', '|']).filter_map(|command| {
        let mut variables: Vec<_> = command.split_whitespace().collect();
        let words = variables.split_off(variables.iter().position(|word| !word.contains('='))?);
        // The rest of a redirection such as `2>&1` is no command.
        let needs_rule = words[0] != "cd" && !words[0].starts_with(|first: char| first.is_ascii_digit());
        needs_rule.then_some(ShellCommand { variables, words })
    })
}

/// Returns the file that `crewdeck setup` offers.
pub fn offered() -> String {
    let tables =
        Agent::ALL.iter().map(|agent| format!("\n[default.{agent}]\n{}", cli(*agent).offered_profile()));
    format!(
        "# What Crewdeck's workers may do on this machine. Your own sessions are not changed by it.\n\
         # It is read again for each run.\n\n[default]\nminutes = 120\n{}\n\
         # [repo.\"~/code/shop\"]\n# agent = \"{}\"\n# copy = [\".env\"]\n# setup = \"npm ci\"\n",
        tables.collect::<String>(),
        Agent::DEFAULT
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_adds_to_the_offered_permissions_and_replaces_the_rest() {
        let text = offered()
            + "[repo.shop]\nminutes = 5\n[repo.shop.claude]\nallow = ['Bash(just *)']\nmodel = 'small'";
        let profiles = Profiles::parse(&text).unwrap();
        let [shop, other] = ["shop", "other"].map(|name| profiles.of(|path| path == Path::new(name)));
        let [own, usual] = [&shop, &other].map(|profile| profile.of(Agent::Claude));
        assert_eq!(
            (shop.minutes, own.model.as_deref(), other.minutes, usual.model),
            (Some(5), Some("small"), Some(120), None)
        );
        assert_eq!(own.allow, [usual.allow, vec!["Bash(just *)".into()]].concat());
        assert!(!text.to_lowercase().contains("bypass") && !text.contains("danger"));
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, cause) in [
            ("[default]\nset_up = 'make'", "\"set_up\" is none of"),
            ("[default.codex]\nbudget_usd = 5", "codex has no key \"budget_usd\""),
            ("[default.claude]\nallow = 'Bash'", "in claude, invalid type"),
            ("[default]\n\nminutes = -1", "line 3"),
        ] {
            let error = Profiles::parse(text).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}
