//! Where a thread belongs on the board.

use crate::Time;
use crate::id::PrId;
use crate::pr::{PullRequest, Turn};
use crate::thread::Thread;

text_enum! {
    pub enum Shelf {
        Active = "active",
        /// Settled or archived, and folded away.
        Settled = "settled",
        Trashed = "trashed",
    }
}

/// Why a thread needs attention.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Attention {
    /// Its agent waits, failed or has an unread answer, or nobody would hear of its PR.
    Thread,
    /// A PR of its own is broken or cannot be read. That counts once, however many threads have the PR.
    Pr(PrId),
}

text_enum! {
    /// A part of the board, as `?show=` names it.
    pub enum Show {
        Attention = "attention",
        Review = "review",
        Merge = "merge",
        Running = "running",
        Settled = "settled",
        Trash = "trash",
    }
}

impl Shelf {
    pub fn of(thread: &Thread, now: Time) -> Self {
        let has_open_pr =
            thread.earlier_open_prs > 0 || thread.pr.as_ref().is_some_and(PullRequest::is_unfinished);
        // An open PR keeps a thread in sight, archived or not, unless a person settled it.
        let held = thread.cannot_settle(now) || has_open_pr && thread.settled_choice != Some(true);
        if thread.trashed {
            Self::Trashed
        } else if !held && (thread.archived || thread.is_settled(now)) {
            Self::Settled
        } else {
            Self::Active
        }
    }
}

impl Attention {
    pub fn of(thread: &Thread) -> Option<Self> {
        if thread.waits_for.is_some() || thread.has_loose_end() || thread.is_unheard() {
            return Some(Self::Thread);
        }
        let is_broken = |pr: &&PullRequest| {
            // An outage is said once, above the board, and not by thirty red rows.
            let is_unreadable = pr.error().is_some_and(|error| !error.host_wide);
            pr.verdict().is_some_and(|verdict| verdict.turn() == Turn::Agent || is_unreadable)
        };
        let current = thread.pr.as_ref().filter(is_broken).map(|pr| &pr.id);
        current.or(thread.broken_earlier_pr.as_ref()).cloned().map(Self::Pr)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pr::sample::at;
    use crate::pr::{Facts, PrState, ReadError};
    use crate::thread::tests::{thread, with_pr};

    #[test]
    fn an_open_pr_keeps_an_archived_thread_in_sight() {
        let merged = || with_pr(|pr| pr.state = PrState::Merged);
        for (thread, shelf) in [
            (Thread { archived: true, ..with_pr(|_| ()) }, Shelf::Active),
            (Thread { archived: true, ..thread() }, Shelf::Settled),
            (merged(), Shelf::Settled),
            (Thread { leads_active_workers: true, ..merged() }, Shelf::Active),
            (Thread { earlier_open_prs: 1, ..merged() }, Shelf::Active),
            (Thread { settled_choice: Some(true), ..with_pr(|_| ()) }, Shelf::Settled),
            (Thread { trashed: true, pinned: true, ..thread() }, Shelf::Trashed),
        ] {
            assert_eq!(Shelf::of(&thread, at(2)), shelf, "{thread:?}");
        }
    }

    #[test]
    fn an_old_failure_needs_attention_only_if_the_pr_itself_cannot_be_read() {
        let broken = with_pr(|pr| pr.conflict = Some(true));
        let old = |host_wide| {
            let mut thread = broken.clone();
            let pr = thread.pr.as_mut().unwrap();
            let why = ReadError { message: "502".into(), host_wide };
            pr.facts = Facts::Old { status: pr.current().unwrap().clone(), read_at: at(1), why };
            Attention::of(&thread)
        };
        assert_eq!(Attention::of(&broken), Some(Attention::Pr("p-1".to_owned().into())));
        assert_eq!((old(true), old(false)), (None, Some(Attention::Pr("p-1".to_owned().into()))));
    }
}
