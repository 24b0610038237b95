//! Threads, and the states that are derived from their facts.

use crate::agent::{Activity, ThreadState};
use crate::brief::redact;
use crate::history::Agent;
use crate::id::{HostId, PersonId, PrId, ThreadId, WorktreeId};
use crate::path::HostPath;
use crate::person::Role;
use crate::pr::PullRequest;
use crate::run_place::{Obstacle, RunPlace};
use crate::text::one_line;
use crate::worktree::WorktreeState;
use crate::{Time, TimeDelta};

/// With no PR to go by, a thread settles this long after a person last wrote to it.
pub(crate) const SETTLES_AFTER: TimeDelta = TimeDelta::days(3);

const ANSWER_CHARS: usize = 200;

#[derive(Debug, Clone, PartialEq)]
pub struct Thread {
    pub id: ThreadId,
    /// Its place in the order of creation.
    pub seq: i64,
    pub title: String,
    /// Its first prompt, while it has no better title than its agent and its date. That is its
    /// owner's words, so [`Thread::seen_by`] takes it out.
    pub opening: Option<String>,
    pub lead: Option<Lead>,
    pub owner_id: PersonId,
    pub owner: String,
    pub owner_role: Role,
    /// The team may read its history.
    pub shared: bool,
    /// Its owner's choice for this thread, which beats their choice for all.
    pub shared_choice: Option<bool>,
    /// The team may see its evidence: its task, its last answer, its test commands and its cost.
    pub evidence_shared: bool,
    pub host: String,
    pub host_id: HostId,
    pub host_owner: PersonId,
    /// Since when its host has been offline.
    pub host_away_since: Option<Time>,
    /// Its host will not come back unless it joins again.
    pub host_is_revoked: bool,
    pub host_allows_runs: bool,
    /// The agents that a run can start on its host.
    pub host_agents: Vec<Agent>,
    pub host_shares_words: bool,
    pub host_shares_evidence: bool,
    /// What its agent cannot go on without.
    pub waits_for: Option<Activity>,
    /// How its last run ended, if no turn has begun since.
    pub ending: Option<ThreadState>,
    pub has_queued_run: bool,
    /// The agent that last worked in it, or was last asked to.
    pub agent: Option<Agent>,
    /// When its agent last wrote anything.
    pub active_at: Option<Time>,
    /// The start of its last answer. That is its owner's words, so [`Thread::seen_by`] takes it out.
    pub stored_answer: Option<String>,
    /// One line of that, for a reader who may see it.
    pub last_answer: Option<String>,
    /// A run has left an answer that neither its owner nor its lead has read.
    pub has_unread_answer: bool,
    /// Crewdeck made its worktree.
    pub was_spawned: bool,
    pub worktree: Option<ThreadWorktree>,
    /// The current PR.
    pub pr: Option<PullRequest>,
    /// That PR came of the work in its worktree. No other can have the worktree reclaimed.
    pub produced_pr: bool,
    /// How many of its earlier PRs are still open.
    pub earlier_open_prs: u64,
    /// One of those that is its agent's turn.
    pub broken_earlier_pr: Option<PrId>,
    /// Another thread has the same current PR.
    pub shares_pr: bool,
    /// One of its workers is on the board, where it heads them.
    pub leads_active_workers: bool,
    pub archived: bool,
    pub pinned: bool,
    pub trashed: bool,
    /// A person's choice, which beats the PR and the clock.
    pub settled_choice: Option<bool>,
    pub watched: bool,
    /// Bad news of its workers goes straight to them.
    pub tells_workers: bool,
    pub last_told: Option<LastTold>,
    /// When its longest lease ends.
    pub leased_until: Option<Time>,
    pub created_at: Time,
    pub last_human_at: Option<Time>,
}

text_enum! {
    /// Where a title came from. A later kind replaces an earlier one.
    pub enum TitleSource {
        /// Its session's agent, folder and date.
        Start = "start",
        Branch = "branch",
        Pr = "pr",
        /// An agent made it up for its session.
        Agent = "agent",
        /// A person named a session.
        Session = "session",
        Person = "person",
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Lead {
    pub id: ThreadId,
    pub seq: i64,
    pub title: String,
    /// The lead's [`Thread::opening`].
    pub opening: Option<String>,
    pub owner_id: PersonId,
    pub shared: bool,
    pub archived: bool,
    pub trashed: bool,
}

impl Lead {
    pub fn is_live(&self) -> bool {
        !self.archived && !self.trashed
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct ThreadWorktree {
    pub id: WorktreeId,
    pub path: HostPath,
    pub branch: Option<String>,
    pub state: WorktreeState,
    /// See [`RunPlace`].
    pub is_restorable: bool,
    /// Its repository's name: `owner/name` on GitHub, else the folder's.
    pub repo: String,
    /// Once its repository is no longer named, all that is known of it is old.
    pub is_scanned: bool,
    /// Why the last search for its PR failed.
    pub search_error: Option<String>,
    /// Its PR will be looked for, and has not been yet.
    pub awaits_search: bool,
}

/// The newest notice of the present watch.
#[derive(Debug, Clone, PartialEq)]
pub struct LastTold {
    pub summary: String,
    pub at: Time,
}

impl Thread {
    /// Whether this person may read what was said in it. An admin is no exception.
    pub fn is_readable_by(&self, person: &PersonId) -> bool {
        may_read(person, &self.owner_id, self.shared, self.trashed)
    }

    pub fn obstacle_to_runs(&self) -> Option<Obstacle> {
        let place = RunPlace {
            worktree: self.worktree.as_ref().map(|worktree| worktree.state),
            is_restorable: self.worktree.as_ref().is_some_and(|worktree| worktree.is_restorable),
            is_owners_host: self.host_owner == self.owner_id,
            host_is_revoked: self.host_is_revoked,
            host_allows_runs: self.host_allows_runs,
        };
        place.obstacle()
    }

    pub fn shows_evidence_to(&self, person: &PersonId) -> bool {
        may_read(person, &self.owner_id, self.evidence_shared, self.trashed)
    }

    pub fn seen_by(mut self, person: &PersonId) -> Self {
        let answer = self.stored_answer.take().filter(|_| self.shows_evidence_to(person));
        let answer = answer
            .map(|answer| answer.replace("**", "").replace("\n#", "\n").trim_start_matches('#').to_owned());
        self.last_answer = answer.map(|answer| {
            one_line(&if self.owner_id == *person { answer } else { redact(&answer) }, ANSWER_CHARS)
        });
        let stored = self.opening.take();
        let opening = if self.is_readable_by(person) { stored } else { None };
        if let Some(lead) = &mut self.lead
            && let Some(opening) = lead.opening.take()
            && may_read(person, &lead.owner_id, lead.shared, lead.trashed)
        {
            lead.title = opening;
        }
        Self { title: opening.unwrap_or(self.title), ..self }
    }

    /// Derived, so that a crash cannot leave it stuck.
    pub fn is_running(&self, now: Time) -> bool {
        self.leased_until.is_some_and(|until| until > now)
    }

    pub fn state(&self, now: Time) -> ThreadState {
        match self.ending {
            _ if self.waits_for.is_some() => ThreadState::Blocked,
            _ if self.is_running(now) => ThreadState::Running,
            _ if self.has_queued_run => ThreadState::Queued,
            Some(ending) => ending,
            None if self.active_at.is_some() => ThreadState::Done,
            None => ThreadState::Idle,
        }
    }

    /// Says whether its last run has left something for a person: a failure, a denial or an unread answer.
    pub fn has_loose_end(&self) -> bool {
        let is_over = self.pr.as_ref().is_some_and(|pr| !pr.is_unfinished())
            && self.ending == Some(ThreadState::Blocked);
        let has_one = match self.ending {
            Some(ThreadState::Blocked | ThreadState::Failed) => !is_over,
            _ => self.has_unread_answer,
        };
        has_one && !self.archived && !self.has_queued_run
    }

    pub fn is_worker(&self) -> bool {
        self.lead.is_some() || self.was_spawned
    }

    pub fn cannot_settle(&self, now: Time) -> bool {
        self.is_running(now) || self.has_queued_run || self.pinned || self.leads_active_workers
    }

    pub fn is_settled(&self, now: Time) -> bool {
        if self.cannot_settle(now) {
            return false;
        }
        self.settled_choice.unwrap_or_else(|| match &self.pr {
            Some(pr) => !pr.is_unfinished(),
            None => now >= self.settles_at() && !self.has_loose_end(),
        })
    }

    fn settles_at(&self) -> Time {
        self.last_human_at.unwrap_or(self.created_at) + SETTLES_AFTER
    }

    /// When the clock alone can next change whether it is running or settled.
    pub fn next_change(&self, now: Time) -> Option<Time> {
        let settles_at = self.pr.is_none().then(|| self.settles_at());
        [self.leased_until, settles_at].into_iter().flatten().filter(|time| *time > now).min()
    }

    /// Who hears about its PR: its lead, or itself when it has none. Nobody, when its lead is gone.
    pub fn recipient(&self) -> Option<&ThreadId> {
        match &self.lead {
            Some(lead) => lead.is_live().then_some(&lead.id),
            None => Some(&self.id),
        }
    }

    /// Its PR is watched and can still bring news, but nobody would hear it.
    pub fn is_unheard(&self) -> bool {
        self.watched && self.recipient().is_none() && self.pr.as_ref().is_some_and(PullRequest::is_unfinished)
    }

    /// Returns why it is not known whether the thread has a PR. "None" is a fact only once GitHub has said so.
    pub fn why_pr_is_unknown(&self) -> Option<&str> {
        if self.pr.is_some() {
            return None;
        }
        let worktree = self.worktree.as_ref()?;
        worktree.search_error.as_deref().or(worktree.awaits_search.then_some("not looked for yet"))
    }

    pub fn branch(&self) -> Option<&str> {
        match &self.worktree {
            Some(worktree) => worktree.branch.as_deref(),
            None => Some(&self.pr.as_ref()?.last_known()?.branch),
        }
    }

    pub fn repo(&self) -> Option<String> {
        let of_pr = self.pr.as_ref().map(|pr| pr.reference.repo.full_name());
        of_pr.or_else(|| Some(self.worktree.as_ref()?.repo.clone()))
    }
}

/// The one rule for a thread's conversation and for its evidence. `shared` is about the one that is asked for.
pub fn may_read(person: &PersonId, owner: &PersonId, shared: bool, trashed: bool) -> bool {
    shared && !trashed || owner == person
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use crate::pr::sample::{Story, at};
    use crate::pr::{Facts, PrState, Reading};

    const DAY: i64 = 24 * 60;

    pub fn thread() -> Thread {
        Thread {
            id: "t-1".to_owned().into(),
            seq: 1,
            title: "Fix cart totals".into(),
            opening: None,
            shared: false,
            shared_choice: None,
            lead: None,
            owner_id: "u-1".to_owned().into(),
            owner: "dev-a".into(),
            owner_role: Role::Member,
            host: "dev-box".into(),
            host_id: "h-1".to_owned().into(),
            host_owner: "u-1".to_owned().into(),
            host_away_since: None,
            host_is_revoked: false,
            host_allows_runs: true,
            host_agents: Vec::new(),
            host_shares_words: true,
            host_shares_evidence: true,
            evidence_shared: false,
            waits_for: None,
            ending: None,
            has_queued_run: false,
            agent: None,
            active_at: None,
            stored_answer: None,
            last_answer: None,
            has_unread_answer: false,
            was_spawned: false,
            worktree: None,
            pr: None,
            produced_pr: true,
            earlier_open_prs: 0,
            broken_earlier_pr: None,
            shares_pr: false,
            leads_active_workers: false,
            archived: false,
            pinned: false,
            trashed: false,
            settled_choice: None,
            watched: false,
            tells_workers: false,
            last_told: None,
            leased_until: None,
            created_at: at(0),
            last_human_at: None,
        }
    }

    pub fn with_pr(change: impl FnOnce(&mut Reading)) -> Thread {
        let mut story = Story::new();
        let status = story.then(change);
        let pr = PullRequest {
            id: "p-1".to_owned().into(),
            reference: story.reading.reference,
            facts: Facts::Current { status, read_at: at(1) },
            worked_on_until: None,
            exchange: Default::default(),
        };
        Thread { pr: Some(pr), ..thread() }
    }

    #[test]
    fn the_first_matching_rule_settles() {
        let merged = || with_pr(|pr| pr.state = PrState::Merged);
        let late = at(4 * DAY);
        for (thread, now, settled) in [
            (Thread { leased_until: Some(at(2)), settled_choice: Some(true), ..merged() }, at(1), false),
            (Thread { leased_until: Some(at(2)), ..merged() }, at(2), true),
            (Thread { pinned: true, settled_choice: Some(true), ..merged() }, late, false),
            (Thread { settled_choice: Some(false), ..merged() }, late, false),
            (Thread { settled_choice: Some(true), ..with_pr(|_| ()) }, at(1), true),
            (with_pr(|pr| pr.state = PrState::Closed), at(1), true),
            (Thread { archived: true, ..with_pr(|_| ()) }, late, false),
            (thread(), at(3 * DAY - 1), false),
            (thread(), at(3 * DAY), true),
            (Thread { last_human_at: Some(at(2 * DAY)), ..thread() }, late, false),
        ] {
            assert_eq!(thread.is_settled(now), settled, "{thread:?}");
        }
    }

    #[test]
    fn only_a_live_lead_is_told() {
        let under = |archived, trashed| Thread {
            lead: Some(Lead {
                opening: None,
                owner_id: "u-1".to_owned().into(),
                shared: false,
                id: "t-lead".to_owned().into(),
                seq: 0,
                title: "Lead".into(),
                archived,
                trashed,
            }),
            archived: true,
            ..thread()
        };
        assert_eq!(under(false, false).recipient().unwrap().as_str(), "t-lead");
        assert_eq!(under(true, false).recipient(), None);
        assert_eq!(under(false, true).recipient(), None);
        assert_eq!(thread().recipient().unwrap().as_str(), "t-1");
    }
}
