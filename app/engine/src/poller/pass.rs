//! One pass, and what its steps share.

use std::collections::btree_map::{BTreeMap, Entry};
use std::collections::{BTreeSet, HashSet};

use crewdeck_github::{ApiClient, ApiState, BATCH, Spending};
use crewdeck_model::id::PrId;
use crewdeck_model::pr::cadence::Cadence;
use crewdeck_model::pr::{PullRequest, ReadError};
use crewdeck_model::{Time, TimeDelta};

use super::bases::{Base, Bases};
use super::discussions::Answered;
use super::{Poller, Report};
use crate::fleet::jobs;
use crate::store::{Json, tables};
use crate::{Result, boxed};

const MOST_ERRORS: usize = 100;
const PROGRESS_EVERY: TimeDelta = TimeDelta::seconds(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trigger {
    /// Someone asked: everything is read, due or not.
    Requested,
    /// Once an interval: the disks are scanned too.
    Interval,
    /// Half-way between beats: one batch of the PRs that expect an answer.
    MidInterval,
    /// Only what has just become due.
    Due,
}

pub struct Pass<'e> {
    pub poller: &'e Poller,
    pub trigger: Trigger,
    /// Due times count from here, however long the pass takes.
    pub began_at: Time,
    clients: BTreeMap<String, ApiClient<'e>>,
    /// So that no PR is read twice, and no thread told twice, in one pass.
    pub tried: HashSet<PrId>,
    pub bases_read: Bases<HashSet<Base>>,
    pub polled: u64,
    pub progress: Progress,
    pub is_reading_just_added: bool,
    /// The PRs that got an error of their own in this pass, and had none before.
    pub blamed: Vec<(PullRequest, ReadError)>,
    /// Polls may also ask for details.
    pub may_piggyback: bool,
    /// The PRs whose discussions this pass has asked for, and the answers that are not stored yet.
    pub discussed: HashSet<PrId>,
    pub discussions: Vec<Answered>,
    errors: BTreeSet<String>,
}

/// How far a pass has come with the PRs that were due when it began.
#[derive(Default)]
pub struct Progress {
    pub total: u64,
    done: u64,
    shown_at: Option<Time>,
}

impl<'e> Pass<'e> {
    #[tracing::instrument(name = "pass", skip_all, fields(?trigger))]
    pub async fn run(poller: &'e Poller, trigger: Trigger) -> Result<Report> {
        let mut pass = Self {
            poller,
            trigger,
            began_at: poller.now(),
            clients: BTreeMap::new(),
            tried: HashSet::new(),
            bases_read: Bases::default(),
            polled: 0,
            progress: Progress::default(),
            is_reading_just_added: false,
            blamed: Vec::new(),
            may_piggyback: true,
            discussed: HashSet::new(),
            discussions: Vec::new(),
            errors: BTreeSet::new(),
        };
        let steps = pass.steps().await;
        // Also after a failure: a pause that GitHub asked for must not be forgotten.
        let is_whole = pass.is_whole();
        let outcome = steps.and(pass.finish().await);
        match &outcome {
            Ok(_) if is_whole => poller.services.store.clear_failure(),
            Ok(_) => {}
            Err(error) => poller.services.store.note_failure(error),
        }
        outcome
    }

    /// Known PRs come first: only a branch without an open one is searched.
    #[boxed]
    async fn steps(&mut self) -> Result<()> {
        let asked = self.trigger == Trigger::Requested;
        if self.is_whole() {
            self.errors.extend(self.poller.fleet.on_every_host(asked, || jobs::Sweep { asked }).await?);
            self.undo_the_future().await?;
        }
        let troubled = self.poll_scheduled().await?;
        self.search_branches().await?;
        self.adopt().await?;
        self.poll(self.newly_due_targets().await?).await?;
        self.poll(troubled).await?;
        self.blame_hosts_that_answered_nothing().await?;
        self.read_details().await?;
        self.read_discussions().await?;
        self.poller.findings.read_due(asked).await?;
        if self.is_whole() {
            self.tell_of_stuck_prs().await?;
            self.errors.extend(self.poller.fleet.on_every_host(asked, || jobs::ReclaimDue { asked }).await?);
        }
        if self.is_whole() || self.polled > 0 {
            self.poller.survey_queue().await?;
        }
        self.poller.services.store.catch_up().await
    }

    /// Lets pages show how far a refresh has come, if it has more PRs than one request reads.
    pub async fn note_progress(&mut self, more: usize) -> Result<()> {
        let now = self.poller.now();
        let progress = &mut self.progress;
        progress.done = (progress.done + more as u64).min(progress.total);
        let is_due = progress.shown_at.is_none_or(|at| now - at >= PROGRESS_EVERY);
        if self.trigger != Trigger::Requested || !is_due || progress.total <= BATCH as u64 {
            return Ok(());
        }
        progress.shown_at = Some(now);
        let mut tx = self.poller.write().await?;
        tables::store_state::set_refresh_progress(&mut tx, progress.done, progress.total).await?;
        tx.commit().await
    }

    /// GitHub can answer the trivial query and fail every other. That is an outage too.
    async fn blame_hosts_that_answered_nothing(&mut self) -> Result<()> {
        for (pr, own) in std::mem::take(&mut self.blamed) {
            let client = self.client(&pr.reference.repo.host).await?;
            if client.has_answered {
                continue;
            }
            client.state.error = Some(own.message.clone());
            self.errors.remove(&format!("{}: {}", pr.reference, own.message));
            self.errors.insert(own.message.clone());
            let mut tx = self.poller.write().await?;
            tables::prs::blame_github(&mut tx, &pr.id, own).await?;
            tx.commit().await?;
        }
        Ok(())
    }

    /// After the clock was set back, everything would otherwise wait until it had caught up again.
    async fn undo_the_future(&self) -> Result<()> {
        let now = self.poller.now();
        let was_set_back =
            sql!("SELECT 1 FROM store_state WHERE refreshed_at > ?", now + TimeDelta::minutes(1));
        if !self.poller.read().await?.exists(was_set_back).await? {
            return Ok(());
        }
        let mut tx = self.poller.write().await?;
        tables::prs::make_due_where(&mut tx, sql!("due_at > ?", now)).await?;
        tables::worktrees::search_now_where(&mut tx, sql!("search_at > ?", now)).await?;
        tables::repo_rules::adopt_now_if_later(&mut tx).await?;
        tx.commit().await
    }

    async fn finish(self) -> Result<Report> {
        let now = self.poller.now();
        if self.is_whole() || !self.clients.is_empty() {
            let mut tx = self.poller.write().await?;
            if self.trigger == Trigger::Requested {
                // A host that nothing needs any more has nothing to complain of.
                for (host, Json(state)) in
                    tx.all::<(String, Json<ApiState>)>(sql!("SELECT host, state FROM github_hosts")).await?
                {
                    tables::github::set_api_state(&mut tx, &host, state.without_error()).await?;
                }
            }
            for (host, client) in &self.clients {
                tables::github::set_api_state(&mut tx, host, client.state.clone()).await?;
            }
            if self.is_whole() {
                tables::store_state::set_refreshed_at(&mut tx, now).await?;
            }
            tx.commit().await?;
        }
        let mut paused_until = None;
        if self.trigger == Trigger::Requested || !self.clients.is_empty() {
            let states: Vec<Json<ApiState>> =
                self.poller.read().await?.column(sql!("SELECT state FROM github_hosts")).await?;
            paused_until = states.iter().filter_map(|state| state.0.paused_until(now)).max();
        }
        Ok(Report {
            polled: self.polled,
            errors: self.errors.into_iter().take(MOST_ERRORS).collect(),
            paused_until,
        })
    }

    /// Returns the GitHub servers that this pass has asked.
    pub fn hosts(&self) -> Vec<String> {
        self.clients.keys().cloned().collect()
    }

    /// Says whether it may send requests for what could also ride on later polls.
    pub fn has_requests_to_spare(&self) -> bool {
        self.trigger == Trigger::Requested
            || self.trigger != Trigger::MidInterval && self.polled <= 2 * BATCH as u64
    }

    fn is_whole(&self) -> bool {
        matches!(self.trigger, Trigger::Requested | Trigger::Interval)
    }

    /// What is due by this time gets done.
    pub fn horizon(&self) -> Time {
        if self.trigger == Trigger::Requested { Time::MAX_UTC } else { self.poller.now() }
    }

    pub async fn client(&mut self, host: &str) -> Result<&mut ApiClient<'e>> {
        Ok(match self.clients.entry(host.to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let state: Option<Json<ApiState>> = self
                    .poller
                    .read()
                    .await?
                    .value(sql!("SELECT state FROM github_hosts WHERE host = ?", host))
                    .await?;
                let spending =
                    if self.trigger == Trigger::Requested { Spending::Freely } else { Spending::KeepReserve };
                let services = &*self.poller.services;
                new.insert(
                    ApiClient::begin(
                        &services.github,
                        &*services.store.clock,
                        host,
                        state.map(|json| json.0).unwrap_or_default(),
                        spending,
                    )
                    .await,
                )
            }
        })
    }

    /// The beat for this host's next due times: slower while its quota is low.
    pub fn cadence(&self, host: &str) -> Cadence {
        let cadence = self.poller.services.cadence;
        match self.clients.get(host).and_then(|client| client.state.quota(self.began_at)) {
            Some(quota) if quota.is_low() => Cadence { interval: cadence.quiet(), ..cadence },
            _ => cadence,
        }
    }

    /// A host's trouble is reported once, and any other with its subject.
    pub fn report(&mut self, subject: impl std::fmt::Display, error: &ReadError) {
        self.errors.insert(if error.host_wide {
            error.message.clone()
        } else {
            format!("{subject}: {}", error.message)
        });
    }
}
