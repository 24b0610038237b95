//! What a person should know before they merge: all that is still failing or unresolved.

use crate::pr::{ChecksState, Obstacle, ReviewState, Status};
use crate::text::{counted, some_of};

/// What Crewdeck knows of a PR beside its status.
#[derive(Debug, Clone, Default)]
pub struct LooseEnds {
    /// It is `None` until the PR's threads have been read at its present state.
    pub open_threads: Option<usize>,
    pub open_comments: usize,
    pub own_drafts: usize,
    pub is_worked_on: bool,
}

/// Returns a sentence for each, the gravest first.
pub fn concerns(status: &Status, ends: &LooseEnds) -> Vec<String> {
    let Status { checks, base, .. } = status;
    let mut all = Vec::new();
    let mut add = |applies: bool, sentence: String| all.extend(applies.then_some(sentence));
    let count = |count: usize, noun| counted(count as u64, noun);

    add(checks.state == ChecksState::Failing, format!("Failing: {}.", some_of(&checks.failing, 10)));
    add(status.conflict_of_head() == Some(true), format!("It conflicts with {base}."));
    add(status.queue.ejection().is_some(), "It was thrown out of the merge queue.".into());
    match status.objectors() {
        Some(names) if !names.is_empty() => {
            add(true, format!("Changes were requested by {}.", some_of(&names, 5)))
        }
        _ if status.review == ReviewState::ChangesRequested => {
            add(true, "A request for changes still stands.".into())
        }
        _ if status.review == ReviewState::Approved => {
            add(!status.is_approved(), "It was pushed to after its approval.".into())
        }
        _ => add(true, "It is not approved.".into()),
    }
    add(status.draft, "It is a draft.".into());
    let awaited = checks.awaited().map(|awaited| format!(": {awaited}")).unwrap_or_default();
    add(checks.pending > 0, format!("{} not finished{awaited}.", count(checks.pending, "check")));
    add(checks.cancelled > 0, format!("{} cancelled.", count(checks.cancelled, "check")));
    add(checks.state == ChecksState::Unknown, "Its checks are not known.".into());
    add(checks.state == ChecksState::None, "No check has reported.".into());
    add(status.conflict_of_head().is_none(), "GitHub has not said yet whether it conflicts.".into());
    add(status.obstacle == Some(Obstacle::Behind), format!("It is behind {base}."));
    add(status.obstacle == Some(Obstacle::Blocked), "Branch protection blocks it.".into());
    match ends.open_threads {
        Some(open) => add(open > 0, format!("{} on GitHub.", count(open, "unresolved thread"))),
        None => add(true, "Its threads on GitHub have not been read since it last changed.".into()),
    }
    add(ends.open_comments > 0, format!("{} in Crewdeck.", count(ends.open_comments, "unresolved comment")));
    add(ends.own_drafts > 0, format!("You have {} that you have not sent.", count(ends.own_drafts, "draft")));
    add(ends.is_worked_on, "Its worker is still running.".into());
    all
}
