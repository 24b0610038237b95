//! One answer from GitHub, and how it updates what was known.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    Check, Checks, ChecksReading, ChecksState, MergeQueue, Obstacle, Outcome, PrRef, PrState, QueueRemoval,
    Review, ReviewState, Status, Verdict,
};
use crate::discussion::Discussion;
use crate::repo::RepoRules;
use crate::{Time, TimeDelta};

/// How long after a push checks can still be on their way.
const CHECKS_REPORT_WITHIN: TimeDelta = TimeDelta::minutes(5);
/// How long after a push or an edit GitHub may still be making the workflow runs for it.
const RUNS_APPEAR_WITHIN: TimeDelta = TimeDelta::seconds(30);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub node_id: String,
    /// Under the repository's present name.
    pub reference: PrRef,
    pub title: String,
    pub state: PrState,
    pub draft: bool,
    pub created_at: Time,
    /// It also moves with a comment.
    pub updated_at: Option<Time>,
    pub finished_at: Option<Time>,
    pub base: String,
    /// The commit of that branch which GitHub compares it with.
    pub base_head: Option<String>,
    pub branch: String,
    pub head: String,
    /// `None` while GitHub works it out.
    pub conflict: Option<bool>,
    pub obstacle: Option<Obstacle>,
    /// `None` where no review is required, even when there are reviews.
    pub decision: Option<ReviewState>,
    pub reviews: Vec<Review>,
    pub checks: ChecksReading,
    pub queued: bool,
    pub queue_position: Option<u32>,
    pub queue_removal: Option<QueueRemoval>,
    /// It is `None` where GitHub cannot give one.
    pub fingerprint: Option<Fingerprint>,
}

/// What is cheap to ask of a PR. While it stays the same, the reading that it came with still holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub facts: String,
    /// Some check has not passed, so it has each check's result. Counts would hide two checks that swap theirs.
    pub has_rows: bool,
}

/// What bears on a reading from outside the PR.
#[derive(Debug, Clone, Copy)]
pub struct Surroundings<'a> {
    pub rules: &'a RepoRules,
    pub base_failing: &'a BTreeSet<String>,
    /// The checks that the base branch requires.
    pub required: &'a [String],
    pub now: Time,
}

impl Reading {
    /// The new status, and the checks behind it.
    pub fn apply(&self, earlier: Option<&Status>, around: Surroundings<'_>) -> (Status, Vec<Check>) {
        let pushed = earlier.is_some_and(|status| status.head != self.head);
        let head_seen_at = match earlier {
            Some(status) if !pushed => status.head_seen_at,
            Some(_) => around.now,
            None => self.checks.newest().unwrap_or(self.created_at).min(around.now),
        };
        let same_commit = if pushed { None } else { earlier };
        let earlier_checks = same_commit.map(|status| &status.checks);
        let required = if self.may_lack_required_checks() { around.required } else { &[] };
        let (mut checks, rows) = match self.checks {
            ChecksReading::Complete { .. } => Checks::judge(&self.checks, earlier_checks, required, around),
            ChecksReading::Doubtful(doubt) => (Checks::in_doubt(doubt, earlier_checks), Vec::new()),
        };
        checks.unchecked =
            checks.state == ChecksState::None && around.now - head_seen_at >= CHECKS_REPORT_WITHIN;

        // GitHub's answers about merging are stale or missing once a PR is finished.
        let open = self.state == PrState::Open;
        let mut status = Status {
            title: self.title.clone(),
            state: self.state,
            draft: self.draft,
            created_at: self.created_at,
            finished_at: if open { None } else { self.finished_at },
            base: self.base.clone(),
            branch: self.branch.clone(),
            head: self.head.clone(),
            head_seen_at,
            changed_at: around.now,
            handed_over_at: around.now,
            checks,
            review: self.review(),
            reviews: self.reviews.clone(),
            conflict: if open && self.conflict.is_some() {
                self.conflict
            } else {
                earlier.and_then(|status| status.conflict)
            },
            conflict_pending: open && self.conflict.is_none(),
            conflict_predates_head: self.conflict.is_none()
                && (pushed || earlier.is_some_and(|status| status.conflict_predates_head)),
            obstacle: match (self.obstacle, same_commit) {
                _ if !open => None,
                // Each push to the base has GitHub work it out again.
                (Some(Obstacle::Unknown), Some(earlier)) => earlier.obstacle,
                (obstacle, _) => obstacle,
            },
            queue: MergeQueue::after(earlier.map(|status| &status.queue), self, pushed),
            unanswered: earlier.map(|status| status.unanswered.clone()).unwrap_or_default(),
        };
        match earlier {
            Some(earlier) if activity(earlier) == activity(&status) => status.changed_at = earlier.changed_at,
            Some(_) => {}
            None => status.changed_at = self.last_sign_of_life().min(around.now),
        }
        status.handed_over_at = match earlier {
            Some(earlier) if hands(earlier) == hands(&status) => earlier.handed_over_at,
            Some(_) => around.now,
            None => status.changed_at,
        };
        (status, rows)
    }

    /// Returns false when GitHub would merge it, which shows that no required check is missing.
    pub fn may_lack_required_checks(&self) -> bool {
        self.state == PrState::Open && (self.obstacle.is_some() || self.draft || self.conflict == Some(true))
    }

    /// Returns its fingerprint, unless the PR can change without that. A fingerprint has no workflow runs, so it
    /// misses one that fails or ends without a job. `status` is what [`Reading::apply`] has made of this reading.
    pub fn reliable_fingerprint(&self, status: &Status, now: Time) -> Option<&Fingerprint> {
        let touched_at = status.head_seen_at.max(self.updated_at.unwrap_or(self.created_at));
        let is_jobless = |check: &Check| check.outcome == Outcome::Pending && check.absence.is_some();
        let is_reliable = self.state == PrState::Open
            && matches!(self.checks, ChecksReading::Complete { .. })
            && now - touched_at >= RUNS_APPEAR_WITHIN
            && !self.checks.current().iter().any(is_jobless);
        self.fingerprint.as_ref().filter(|_| is_reliable)
    }

    /// Differs whenever the PR's details may.
    pub fn change_mark(&self) -> String {
        let reviews: Vec<_> = self.reviews.iter().map(|review| &review.id).collect();
        let failed: BTreeSet<_> = self
            .checks
            .rows()
            .iter()
            .filter(|row| row.outcome == Outcome::Failed)
            .map(|row| (&row.name, row.run_id, row.created_at))
            .collect();
        format!("{} {} {:?} {failed:?} {reviews:?}", self.head, self.base, self.updated_at)
    }

    fn review(&self) -> ReviewState {
        self.decision.unwrap_or(match &self.reviews[..] {
            [] => ReviewState::None,
            reviews if reviews.iter().all(|review| review.approves) => ReviewState::Approved,
            _ => ReviewState::ChangesRequested,
        })
    }

    fn last_sign_of_life(&self) -> Time {
        let reviewed = self.reviews.iter().filter_map(|review| review.submitted_at);
        reviewed.chain(self.checks.newest()).fold(self.created_at, Time::max)
    }
}

impl Status {
    /// Returns the status with a new reading of its discussion.
    pub fn with_discussion(&self, discussion: &Discussion, now: Time) -> Self {
        let mut status = Self { unanswered: discussion.unanswered(), ..self.clone() };
        if hands(&status) != hands(self) {
            status.handed_over_at = now;
        }
        if status.unanswered_comments() != self.unanswered_comments() {
            // An old comment that is read for the first time does not make a quiet PR active.
            let is_first_reading = self.unanswered.head.is_empty();
            let written_at = discussion.remarks().map(|remark| remark.created_at).max().unwrap_or(now);
            status.changed_at = if is_first_reading { written_at.min(now).max(self.changed_at) } else { now };
        }
        status
    }
}

/// The facts that say who must act next.
fn hands(status: &Status) -> impl PartialEq {
    (&status.head, Verdict::of(status, false, Default::default()).turn())
}

/// The facts that move when someone works on a PR. A moving base branch alone is not activity.
fn activity(status: &Status) -> impl PartialEq {
    let checks = &status.checks;
    (
        (status.state, status.draft, &status.head, status.conflict == Some(true)),
        (checks.state, &checks.failing, checks.total, checks.pending),
        (status.review, &status.reviews, &status.queue),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pr::sample::{Story, at, review, rows};
    use crate::pr::{Doubt, Outcome::*, Reason};

    fn reason(status: Status) -> Reason {
        Verdict::of(&status, false, Default::default()).reason
    }

    #[test]
    fn an_unknown_conflict_keeps_the_last_answer() {
        let mut pr = Story::new();
        assert_eq!(pr.then(|pr| pr.conflict = None).conflict, None);
        assert_eq!(pr.then(|pr| pr.conflict = Some(true)).conflict, Some(true));
        let status = pr.then(|pr| pr.conflict = None);
        assert_eq!((status.conflict, status.fresh_conflict()), (Some(true), None));
    }

    #[test]
    fn reviews_decide_where_none_is_required() {
        let mut pr = Story::new();
        assert_eq!(pr.then(|_| ()).review, ReviewState::None);
        assert_eq!(pr.then(|pr| pr.reviews.push(review("1", true))).review, ReviewState::Approved);
        assert_eq!(pr.then(|pr| pr.reviews.push(review("2", false))).review, ReviewState::ChangesRequested);
        assert_eq!(pr.then(|pr| pr.decision = Some(ReviewState::Required)).review, ReviewState::Required);
    }

    #[test]
    fn unreadable_checks_keep_the_failing_set_and_an_older_commits_do_not() {
        let mut pr = Story::new();
        pr.then(|pr| pr.checks = rows(&[("test", Failed)]));
        let checks = pr.then(|pr| pr.checks = ChecksReading::Doubtful(Doubt::Forbidden)).checks;
        assert_eq!((checks.state, checks.failing), (ChecksState::Unknown, vec!["test".to_owned()]));
        let checks = pr.then(|pr| pr.checks = ChecksReading::Doubtful(Doubt::OlderCommit)).checks;
        assert_eq!((checks.state, checks.failing), (ChecksState::Unknown, vec![]));
    }

    #[test]
    fn only_a_green_approved_pr_with_nothing_in_its_way_is_ready_to_merge() {
        let ready = |change: fn(&mut Reading)| {
            let status = Story::new().then(|pr| {
                pr.reviews.push(review("1", true));
                change(pr);
            });
            reason(status) == Reason::Ready
        };
        assert!(ready(|_| ()));
        assert!(!ready(|pr| pr.draft = true));
        assert!(!ready(|pr| pr.checks = rows(&[("lint", Passed), ("test", Cancelled)])));
        assert!(!ready(|pr| pr.conflict = None));
        assert!(!ready(|pr| pr.obstacle = Some(Obstacle::Unknown)));
        assert!(!ready(|pr| pr.queued = true));
        assert!(!ready(|pr| pr.obstacle = Some(Obstacle::Blocked)));
        assert!(!ready(|pr| pr.checks = rows(&[("test", Pending)])));
        assert!(!ready(|pr| pr.checks = ChecksReading::Doubtful(Doubt::Forbidden)));
    }

    #[test]
    fn a_pr_without_checks_waits_after_a_push_then_goes_on() {
        let mut pr = Story::new();
        pr.then(|_| ());
        assert_eq!(
            reason(pr.then(|pr| (pr.head, pr.checks) = ("b".into(), rows(&[])))),
            Reason::ChecksRunning
        );
        pr.now += CHECKS_REPORT_WITHIN;
        assert_eq!(reason(pr.then(|_| ())), Reason::Unreviewed);
    }

    #[test]
    fn a_moving_base_is_not_activity() {
        let mut pr = Story::new();
        assert_eq!(pr.then(|_| ()).changed_at, at(0));
        assert_eq!(
            pr.then(|pr| (pr.conflict, pr.obstacle) = (None, Some(Obstacle::Behind))).changed_at,
            at(0)
        );
        assert_eq!(pr.then(|pr| pr.head = "b".into()).changed_at, pr.now);
    }

    #[test]
    fn ejection_takes_two_readings_and_ends_with_a_push() {
        let removal =
            |reason: &str| Some(QueueRemoval { id: reason.into(), at: at(1), reason: reason.into() });
        let mut pr = Story::new();
        pr.then(|pr| pr.queued = true);
        assert!(
            pr.then(|pr| (pr.queued, pr.queue_removal) = (false, removal("failed_checks")))
                .queue
                .ejection()
                .is_none()
        );
        assert_eq!(reason(pr.then(|_| ())), Reason::Ejected);
        assert_eq!(reason(pr.then(|pr| pr.head = "b".into())), Reason::Unreviewed);
        assert_eq!(reason(pr.then(|_| ())), Reason::Unreviewed);
        pr.then(|pr| pr.queue_removal = removal("manual"));
        assert_eq!(reason(pr.then(|_| ())), Reason::Unreviewed);
    }
}
