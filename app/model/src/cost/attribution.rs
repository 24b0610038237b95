//! Which of a thread's PRs a moment's work was for.

use crate::Time;
use crate::pr::{PrState, PullRequest};

text_enum! {
    /// What came of some work.
    pub enum Outcome {
        Merged = "merged",
        Open = "open",
        Closed = "closed",
        NoPr = "no_pr",
    }
}

impl Outcome {
    pub fn of(pr: Option<&PullRequest>) -> Self {
        match pr.map(PullRequest::state) {
            Some(Some(PrState::Merged)) => Self::Merged,
            Some(Some(PrState::Closed)) => Self::Closed,
            Some(Some(PrState::Open) | None) => Self::Open,
            None => Self::NoPr,
        }
    }

    pub fn in_words(self) -> &'static str {
        if self == Self::NoPr { "no PR" } else { self.as_str() }
    }
}

/// Returns the newest PR that was open at that time, or else the next one to be opened.
pub fn pr_at(prs: &[PullRequest], at: Time) -> Option<&PullRequest> {
    let opened_at = |pr: &&PullRequest| pr.last_known().map_or(Time::MAX_UTC, |status| status.created_at);
    let is_unfinished = |pr: &&PullRequest| {
        let finished = pr.last_known().filter(|status| !status.is_open());
        finished.and_then(|status| status.finished_at).is_none_or(|end| at <= end)
    };
    let unfinished = || prs.iter().filter(is_unfinished);
    let open = unfinished().filter(|pr| opened_at(pr) <= at).max_by_key(opened_at);
    open.or_else(|| unfinished().min_by_key(opened_at))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pr::sample::at;
    use crate::thread::tests::with_pr;

    #[test]
    fn work_counts_for_the_pr_that_it_led_to_or_was_done_on() {
        let prs = [(10, 20), (30, 50), (40, 45)].map(|(opened, merged)| {
            let thread = with_pr(|pr| {
                (pr.state, pr.created_at, pr.finished_at) = (PrState::Merged, at(opened), Some(at(merged)));
            });
            thread.pr.unwrap()
        });
        let place = |minute| pr_at(&prs, at(minute)).and_then(|found| prs.iter().position(|pr| pr == found));
        assert_eq!(
            [5, 15, 25, 35, 42, 48, 55].map(place),
            [Some(0), Some(0), Some(1), Some(1), Some(2), Some(1), None]
        );
    }
}
