//! The dated table of API prices, and an admin's own prices over it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Rate, Tokens};

/// When the table was taken from LiteLLM's list of the makers' prices. `claude-opus-5-6` is not on it, and has
/// the price that Claude Code records.
pub const PRICES_DATE: &str = "2026-12-31";

/// A model, its dollars for a million tokens of input, output, cache reads and cache writes, and whether a long
/// context costs more.
const TABLE: &[(&str, [f64; 4], bool)] = &[
    ("claude-3-5-haiku", [0.8, 4.0, 0.08, 1.0], false),
    ("claude-3-7-sonnet", [3.0, 15.0, 0.3, 3.75], false),
    ("claude-fable-5", [10.0, 50.0, 1.0, 12.5], false),
    ("claude-fable-5-1", [10.0, 50.0, 0.25, 12.5], false),
    ("claude-fable-5-2", [8.0, 40.0, 0.2, 10.0], false),
    ("claude-haiku-4-5", [1.0, 5.0, 0.1, 1.25], false),
    ("claude-haiku-5-5", [0.1, 0.5, 0.01, 0.125], false),
    ("claude-mythos-5", [10.0, 50.0, 1.0, 12.5], false),
    ("claude-mythos-5-1", [10.0, 50.0, 0.25, 12.5], false),
    ("claude-mythos-5-2", [8.0, 40.0, 0.2, 10.0], false),
    ("claude-opus-4", [15.0, 75.0, 1.5, 18.75], false),
    ("claude-opus-4-1", [15.0, 75.0, 1.5, 18.75], false),
    ("claude-opus-4-5", [5.0, 25.0, 0.5, 6.25], false),
    ("claude-opus-4-6", [5.0, 25.0, 0.5, 6.25], false),
    ("claude-opus-4-7", [5.0, 25.0, 0.5, 6.25], false),
    ("claude-opus-4-8", [5.0, 25.0, 0.5, 6.25], false),
    ("claude-opus-5", [5.0, 25.0, 0.5, 6.25], false),
    ("claude-opus-5-5", [4.0, 20.0, 0.2, 5.0], false),
    ("claude-opus-5-6", [4.0, 20.0, 0.2, 5.0], false),
    ("claude-sonnet-4", [3.0, 15.0, 0.3, 3.75], false),
    ("claude-sonnet-4-5", [3.0, 15.0, 0.3, 3.75], false),
    ("claude-sonnet-4-6", [3.0, 15.0, 0.3, 3.75], false),
    ("claude-sonnet-5", [2.0, 10.0, 0.2, 2.5], false),
    ("claude-sonnet-5-5", [2.0, 10.0, 0.1, 2.5], false),
    ("gpt-4.1", [2.0, 8.0, 0.5, 2.0], false),
    ("gpt-4.1-mini", [0.4, 1.6, 0.1, 0.4], false),
    ("gpt-4.1-nano", [0.1, 0.4, 0.025, 0.1], false),
    ("gpt-5", [1.25, 10.0, 0.125, 1.25], false),
    ("gpt-5-codex", [1.25, 10.0, 0.125, 1.25], false),
    ("gpt-5-mini", [0.25, 2.0, 0.025, 0.25], false),
    ("gpt-5-nano", [0.05, 0.4, 0.005, 0.05], false),
    ("gpt-5-pro", [15.0, 120.0, 15.0, 15.0], false),
    ("gpt-5.1", [1.25, 10.0, 0.125, 1.25], false),
    ("gpt-5.1-codex", [1.25, 10.0, 0.125, 1.25], false),
    ("gpt-5.1-codex-max", [1.25, 10.0, 0.125, 1.25], false),
    ("gpt-5.1-codex-mini", [0.25, 2.0, 0.025, 0.25], false),
    ("gpt-5.2", [1.75, 14.0, 0.175, 1.75], false),
    ("gpt-5.2-codex", [1.75, 14.0, 0.175, 1.75], false),
    ("gpt-5.2-pro", [21.0, 168.0, 21.0, 21.0], false),
    ("gpt-5.3-codex", [1.75, 14.0, 0.175, 1.75], false),
    ("gpt-5.4", [2.5, 15.0, 0.25, 2.5], true),
    ("gpt-5.4-mini", [0.75, 4.5, 0.075, 0.75], false),
    ("gpt-5.4-nano", [0.2, 1.25, 0.02, 0.2], false),
    ("gpt-5.4-pro", [30.0, 180.0, 30.0, 30.0], true),
    ("gpt-5.5", [5.0, 30.0, 0.5, 5.0], true),
    ("gpt-5.5-pro", [30.0, 180.0, 30.0, 30.0], true),
    ("gpt-5.6", [5.0, 30.0, 0.5, 6.25], true),
    ("gpt-5.6-luna", [0.2, 1.2, 0.02, 0.25], true),
    ("gpt-5.6-sol", [5.0, 30.0, 0.5, 6.25], true),
    ("gpt-5.6-terra", [2.0, 12.0, 0.2, 2.5], true),
    ("gpt-6-astra", [10.0, 50.0, 1.0, 12.5], true),
    ("gpt-6-luna", [0.1, 0.5, 0.01, 0.125], true),
    ("gpt-6-sol", [2.0, 10.0, 0.2, 2.5], true),
    ("gpt-6.1-sol", [2.0, 10.0, 0.1, 2.5], true),
    ("gpt-6.1-terra", [1.0, 5.0, 0.05, 1.25], true),
    ("gpt-6.2-astra", [8.0, 40.0, 0.4, 10.0], true),
    ("gpt-6.2-sol", [2.0, 10.0, 0.1, 2.5], true),
    ("gpt-6.3-astra", [8.0, 40.0, 0.4, 10.0], true),
    ("o3", [2.0, 8.0, 0.5, 2.0], false),
    ("o3-mini", [1.1, 4.4, 0.55, 1.1], false),
    ("o3-pro", [20.0, 80.0, 20.0, 20.0], false),
    ("o4-mini", [1.1, 4.4, 0.275, 1.1], false),
];

/// Dollars for a million tokens. Stored as JSON.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    #[serde(skip)]
    has_long_context_rate: bool,
}

impl Price {
    pub const fn new([input, output, cache_read, cache_write]: [f64; 4]) -> Self {
        Self { input, output, cache_read, cache_write, has_long_context_rate: false }
    }

    pub fn of(self, tokens: Tokens, rate: Rate) -> f64 {
        let (on_input, on_output) = match rate {
            Rate::Fast => (2.0, 2.0),
            Rate::LongContext if self.has_long_context_rate => (2.0, 1.5),
            Rate::LongContext | Rate::Standard => (1.0, 1.0),
        };
        let for_an_hour = tokens.hour_cache_write.min(tokens.cache_write);
        let input = tokens.input as f64 * self.input
            + tokens.cache_read as f64 * self.cache_read
            + (tokens.cache_write - for_an_hour) as f64 * self.cache_write
            + for_an_hour as f64 * 2.0 * self.input;
        (input * on_input + tokens.output as f64 * self.output * on_output) / 1e6
    }
}

#[derive(Debug, Clone, Default)]
pub struct Prices {
    /// Those that an admin has set, by model.
    pub own: BTreeMap<String, Price>,
}

impl Prices {
    pub fn get(&self, model: &str) -> Option<Price> {
        let own = self.own.get(model).or_else(|| self.own.get(plain_name(model)));
        own.copied().or_else(|| Self::built_in(model))
    }

    pub fn built_in(model: &str) -> Option<Price> {
        let (_, dollars, has_long_context_rate) =
            *TABLE.iter().find(|(name, ..)| *name == plain_name(model))?;
        Some(Price { has_long_context_rate, ..Price::new(dollars) })
    }
}

/// Returns a model's name without a provider before it, and without a date or a context size after it. Another
/// version is another model, and gets no price from its neighbour.
pub(super) fn plain_name(model: &str) -> &str {
    let name = model.rsplit('/').next().unwrap_or(model);
    let name = name.split_once("anthropic.").map_or(name, |(_, name)| name);
    let name = name.split(['[', '@']).next().unwrap_or(name);
    let date = name.find("-202").filter(|at| name.len() - at > "-2026".len());
    &name[..date.unwrap_or(name.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_is_known_under_its_providers_names_but_not_by_its_neighbour() {
        let input = |model| Prices::default().get(model).map(|price| price.input);
        for model in [
            "claude-sonnet-4-5-20250929",
            "claude-sonnet-4-5[1m]",
            "claude-sonnet-4-5@20250929",
            "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
            "anthropic/claude-sonnet-4-5",
        ] {
            assert_eq!(input(model), Some(3.0), "{model}");
        }
        assert_eq!([input("gpt-5.5-2026-04-23"), input("gpt-5.9")], [Some(5.0), None]);
    }

    #[test]
    fn each_kind_of_token_has_its_own_price() {
        let million = 1_000_000;
        let tokens = Tokens {
            input: million,
            output: million,
            cache_read: million,
            cache_write: 2 * million,
            hour_cache_write: million,
        };
        let cost = |model, rate| Prices::built_in(model).unwrap().of(tokens, rate);
        assert_eq!(cost("claude-opus-5", Rate::Standard), 5.0 + 25.0 + 0.5 + 6.25 + 10.0);
        assert_eq!(cost("claude-opus-5", Rate::LongContext), 46.75);
        assert_eq!(cost("claude-opus-5", Rate::Fast), 93.5);
        assert_eq!(cost("gpt-5.5", Rate::LongContext), 2.0 * (5.0 + 0.5 + 5.0 + 10.0) + 45.0);
    }
}
