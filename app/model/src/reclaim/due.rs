//! When a worktree goes by itself. The guard still has the last word.

use crate::person::Role;
use crate::pr::PrState;
use crate::thread::{SETTLES_AFTER, Thread};
use crate::worktree::Worktree;
use crate::{Time, TimeDelta};

/// A closed PR can be reopened.
const CLOSED_WAITS: TimeDelta = TimeDelta::days(7);

const RESTORED: &str = "It was restored, so it waits for you";
const MANUAL: &str = "Automatic reclaiming is off";

text_enum! {
    /// Whose worktrees go by themselves.
    pub enum Policy {
        Workers = "workers",
        All = "all",
        Manual = "manual",
    }
}

/// From when the worktree is due, or why it waits for a person. `threads` are all that point at it.
pub fn due_at(worktree: &Worktree, threads: &[Thread], now: Time) -> Result<Time, &'static str> {
    let threads = || threads.iter().filter(|thread| !thread.trashed);
    let finished = threads().filter_map(|thread| {
        let pr = thread.pr.as_ref()?;
        Some((thread, pr.read_at()?, pr.last_known().filter(|status| !status.is_open())?))
    });
    // Any member can point a thread at a worktree, which must not give them a say over it.
    let has_a_say = |thread: &Thread| {
        thread.owner_id == worktree.host_owner
            || thread.owner_role == Role::Admin
            || Some(&thread.id) == worktree.thread_id.as_ref()
    };
    if threads().all(|thread| is_shelved(thread, now)) && threads().any(has_a_say) {
        return match worktree.policy {
            _ if worktree.restored => Err(RESTORED),
            Policy::Manual => Err(MANUAL),
            Policy::Workers | Policy::All => Ok(now),
        };
    }
    let mut finished: Vec<_> = finished.filter(|(thread, ..)| has_a_say(thread)).collect();
    if finished.is_empty() {
        return Err("Its work is not finished");
    }
    finished.retain(|(thread, ..)| thread.produced_pr);
    if finished.is_empty() {
        return Err("Its PR was not made here, so it waits for you");
    }
    // A fresh branch has nothing to lose, but that does not show that its thread is done.
    finished.retain(|(.., status)| {
        !worktree.switched || worktree.branch.as_ref().is_none_or(|branch| *branch == status.branch)
    });
    let obstacle = match worktree.policy {
        _ if finished.is_empty() => Some("It is on another branch now, so it waits for you"),
        _ if worktree.restored => Some(RESTORED),
        Policy::Manual => Some(MANUAL),
        Policy::Workers if finished.iter().all(|(thread, ..)| !thread.is_worker()) => {
            Some("Not a worker, so it waits for you")
        }
        _ if threads().any(|thread| !thread.is_settled(now) || thread.earlier_open_prs > 0) => {
            Some("It waits until every thread of it has settled")
        }
        _ => None,
    };
    if let Some(obstacle) = obstacle {
        return Err(obstacle);
    }
    let due = finished.iter().map(|(_, checked_at, status)| match status.state {
        PrState::Closed => {
            let due = status.finished_at.unwrap_or(now) + CLOSED_WAITS;
            // Only a reading from after the wait shows that it was not reopened.
            if *checked_at >= due { due } else { due.max(now + TimeDelta::hours(1)) }
        }
        _ => now,
    });
    // A prompt after the end begins more work, which has no PR to go by yet.
    let ended_at = finished.iter().filter_map(|(.., status)| status.finished_at).max();
    let follow_ups = threads()
        .filter(|thread| thread.settled_choice != Some(true))
        .filter_map(|thread| {
            thread.last_human_at.filter(|at| ended_at.is_some_and(|end| at.timestamp() > end.timestamp()))
        })
        .map(|at| at + SETTLES_AFTER);
    Ok(due.chain(follow_ups).max().unwrap_or(now))
}

/// Says whether it is an archived worker that is known to have no PR.
fn is_shelved(thread: &Thread, now: Time) -> bool {
    let has_no_pr =
        thread.pr.is_none() && thread.earlier_open_prs == 0 && thread.why_pr_is_unknown().is_none();
    thread.archived
        && thread.is_worker()
        && has_no_pr
        && !thread.cannot_settle(now)
        && thread.settled_choice != Some(false)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pr::sample::at;
    use crate::thread::Lead;
    use crate::thread::tests::{thread, with_pr};
    use crate::worktree::tests::worktree;

    const WEEK: i64 = 7 * 24 * 60;

    fn worker(state: PrState) -> Thread {
        let lead = Lead {
            owner_id: "u-1".to_owned().into(),
            shared: false,
            opening: None,
            id: "t-lead".to_owned().into(),
            seq: 0,
            title: "Lead".into(),
            archived: false,
            trashed: false,
        };
        Thread { lead: Some(lead), ..with_pr(|pr| (pr.state, pr.finished_at) = (state, Some(at(0)))) }
    }

    fn is_due(worktree: Worktree, threads: &[Thread], minute: i64) -> bool {
        due_at(&worktree, threads, at(minute)).is_ok_and(|due| due <= at(minute))
    }

    #[test]
    fn the_policy_says_whose_merged_worktrees_go() {
        let alone = Thread { lead: None, ..worker(PrState::Merged) };
        for (policy, of_worker, of_other) in
            [(Policy::Workers, true, false), (Policy::All, true, true), (Policy::Manual, false, false)]
        {
            let due =
                |thread: &Thread| is_due(Worktree { policy, ..worktree() }, std::slice::from_ref(thread), 2);
            assert_eq!(
                [due(&worker(PrState::Merged)), due(&alone), due(&worker(PrState::Open))],
                [of_worker, of_other, false]
            );
        }
    }

    #[test]
    fn a_worker_with_no_pr_goes_once_it_is_archived() {
        let shelved = || Thread { pr: None, archived: true, ..worker(PrState::Open) };
        assert!(is_due(worktree(), &[shelved()], 2));
        for (worktree, threads) in [
            (worktree(), vec![Thread { archived: false, ..shelved() }]),
            (worktree(), vec![Thread { lead: None, ..shelved() }]),
            (worktree(), vec![Thread { has_queued_run: true, ..shelved() }]),
            (worktree(), vec![shelved(), thread()]),
            (worktree(), vec![]),
            (Worktree { policy: Policy::Manual, ..worktree() }, vec![shelved()]),
            (Worktree { restored: true, ..worktree() }, vec![shelved()]),
        ] {
            assert!(!is_due(worktree, &threads, 2), "{threads:?}");
        }
    }

    #[test]
    fn a_closed_pr_waits_seven_days_and_one_more_reading() {
        let mut closed = [worker(PrState::Closed)];
        assert!(!is_due(worktree(), &closed, WEEK - 1) && !is_due(worktree(), &closed, 2 * WEEK));
        let pr = closed[0].pr.as_mut().unwrap();
        pr.facts = crate::pr::Facts::Current { status: pr.current().unwrap().clone(), read_at: at(WEEK) };
        assert!(is_due(worktree(), &closed, WEEK));
    }

    #[test]
    fn anything_that_looks_like_more_work_makes_it_wait() {
        let merged = || worker(PrState::Merged);
        let strangers = Thread { id: "t-2".to_owned().into(), owner_id: "u-2".to_owned().into(), ..merged() };
        assert!(is_due(worktree(), &[Thread { owner_role: Role::Admin, ..strangers.clone() }], 2));
        for (worktree, threads) in [
            (worktree(), vec![merged(), thread()]),
            (worktree(), vec![Thread { earlier_open_prs: 1, ..merged() }]),
            (worktree(), vec![Thread { trashed: true, ..merged() }]),
            (worktree(), vec![Thread { produced_pr: false, ..merged() }]),
            (worktree(), vec![Thread { last_human_at: Some(at(1)), ..merged() }]),
            (worktree(), vec![strangers]),
            (Worktree { restored: true, ..worktree() }, vec![merged()]),
            (Worktree { switched: true, branch: Some("next".into()), ..worktree() }, vec![merged()]),
        ] {
            assert!(!is_due(worktree, &threads, 2), "{threads:?}");
        }
    }
}
