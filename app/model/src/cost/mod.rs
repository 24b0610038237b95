//! What agents' work costs, as an estimate at API prices. A model with no price is unpriced, and never free.

mod attribution;
pub mod budget;
mod prices;
mod recorded;

use std::collections::BTreeSet;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

pub use self::attribution::{Outcome, pr_at};
pub use self::prices::{PRICES_DATE, Price, Prices};
pub use self::recorded::Recorded;
use crate::Time;
use crate::text::number;

/// Billionths of a dollar, in which the store keeps money.
pub type Nanos = u64;

pub fn nanos(dollars: f64) -> Nanos {
    (dollars * 1e9).round() as Nanos
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    /// It leaves out cached input, for every agent.
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// The part of `cache_write` that is kept for an hour, which costs more.
    pub hour_cache_write: u64,
}

impl Tokens {
    /// Combines each count with the same count of the other.
    pub fn zip(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            input: combine(self.input, other.input),
            output: combine(self.output, other.output),
            cache_read: combine(self.cache_read, other.cache_read),
            cache_write: combine(self.cache_write, other.cache_write),
            hour_cache_write: combine(self.hour_cache_write, other.hour_cache_write),
        }
    }

    /// Returns how many tokens the model was given, cached or not.
    pub fn context(self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }
}

text_enum! {
    pub enum Rate {
        Standard = "standard",
        /// The prompt was long enough for some models to charge more.
        LongContext = "long",
        Fast = "fast",
    }
}

/// One response of a model, or many that have the same price.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub model: String,
    pub rate: Rate,
    pub tokens: Tokens,
    /// What the agent itself says that it cost.
    pub recorded: Option<Nanos>,
    /// The time of the first response.
    pub at: Time,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Sum {
    pub tokens: Tokens,
    dollars: f64,
    /// The models whose tokens are in the sum, and whose cost is not.
    pub unpriced: BTreeSet<String>,
}

impl Sum {
    pub fn new(tokens: Tokens, dollars: f64, unpriced: BTreeSet<String>) -> Self {
        Self { tokens, dollars, unpriced }
    }

    pub fn of(spend: &Spend, prices: &Prices) -> Self {
        let recorded = spend.recorded.map(|nanos| nanos as f64 / 1e9);
        let dollars = recorded.or_else(|| Some(prices.get(&spend.model)?.of(spend.tokens, spend.rate)));
        let unpriced = dollars.is_none().then(|| spend.model.clone());
        Self {
            tokens: spend.tokens,
            dollars: dollars.unwrap_or_default(),
            unpriced: unpriced.into_iter().collect(),
        }
    }

    /// It is rounded to a millionth, so that the order of adding makes no difference.
    pub fn dollars(&self) -> f64 {
        (self.dollars * 1e6).round() / 1e6
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Returns `$1.20`, `unpriced`, or `$1.20 + unpriced`.
    pub fn in_words(&self) -> String {
        if self.unpriced.is_empty() {
            money(self.dollars())
        } else if self.dollars == 0.0 {
            "unpriced".into()
        } else {
            format!("{} + unpriced", money(self.dollars()))
        }
    }
}

impl AddAssign<&Sum> for Sum {
    fn add_assign(&mut self, other: &Sum) {
        self.tokens = self.tokens.zip(other.tokens, u64::saturating_add);
        self.dollars += other.dollars;
        self.unpriced.extend(other.unpriced.iter().cloned());
    }
}

impl<'a> std::iter::Sum<&'a Sum> for Sum {
    fn sum<All: Iterator<Item = &'a Sum>>(all: All) -> Self {
        let mut total = Self::default();
        all.for_each(|sum| total += sum);
        total
    }
}

/// Returns `$1,204.50`. Less than half a cent is `<$0.01`, so that it does not read as free.
pub fn money(dollars: f64) -> String {
    match (dollars * 100.0).round() as u64 {
        0 if dollars > 0.0 => "<$0.01".into(),
        cents => format!("${}.{:02}", number(cents / 100), cents % 100),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    pub fn spend(model: &str, input: u64, output: u64) -> Spend {
        let tokens = Tokens { input, output, ..Tokens::default() };
        Spend { model: model.into(), rate: Rate::Standard, tokens, recorded: None, at: Time::UNIX_EPOCH }
    }

    #[test]
    fn a_model_with_no_price_never_reads_as_free() {
        let sum = |spend| Sum::of(&spend, &Prices::default());
        let unknown = sum(spend("house-model", 900, 10));
        let known = sum(spend("gpt-5.5", 240_000, 0));
        let recorded = sum(Spend { recorded: Some(nanos(0.002)), ..spend("house-model", 900, 10) });
        let both = [&unknown, &known].into_iter().sum();
        assert_eq!(
            [unknown, both, recorded].map(|sum| sum.in_words()),
            ["unpriced", "$1.20 + unpriced", "<$0.01"]
        );
    }
}
