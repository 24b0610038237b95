//! A person's caps on what the runs that Crewdeck starts for them may cost.

use serde::{Deserialize, Serialize};

/// The caps are in dollars. Stored as JSON.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Budget {
    /// In any 24 hours, across all of the person's threads.
    pub per_day: Option<f64>,
    /// In a PR's whole life.
    pub per_pr: Option<f64>,
}

text_enum! {
    /// Why a budget lets nothing start.
    pub enum Stop {
        Day = "day",
        Pr = "pr",
        /// The thread's host sends no cost, so no cap could be kept.
        Uncounted = "uncounted",
    }
}

impl Budget {
    pub fn is_set(self) -> bool {
        self != Self::default()
    }

    /// `on_the_pr` is `None` for work that is for no one PR, such as a lead's.
    pub fn stop(self, in_a_day: f64, on_the_pr: Option<f64>) -> Option<Stop> {
        if self.per_day.is_some_and(|cap| in_a_day >= cap) {
            return Some(Stop::Day);
        }
        self.per_pr.zip(on_the_pr).is_some_and(|(cap, spent)| spent >= cap).then_some(Stop::Pr)
    }
}

impl Stop {
    /// The team reads this, so it has no amounts.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Day => "the day's budget is spent",
            Self::Pr => "the budget for this PR is spent",
            Self::Uncounted => "a budget is set, and its host does not send what runs cost",
        }
    }

    pub fn cure(self) -> &'static str {
        match self {
            Self::Day | Self::Pr => "Its owner can raise that under Settings, Agents.",
            Self::Uncounted => "Start `crewdeck host` there with `--share-evidence`.",
        }
    }
}
