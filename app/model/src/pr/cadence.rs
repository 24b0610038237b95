//! When to ask GitHub again. Due times fall on a common beat, so that batches go out full.

use super::{Doubt, Obstacle, PrState, Status};
use crate::{Time, TimeDelta};

/// A PR stays active for this long after it, or its checkout, last changed.
pub const ACTIVE_FOR: TimeDelta = TimeDelta::minutes(30);
const QUIET_EVERY: TimeDelta = TimeDelta::minutes(5);
const CLOSED_EVERY: TimeDelta = TimeDelta::hours(1);
/// A PR is read in full this often, whatever its fingerprint says.
const IN_FULL_EVERY: TimeDelta = TimeDelta::hours(1);

#[derive(Debug, Clone, Copy)]
pub struct Cadence {
    /// Beats fall at `origin + n × interval`.
    pub origin: Time,
    pub interval: TimeDelta,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Due {
    /// `None` for never.
    pub at: Option<Time>,
    /// An answer is on its way, so it is worth a look half-way to the next beat too.
    pub has_priority: bool,
}

/// How soon the details of a PR that has changed are wanted. The first is the most urgent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DetailsRank {
    /// It changed with no push, so someone may have commented.
    SameHead,
    NewHead,
    /// It is read for the first time, and nothing has happened to it lately.
    Quiet,
}

impl DetailsRank {
    pub fn of(earlier: Option<&Status>, status: &Status, now: Time) -> Self {
        match earlier {
            Some(earlier) if earlier.head == status.head => Self::SameHead,
            None if now - status.changed_at >= ACTIVE_FOR => Self::Quiet,
            _ => Self::NewHead,
        }
    }
}

impl Cadence {
    /// `busy` is true when a thread of the PR is running, or its checkout moved lately.
    pub fn due(&self, status: &Status, busy: bool, now: Time) -> Due {
        let on_beat = |wait| Due { at: Some(self.after(now, wait)), has_priority: false };
        match status.state {
            PrState::Merged => Due { at: None, has_priority: false },
            PrState::Closed => on_beat(CLOSED_EVERY),
            PrState::Open => {
                let running = status.checks.running() > 0 || status.queue.queued;
                // Long builds are worth waiting for; a check that never reports is not.
                let patience = if running { ACTIVE_FOR * 4 } else { ACTIVE_FOR };
                let active = busy || now - status.changed_at < patience;
                let lagging = status.checks.doubt == Some(Doubt::OlderCommit)
                    || status.obstacle == Some(Obstacle::Unknown);
                Due {
                    has_priority: status.conflict_pending
                        || status.queue.is_undecided()
                        || active && (running || lagging),
                    ..on_beat(if active { self.interval } else { self.quiet() })
                }
            }
        }
    }

    /// Says whether [`Cadence::due`] took a PR for active when it was last read.
    pub fn was_active(&self, read_at: Time, due_at: Time) -> bool {
        due_at - read_at <= self.interval
    }

    pub fn quiet(&self) -> TimeDelta {
        (self.interval * 5).min(QUIET_EVERY).max(self.interval)
    }

    /// Returns how many PRs fall on one beat when the quiet ones are spread evenly.
    pub fn share(&self, open: usize, active: usize) -> usize {
        let beats =
            (self.quiet().num_milliseconds() as u64).div_ceil(self.interval.num_milliseconds().max(1) as u64);
        active + open.saturating_sub(active) / beats.max(1) as usize
    }

    /// Of the PRs that one beat polls, returns how many it reads in full, so that their turns are spread over the hour.
    pub fn share_in_full(&self, active: usize, quiet: usize) -> usize {
        let waited =
            self.interval.as_seconds_f64() * active as f64 + self.quiet().as_seconds_f64() * quiet as f64;
        (waited / IN_FULL_EVERY.as_seconds_f64()).ceil() as usize
    }

    /// Says whether a PR that was last read in full at this time cannot wait for another poll to be read so again.
    pub fn needs_full_reading(&self, read_at: Time, now: Time) -> bool {
        now + self.quiet() - read_at > IN_FULL_EVERY
    }

    /// The last beat that is at most `wait` away, and at least the next one.
    pub fn after(&self, now: Time, wait: TimeDelta) -> Time {
        self.floor(now + wait.max(self.interval), self.interval)
    }

    /// The last multiple of `step` from the origin that is not after `time`.
    pub fn floor(&self, time: Time, step: TimeDelta) -> Time {
        let past = (time - self.origin).num_milliseconds().rem_euclid(step.num_milliseconds().max(1));
        time - TimeDelta::milliseconds(past)
    }

    /// An open PR this old has missed several turns, whatever the reason.
    pub fn overdue_after(&self) -> TimeDelta {
        (self.quiet() * 3).max(QUIET_EVERY)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pr::Outcome::Pending;
    use crate::pr::Reading;
    use crate::pr::sample::{Story, at, rows};

    fn due(change: fn(&mut Reading), busy: bool, minute: i64) -> (Option<i64>, bool) {
        let cadence = Cadence { origin: at(0), interval: TimeDelta::minutes(1) };
        let due = cadence.due(&Story::new().then(change), busy, at(minute) + TimeDelta::seconds(7));
        (due.at.map(|time| (time - at(minute)).num_seconds()), due.has_priority)
    }

    #[test]
    fn active_prs_are_due_on_the_next_beat_and_quiet_ones_in_five_minutes() {
        assert_eq!(due(|_| (), false, 10), (Some(60), false));
        assert_eq!(due(|_| (), false, 60), (Some(300), false));
        assert_eq!(due(|_| (), true, 60), (Some(60), false));
    }

    #[test]
    fn an_expected_answer_is_hurried_but_not_for_ever() {
        assert_eq!(due(|pr| pr.checks = rows(&[("test", Pending)]), false, 60), (Some(60), true));
        assert_eq!(due(|pr| pr.checks = rows(&[("test", Pending)]), false, 600), (Some(300), false));
        assert_eq!(due(|pr| pr.conflict = None, false, 600), (Some(300), true));
    }

    #[test]
    fn a_beat_takes_the_active_prs_and_its_part_of_the_quiet_ones() {
        let share =
            |minutes| Cadence { origin: at(0), interval: TimeDelta::minutes(minutes) }.share(1_000, 100);
        assert_eq!([1, 2, 60].map(share), [280, 400, 1_000]);
    }

    #[test]
    fn closed_is_hourly_and_merged_never() {
        assert_eq!(due(|pr| pr.state = PrState::Closed, true, 1), (Some(3_600), false));
        assert_eq!(due(|pr| pr.state = PrState::Merged, true, 1), (None, false));
    }
}
