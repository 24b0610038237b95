//! Where a thread belongs on the board.

use crate::Time;
use crate::pr::PullRequest;
use crate::thread::Thread;

text_enum! {
    pub enum Shelf {
        Active = "active",
        /// Settled or archived, and folded away.
        Settled = "settled",
        Trashed = "trashed",
    }
}

text_enum! {
    /// What a thread asks of people, most urgent first.
    pub enum Standing {
        Attention = "attention",
        Merge = "merge",
        Review = "review",
        Calm = "calm",
    }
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
        let held =
            thread.is_running(now) || thread.pinned || has_open_pr && thread.settled_choice != Some(true);
        match thread.trashed {
            true => Self::Trashed,
            false if !held && (thread.archived || thread.is_settled(now)) => Self::Settled,
            false => Self::Active,
        }
    }
}

impl Standing {
    pub fn of(thread: &Thread) -> Self {
        if thread.waits_for.is_some() || thread.run_failed && !thread.archived {
            return Self::Attention;
        }
        let Some(pr) = thread.pr.as_ref().filter(|pr| pr.is_unfinished()) else { return Self::Calm };
        // An outage is said once, above the board, and not by thirty red rows.
        let unreadable = pr.error.as_ref().is_some_and(|error| !error.host_wide);
        if unreadable || thread.is_unheard() || pr.status.as_ref().is_some_and(|status| status.is_broken()) {
            return Self::Attention;
        }
        match pr.status.as_ref().filter(|_| pr.error.is_none()) {
            Some(status) if status.is_ready_to_merge() => Self::Merge,
            Some(status) if status.is_ready_for_review() => Self::Review,
            _ => Self::Calm,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pr::sample::at;
    use crate::pr::{PrState, ReadError};
    use crate::thread::tests::{thread, with_pr};

    #[test]
    fn an_open_pr_keeps_an_archived_thread_in_sight() {
        let merged = || with_pr(|pr| pr.state = PrState::Merged);
        for (thread, shelf) in [
            (Thread { archived: true, ..with_pr(|_| ()) }, Shelf::Active),
            (Thread { archived: true, ..thread() }, Shelf::Settled),
            (merged(), Shelf::Settled),
            (Thread { earlier_open_prs: 1, ..merged() }, Shelf::Active),
            (Thread { settled_choice: Some(true), ..with_pr(|_| ()) }, Shelf::Settled),
            (Thread { trashed: true, pinned: true, ..thread() }, Shelf::Trashed),
        ] {
            assert_eq!(Shelf::of(&thread, at(2)), shelf, "{thread:?}");
        }
    }

    #[test]
    fn a_stale_pr_is_never_ready() {
        let stale = |host_wide| {
            let mut thread = with_pr(|_| ());
            thread.pr.as_mut().unwrap().error = Some(ReadError { message: "502".into(), host_wide });
            Standing::of(&thread)
        };
        assert_eq!(Standing::of(&with_pr(|_| ())), Standing::Review);
        assert_eq!((stale(true), stale(false)), (Standing::Calm, Standing::Attention));
    }
}
