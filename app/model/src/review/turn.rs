//! Whose turn an unfinished PR is, why, and since when.

use crate::pr::{CHECKS_REPORT_WITHIN, ChecksState, Doubt, Obstacle, PullRequest, ReviewState, Status};
use crate::text::{one_line, some_of};
use crate::{Time, TimeDelta};

text_enum! {
    /// In the queue's order.
    pub enum Turn {
        Reviewer = "reviewer",
        Merger = "merger",
        Agent = "agent",
        Waiting = "waiting",
    }
}

text_enum! {
    /// The first that holds decides.
    pub enum Reason {
        Unknown = "unknown",
        Failing = "failing",
        Conflict = "conflict",
        ChangesRequested = "changes_requested",
        Ejected = "ejected",
        Draft = "draft",
        Queued = "queued",
        Running = "running",
        BaseBroken = "base_broken",
        ChecksRunning = "checks_running",
        Changed = "changed",
        Unreviewed = "unreviewed",
        /// Approved, but GitHub would not merge it as it is.
        Held = "held",
        Ready = "ready",
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Circumstances {
    /// One of its threads is running.
    pub is_running: bool,
    /// Facts that were read longer ago than this are unknown.
    pub overdue_after: TimeDelta,
    pub now: Time,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Standing {
    pub reason: Reason,
    pub why: String,
    /// `None` before its first reading.
    pub since: Option<Time>,
    /// It has no checks, and went on without them.
    pub unchecked: bool,
}

impl Standing {
    pub fn turn(&self) -> Turn {
        match self.reason {
            Reason::Failing | Reason::Conflict | Reason::ChangesRequested | Reason::Ejected => Turn::Agent,
            Reason::Changed | Reason::Unreviewed => Turn::Reviewer,
            Reason::Held | Reason::Ready => Turn::Merger,
            Reason::Unknown
            | Reason::Draft
            | Reason::Queued
            | Reason::Running
            | Reason::BaseBroken
            | Reason::ChecksRunning => Turn::Waiting,
        }
    }
}

pub fn whose_turn(pr: &PullRequest, around: Circumstances) -> Standing {
    let unknown =
        |why: String| Standing { reason: Reason::Unknown, why, since: pr.checked_at, unchecked: false };
    let status = match (&pr.status, &pr.error) {
        (_, Some(error)) => return unknown(format!("cannot be read: {}", one_line(&error.message, 200))),
        (None, None) => return unknown("not read yet".into()),
        _ if pr.checked_at.is_some_and(|at| around.now - at > around.overdue_after) => {
            return unknown("not refreshed lately".into());
        }
        (Some(status), None) => status,
    };
    let unchecked =
        status.checks.state == ChecksState::None && around.now - status.head_seen_at >= CHECKS_REPORT_WITHIN;
    let (reason, why) = for_the_agent(status)
        .or_else(|| for_nobody(status, around.is_running, unchecked))
        .unwrap_or_else(|| for_a_person(status, unchecked));
    Standing { reason, why, since: status.handed_over_at.or(Some(status.changed_at)), unchecked }
}

fn for_the_agent(status: &Status) -> Option<(Reason, String)> {
    let failing: Vec<_> =
        status.checks.own_failures().filter(|_| status.checks.state == ChecksState::Failing).collect();
    let unanswered: Vec<_> = status
        .deciding_reviews()
        .filter(|review| !status.changed_since(review))
        .map(|review| &review.author)
        .collect();
    let by = if unanswered.is_empty() { String::new() } else { format!(" by {}", some_of(&unanswered, 2)) };
    let faults = [
        (!failing.is_empty()).then(|| (Reason::Failing, fail(&failing))),
        (status.conflict_of_head() == Some(true))
            .then(|| (Reason::Conflict, format!("conflicts with {}", base(status)))),
        (status.review == ReviewState::ChangesRequested && !status.changed_since_verdict())
            .then(|| (Reason::ChangesRequested, format!("changes requested{by}"))),
        status.queue.ejection().map(|_| (Reason::Ejected, "thrown out of the merge queue".into())),
    ];
    faults.into_iter().flatten().reduce(|(reason, why), (_, more)| (reason, format!("{why}; {more}")))
}

fn for_nobody(status: &Status, is_running: bool, unchecked: bool) -> Option<(Reason, String)> {
    let checks = &status.checks;
    Some(match checks.state {
        _ if status.draft => (Reason::Draft, "a draft".into()),
        _ if status.queue.queued => (Reason::Queued, "in the merge queue".into()),
        _ if is_running => (Reason::Running, "its worker is still running".into()),
        _ if checks.doubt == Some(Doubt::AllCancelled) => {
            (Reason::Unknown, "its checks were all cancelled: run them again".into())
        }
        ChecksState::Unknown => (Reason::Unknown, "its checks are not known".into()),
        ChecksState::Failing => (
            Reason::BaseBroken,
            format!("the base is broken: {} on {} too", fail(&checks.on_base), base(status)),
        ),
        ChecksState::Pending => (
            Reason::ChecksRunning,
            format!("checks running, {} of {} done", checks.total - checks.pending, checks.total),
        ),
        ChecksState::None if !unchecked => {
            (Reason::ChecksRunning, "just pushed, and no check has reported yet".into())
        }
        _ if status.conflict_of_head().is_none() => {
            (Reason::Unknown, "GitHub has not said yet whether it conflicts".into())
        }
        ChecksState::None | ChecksState::Passing => return None,
    })
}

fn for_a_person(status: &Status, unchecked: bool) -> (Reason, String) {
    let (reason, review) = match status.obstacle {
        _ if status.is_approved() && status.checks.cancelled > 0 => {
            (Reason::Held, "approved, but a check was cancelled".into())
        }
        Some(Obstacle::Behind) if status.is_approved() => {
            (Reason::Held, format!("approved, but behind {}", base(status)))
        }
        Some(Obstacle::Blocked) if status.is_approved() => {
            (Reason::Held, "approved, but branch protection blocks it".into())
        }
        None if status.is_approved() => (Reason::Ready, "approved, no conflict".into()),
        _ if status.reviews.iter().any(|review| status.changed_since(review)) => {
            (Reason::Changed, "changed since the review".into())
        }
        _ if status.reviews.is_empty() => (Reason::Unreviewed, "no review yet".into()),
        _ => (Reason::Unreviewed, "needs another approval".to_owned()),
    };
    (reason, format!("{}, {review}", if unchecked { "unchecked" } else { "checks pass" }))
}

fn fail(checks: &[impl AsRef<str>]) -> String {
    format!("{} {}", some_of(checks, 3), if checks.len() == 1 { "fails" } else { "fail" })
}

fn base(status: &Status) -> String {
    one_line(&status.base, 60)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::pr::sample::{Story, at, review, rows};
    use crate::pr::{ChecksReading, Outcome, ReadError, Reading, Review};

    type Change = fn(&mut Reading);

    fn verdict(pr: &mut Reading, id: &str, approves: bool) {
        pr.reviews.push(Review { commit: Some(pr.head.clone()), ..review(id, approves) });
    }

    const APPROVE: Change = |pr| verdict(pr, "b", true);
    const OBJECT: Change = |pr| verdict(pr, "c", false);
    const PUSH: Change = |pr| pr.head.push('+');
    const FAIL: Change = |pr| pr.checks = rows(&[("lint", Outcome::Failed), ("e2e", Outcome::Failed)]);
    const FAIL_AS_BASE: Change = |pr| pr.checks = rows(&[("e2e", Outcome::Failed)]);
    const RUN: Change = |pr| pr.checks = rows(&[("lint", Outcome::Passed), ("e2e", Outcome::Pending)]);
    const NO_CHECKS: Change = |pr| pr.checks = rows(&[]);
    const HIDE_CHECKS: Change = |pr| pr.checks = ChecksReading::Doubtful(Doubt::Forbidden);
    const CONFLICT: Change = |pr| pr.conflict = Some(true);
    const DRAFT: Change = |pr| pr.draft = true;
    const QUEUE: Change = |pr| pr.queued = true;
    const BEHIND: Change = |pr| pr.obstacle = Some(Obstacle::Behind);
    const NEEDS_TWO: Change = |pr| pr.decision = Some(ReviewState::Required);
    const WAIT: Change = |_| ();

    /// Each change takes a minute. `e2e` fails on the base.
    fn after(changes: &[Change]) -> PullRequest {
        let mut story = Story::new();
        story.base_failing.insert("e2e".into());
        let status = changes.iter().fold(story.then(WAIT), |_, change| story.then(change));
        PullRequest {
            id: "p".to_owned().into(),
            reference: story.reading.reference,
            status: Some(status),
            checked_at: Some(story.now),
            error: None,
        }
    }

    fn standing(pr: &PullRequest, is_running: bool) -> Standing {
        whose_turn(
            pr,
            Circumstances {
                is_running,
                overdue_after: TimeDelta::minutes(15),
                now: pr.checked_at.unwrap_or(at(0)),
            },
        )
    }

    #[test]
    fn whose_turn_and_why() {
        let table: &[(&[Change], bool, &str)] = &[
            (&[], false, "reviewer: checks pass, no review yet"),
            (&[], true, "waiting: its worker is still running"),
            (&[FAIL], false, "agent: lint fails"),
            (&[FAIL, CONFLICT, DRAFT], true, "agent: lint fails; conflicts with main"),
            (&[APPROVE, CONFLICT], false, "agent: conflicts with main"),
            (&[OBJECT], false, "agent: changes requested by dev-c"),
            (&[|pr| pr.decision = Some(ReviewState::ChangesRequested)], false, "agent: changes requested"),
            (&[OBJECT, PUSH], false, "reviewer: checks pass, changed since the review"),
            (&[OBJECT, PUSH, |pr| verdict(pr, "d", false)], false, "agent: changes requested by dev-d"),
            (&[OBJECT, PUSH, RUN], false, "waiting: checks running, 1 of 2 done"),
            (&[APPROVE, DRAFT], false, "waiting: a draft"),
            (&[APPROVE, QUEUE], false, "waiting: in the merge queue"),
            (&[APPROVE, FAIL_AS_BASE], false, "waiting: the base is broken: e2e fails on main too"),
            (&[FAIL, HIDE_CHECKS], false, "waiting: its checks are not known"),
            (
                &[PUSH, NO_CHECKS, WAIT, WAIT, WAIT],
                false,
                "waiting: just pushed, and no check has reported yet",
            ),
            (&[PUSH, NO_CHECKS, WAIT, WAIT, WAIT, WAIT], false, "reviewer: unchecked, no review yet"),
            (&[APPROVE, |pr| pr.conflict = None], false, "merger: checks pass, approved, no conflict"),
            (
                &[CONFLICT, |pr| (pr.head, pr.conflict) = ("b".into(), None), WAIT],
                false,
                "waiting: GitHub has not said yet whether it conflicts",
            ),
            (
                &[|pr| pr.checks = rows(&[("lint", Outcome::Cancelled)])],
                false,
                "waiting: its checks were all cancelled: run them again",
            ),
            (&[APPROVE], false, "merger: checks pass, approved, no conflict"),
            (&[APPROVE, BEHIND], false, "merger: checks pass, approved, but behind main"),
            (&[APPROVE, PUSH], false, "reviewer: checks pass, changed since the review"),
            (&[APPROVE, NEEDS_TWO], false, "reviewer: checks pass, needs another approval"),
        ];
        for (changes, is_running, expected) in table {
            let standing = standing(&after(changes), *is_running);
            assert_eq!(format!("{}: {}", standing.turn(), standing.why), *expected);
        }
    }

    #[test]
    fn what_is_not_known_is_nobody_s_turn() {
        let ready = after(&[APPROVE]);
        let error = Some(ReadError { message: "502".into(), host_wide: true });
        let mut undecided = ready.clone();
        undecided.status.as_mut().unwrap().conflict = None;
        for pr in
            [PullRequest { error, ..ready.clone() }, PullRequest { status: None, ..ready.clone() }, undecided]
        {
            assert_eq!(standing(&pr, false).reason, Reason::Unknown);
        }
        let late = Circumstances { is_running: false, overdue_after: TimeDelta::minutes(15), now: at(18) };
        assert_eq!(whose_turn(&ready, late).why, "not refreshed lately");
    }

    #[test]
    fn the_wait_begins_when_the_pr_changes_hands() {
        let one_more_passes: Change =
            |pr| pr.checks = rows(&[("test", Outcome::Passed), ("label", Outcome::Skipped)]);
        assert_eq!(standing(&after(&[FAIL, WAIT, CONFLICT]), false).since, Some(at(2)));
        assert_eq!(standing(&after(&[WAIT, one_more_passes]), false).since, Some(at(0)));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        /// The groups are spelled out here on their own, as the manual has them.
        #[test]
        fn every_open_pr_is_in_exactly_one_group(
            changes in prop::collection::vec(
                prop::sample::select(vec![APPROVE, APPROVE, OBJECT, PUSH, FAIL, FAIL_AS_BASE, RUN, NO_CHECKS, HIDE_CHECKS, CONFLICT, DRAFT, QUEUE, BEHIND, NEEDS_TWO, WAIT]),
                0..6,
            ),
            is_running in prop::bool::weighted(0.2),
        ) {
            let pr = after(&changes);
            let status = pr.status.as_ref().unwrap();
            let on_head = |approves| status.reviews.iter().any(|review| review.approves == approves && review.commit.as_ref() == Some(&status.head));
            let is_broken = status.checks.state == ChecksState::Failing && status.checks.failing.contains(&"lint".into())
                || status.conflict == Some(true)
                || status.review == ReviewState::ChangesRequested && on_head(false);
            let is_green = (status.checks.state == ChecksState::Passing || status.checks.unchecked) && !status.draft && !status.queue.queued && !is_running;
            let is_approved = status.review == ReviewState::Approved && on_head(true);
            let groups = [
                (Turn::Agent, is_broken),
                (Turn::Waiting, !is_broken && !is_green),
                (Turn::Reviewer, !is_broken && is_green && !is_approved),
                (Turn::Merger, !is_broken && is_green && is_approved),
            ];
            let standing = standing(&pr, is_running);
            prop_assert_eq!(Vec::from_iter(groups.iter().filter(|group| group.1).map(|group| group.0)), [standing.turn()]);
            prop_assert_eq!(standing.reason == Reason::Ready, status.is_ready_to_merge() && !is_running);
            prop_assert_eq!(standing.turn() == Turn::Reviewer, status.is_ready_for_review() && !is_running);
            prop_assert_eq!(standing.turn() == Turn::Agent, status.is_broken() && (status.checks.doubt.is_none() || is_broken));
        }
    }
}
