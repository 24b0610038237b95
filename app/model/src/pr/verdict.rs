//! The one rule for whose turn an unfinished PR is, why, and since when.

use super::{Checks, ChecksState, Doubt, Obstacle, ReadError, Status};
use crate::Time;
use crate::comment::Exchange;
use crate::text::{one_line, some_of};

text_enum! {
    /// Whose turn a PR is. The variants are in the queue's order.
    pub enum Turn {
        Reviewer = "reviewer",
        Merger = "merger",
        Agent = "agent",
        Waiting = "waiting",
    }
}

text_enum! {
    /// What a PR is counted under: its turn, told apart as finely as any figure needs.
    pub enum Readiness {
        ToReview = "reviewer",
        ToMerge = "merger",
        /// Approved, but GitHub would not merge it as it is.
        Held = "held",
        Broken = "agent",
        Waiting = "waiting",
        Unknown = "unknown",
        /// Unknown for a cause that is not its own, which pages say once.
        Stale = "stale",
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    Stale,
    Unknown,
    Failing,
    Conflict,
    ChangesRequested,
    Ejected,
    /// Comments from a review, here or on GitHub, wait for the agent.
    Commented,
    Draft,
    Queued,
    Running,
    BaseBroken,
    ChecksRunning,
    /// A check awaits approval or a new run, or a required one has not reported.
    ChecksAwaited,
    /// The agent has answered such comments, or pushed.
    HandedBack,
    /// A teammate's comments wait for the thread's owner to send them on.
    CommentsWait,
    Changed,
    Unreviewed,
    Held,
    Ready,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Verdict {
    pub reason: Reason,
    /// The reason in a phrase.
    pub why: String,
    /// The part of `why` that matters most, and the rest of it.
    pub headline: String,
    pub detail: String,
    /// `None` before its first reading.
    pub since: Option<Time>,
    /// It has no checks, and went on without them.
    pub unchecked: bool,
}

impl Readiness {
    pub fn turn(self) -> Turn {
        match self {
            Self::ToReview => Turn::Reviewer,
            Self::ToMerge | Self::Held => Turn::Merger,
            Self::Broken => Turn::Agent,
            Self::Waiting | Self::Unknown | Self::Stale => Turn::Waiting,
        }
    }
}

impl Verdict {
    pub fn turn(&self) -> Turn {
        self.readiness().turn()
    }

    pub fn readiness(&self) -> Readiness {
        match self.reason {
            Reason::Stale => Readiness::Stale,
            Reason::Unknown => Readiness::Unknown,
            Reason::Failing
            | Reason::Conflict
            | Reason::ChangesRequested
            | Reason::Ejected
            | Reason::Commented => Readiness::Broken,
            Reason::Draft
            | Reason::Queued
            | Reason::Running
            | Reason::BaseBroken
            | Reason::ChecksRunning
            | Reason::ChecksAwaited => Readiness::Waiting,
            Reason::HandedBack | Reason::CommentsWait | Reason::Changed | Reason::Unreviewed => {
                Readiness::ToReview
            }
            Reason::Held => Readiness::Held,
            Reason::Ready => Readiness::ToMerge,
        }
    }

    pub(super) fn of(status: &Status, is_worked_on: bool, comments: Exchange) -> Self {
        let verdict = for_the_agent(status, comments)
            .or_else(|| for_nobody(status, is_worked_on))
            .unwrap_or_else(|| for_a_person(status, comments));
        let since = match comments {
            Exchange::Sent(at) if verdict.reason == Reason::Commented => at.max(status.handed_over_at),
            Exchange::HandedBack(at) if verdict.turn() != Turn::Agent => at.max(status.handed_over_at),
            _ => status.handed_over_at,
        };
        Self { since: Some(since), unchecked: status.checks.unchecked, ..verdict }
    }

    pub(super) fn unread(error: Option<&ReadError>, since: Option<Time>) -> Self {
        let verdict = match error {
            // Pages give that cause once, in a banner.
            Some(error) if error.host_wide => Self {
                detail: String::new(),
                ..Self::plain(Reason::Stale, "not refreshed").and(": ", one_line(&error.message, 200))
            },
            Some(error) => {
                Self::plain(Reason::Unknown, "cannot be read").and(": ", one_line(&error.message, 200))
            }
            None => Self::plain(Reason::Unknown, "not read yet"),
        };
        Self { since, ..verdict }
    }

    fn plain(reason: Reason, headline: impl Into<String>) -> Self {
        let headline = headline.into();
        Self { reason, why: headline.clone(), headline, detail: String::new(), since: None, unchecked: false }
    }

    fn and(mut self, separator: &str, more: impl AsRef<str>) -> Self {
        self.why = format!("{}{separator}{}", self.why, more.as_ref());
        if !self.detail.is_empty() {
            self.detail += separator;
        }
        self.detail += more.as_ref();
        self
    }
}

fn for_the_agent(status: &Status, comments: Exchange) -> Option<Verdict> {
    let mut faults = Vec::new();
    let failing: Vec<_> = status.checks.own_failures().collect();
    if status.checks.state == ChecksState::Failing && !failing.is_empty() {
        faults.push(Verdict::plain(Reason::Failing, fail(&failing)));
    }
    if status.conflict_of_head() == Some(true) {
        faults.push(Verdict::plain(Reason::Conflict, format!("conflicts with {}", base(status))));
    }
    if let Some(objectors) = status.objectors() {
        let by = if objectors.is_empty() { String::new() } else { format!(" by {}", some_of(&objectors, 2)) };
        faults.push(Verdict::plain(Reason::ChangesRequested, format!("changes requested{by}")));
    }
    if status.queue.ejection().is_some() {
        faults.push(Verdict::plain(Reason::Ejected, "thrown out of the merge queue"));
    }
    let commenters = status.commenters();
    if !commenters.is_empty() {
        faults.push(Verdict::plain(Reason::Commented, format!("comments by {}", some_of(&commenters, 2))));
    }
    if matches!(comments, Exchange::Sent(_)) {
        faults.push(Verdict::plain(Reason::Commented, "comments were sent"));
    }
    faults.into_iter().reduce(|all, fault| all.and("; ", fault.why))
}

fn for_nobody(status: &Status, is_worked_on: bool) -> Option<Verdict> {
    let checks = &status.checks;
    Some(match checks.state {
        _ if status.draft => Verdict::plain(Reason::Draft, "a draft"),
        _ if status.queue.queued => Verdict::plain(Reason::Queued, "in the merge queue"),
        _ if is_worked_on => Verdict::plain(Reason::Running, "its worker is still running"),
        _ if checks.doubt == Some(Doubt::AllCancelled) => {
            Verdict::plain(Reason::ChecksAwaited, "its checks were all cancelled").and(": ", "run them again")
        }
        ChecksState::Unknown => Verdict::plain(Reason::Unknown, "its checks are not known"),
        ChecksState::Failing => Verdict::plain(Reason::BaseBroken, "the base is broken")
            .and(": ", format!("{} on {} too", fail(&checks.on_base), base(status))),
        ChecksState::Pending => match checks.awaited() {
            Some(awaited) => Verdict::plain(Reason::ChecksAwaited, "checks are waiting").and(": ", awaited),
            None => Verdict::plain(Reason::ChecksRunning, "checks running")
                .and(", ", format!("{} of {} done", checks.total - checks.pending, checks.total)),
        },
        ChecksState::None if !checks.unchecked => {
            Verdict::plain(Reason::ChecksRunning, "just pushed").and(", ", "and no check has reported yet")
        }
        _ if status.conflict_of_head().is_none() => {
            Verdict::plain(Reason::Unknown, "GitHub has not said yet whether it conflicts")
        }
        _ if status.is_approved() && status.obstacle == Some(Obstacle::Unknown) => {
            Verdict::plain(Reason::Unknown, "GitHub has not said yet whether it can be merged")
        }
        ChecksState::None | ChecksState::Passing => return None,
    })
}

fn for_a_person(status: &Status, comments: Exchange) -> Verdict {
    let (reason, headline) = if status.is_approved() {
        match status.obstacle {
            _ if status.checks.cancelled > 0 => (Reason::Held, "approved, but a check was cancelled".into()),
            Some(Obstacle::Behind) => (Reason::Held, format!("approved, but behind {}", base(status))),
            Some(Obstacle::Blocked | Obstacle::Unknown) => {
                (Reason::Held, "approved, but branch protection blocks it".into())
            }
            None => (Reason::Ready, "approved, no conflict".into()),
        }
    } else if comments == Exchange::Waiting {
        (Reason::CommentsWait, "comments wait for its owner".into())
    } else if matches!(comments, Exchange::HandedBack(_)) {
        (Reason::HandedBack, "back for a second look".into())
    } else if status.reviews.iter().any(|review| status.changed_since(review)) {
        (Reason::Changed, "changed since the review".into())
    } else if status.reviews.is_empty() {
        match &status.unanswered.reviewed_head {
            Some(head) if *head != status.head => (Reason::Changed, "changed since the review".into()),
            Some(_) => (Reason::Unreviewed, "reviewed, and not approved yet".into()),
            None => (Reason::Unreviewed, "no review yet".into()),
        }
    } else {
        (Reason::Unreviewed, "needs another approval".to_owned())
    };
    let checks = if status.checks.unchecked { "unchecked" } else { "checks pass" };
    Verdict {
        why: format!("{checks}, {headline}"),
        detail: checks.into(),
        ..Verdict::plain(reason, headline)
    }
}

impl Checks {
    /// Says what the pending checks wait for, unless waiting for those that run may be enough.
    pub fn awaited(&self) -> Option<String> {
        if !self.awaiting_approval.is_empty() {
            return Some(format!("{} must be approved to run", some_of(&self.awaiting_approval, 3)));
        }
        match &self.unreported[..] {
            _ if self.running() > 0 => None,
            [] => None,
            [only] => Some(format!("{only} is required, and has not reported")),
            several => Some(format!("{} are required, and have not reported", some_of(several, 3))),
        }
    }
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
    use crate::TimeDelta;
    use crate::pr::sample::{Story, at, review, rows};
    use crate::pr::{AsOf, ChecksReading, Facts, Outcome, PullRequest, Reading, Review, ReviewState};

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
            facts: Facts::Current { status, read_at: story.now },
            worked_on_until: None,
            exchange: Default::default(),
        }
    }

    fn standing(pr: &PullRequest, is_running: bool) -> Verdict {
        PullRequest { worked_on_until: is_running.then(|| at(99)), ..pr.clone() }.verdict().unwrap()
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
            (
                &[APPROVE, BEHIND, |pr| pr.obstacle = Some(Obstacle::Unknown)],
                false,
                "merger: checks pass, approved, but behind main",
            ),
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
        let last = ready.current().cloned().zip(ready.read_at());
        let error = |host_wide| Some(ReadError { message: "502".into(), host_wide });
        let as_of = |minute, failure: Option<&str>| AsOf {
            now: at(minute),
            overdue_after: TimeDelta::minutes(15),
            store_failure: failure.map(Into::into),
        };
        for (facts, readiness) in [
            (Facts::new(last.clone(), None, &as_of(3, None)), Readiness::ToMerge),
            (Facts::new(last.clone(), error(true), &as_of(3, None)), Readiness::Stale),
            (Facts::new(last.clone(), error(false), &as_of(3, None)), Readiness::Unknown),
            (Facts::new(last.clone(), None, &as_of(18, None)), Readiness::Stale),
            (Facts::new(last, None, &as_of(3, Some("The disk is full."))), Readiness::Stale),
            (Facts::new(None, None, &as_of(3, None)), Readiness::Unknown),
        ] {
            assert_eq!(standing(&PullRequest { facts, ..ready.clone() }, false).readiness(), readiness);
        }
    }

    #[test]
    fn a_checks_name_is_never_split() {
        let verdict =
            standing(&after(&[|pr| pr.checks = rows(&[("lint; test", Outcome::Failed)]), CONFLICT]), false);
        assert_eq!((&*verdict.headline, &*verdict.detail), ("lint; test fails", "conflicts with main"));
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
            let status = pr.current().unwrap();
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
            prop_assert_eq!(groups.iter().filter(|group| group.1).map(|group| group.0).collect::<Vec<_>>(), [standing.turn()]);
            prop_assert_eq!(standing.reason == Reason::Ready, standing.turn() == Turn::Merger && status.obstacle.is_none());
        }
    }
}
