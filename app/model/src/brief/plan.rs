//! Which turns a brief draws on.

use super::{Budget, LeftOut, Mode, Summary};
use crate::history::Place;

/// A live turn, without its text.
#[derive(Debug, Clone, Copy)]
pub struct Outline {
    /// Rises through the conversation.
    pub key: i64,
    /// `None` when it is from another session than the summary, which then never saw it.
    pub place: Option<Place>,
    pub chars: usize,
}

#[derive(Debug, Clone)]
pub struct Plan {
    pub(super) pr: Option<String>,
    pub(super) budget: Budget,
    pub(super) summary: Option<Summary>,
    pub(super) left_out: LeftOut,
    wanted: Vec<i64>,
}

impl Plan {
    pub fn new(
        budget: Budget,
        summary: Option<Summary>,
        newest_first: impl Iterator<Item = Outline>,
    ) -> Self {
        let summary =
            summary.filter(|summary| budget.mode.takes_summary() && !summary.text.trim().is_empty());
        let is_covered = |turn: &Outline, summary: &Summary| {
            let is_kept = |place: Place| summary.kept.iter().any(|kept| kept.contains(&place));
            turn.key < summary.key && turn.place.is_some_and(|place| !is_kept(place))
        };
        let takes_turns = budget.mode != Mode::None && (budget.mode != Mode::Summary || summary.is_none());
        let mut wanted = Vec::new();
        let mut chars = 0;
        let mut left_out = LeftOut::default();
        let mut candidates = 0;
        for turn in newest_first {
            if summary.as_ref().is_some_and(|summary| is_covered(&turn, summary)) {
                left_out.summarized += 1;
                continue;
            }
            candidates += 1;
            if !takes_turns {
                left_out.by_mode += 1;
            } else if candidates > budget.turns {
                left_out.by_turn_cap += 1;
            } else if chars > budget.max_chars {
                left_out.by_size_cap += 1;
            } else {
                // Its heading takes a few characters too.
                chars += turn.chars + 8;
                wanted.push(turn.key);
            }
        }
        wanted.reverse();
        Self { budget, summary, pr: None, left_out, wanted }
    }

    /// Has the brief name a pull request, with these words for its address and its state.
    pub fn naming_pr(self, pr: Option<String>) -> Self {
        Self { pr, ..self }
    }

    /// The keys of the turns that [`Plan::write`] needs, oldest first.
    pub fn wanted(&self) -> &[i64] {
        &self.wanted
    }
}
