//! One pass, and what its steps share.

use std::collections::btree_map::{BTreeMap, Entry};
use std::collections::{BTreeSet, HashSet};

use crewdeck_model::id::PrId;
use crewdeck_model::pr::cadence::Cadence;
use crewdeck_model::pr::{PullRequest, ReadError};
use crewdeck_model::{Time, TimeDelta};

use super::Report;
use super::bases::{Base, Bases};
use crate::fleet::Errand;
use crate::github::{HostState, Session, Spending};
use crate::store::Json;
use crate::{Engine, Result, board};

const MOST_ERRORS: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// Someone asked: everything is read, due or not.
    Asked,
    /// Once an interval: the disks are scanned too.
    Beat,
    /// Half-way between beats: one batch of the PRs that expect an answer.
    HalfBeat,
    /// Only what has just become due.
    Between,
}

pub struct Pass<'e> {
    pub engine: &'e Engine,
    pub occasion: Occasion,
    /// Due times count from here, however long the pass takes.
    pub began_at: Time,
    sessions: BTreeMap<String, Session<'e>>,
    /// So that no PR is read twice, and no thread told twice, in one pass.
    pub tried: HashSet<PrId>,
    pub bases_read: Bases<HashSet<Base>>,
    pub polled: u64,
    /// The PRs that got an error of their own in this pass, and had none before.
    pub blamed: Vec<(PullRequest, ReadError)>,
    /// Polls may also ask for details.
    pub takes_riders: bool,
    errors: BTreeSet<String>,
}

impl<'e> Pass<'e> {
    pub async fn run(engine: &'e Engine, occasion: Occasion) -> Result<Report> {
        let mut pass = Self {
            engine,
            occasion,
            began_at: engine.now(),
            sessions: BTreeMap::new(),
            tried: HashSet::new(),
            bases_read: Bases::default(),
            polled: 0,
            blamed: Vec::new(),
            takes_riders: true,
            errors: BTreeSet::new(),
        };
        let steps = pass.steps().await;
        // Also after a failure: a pause that GitHub asked for must not be forgotten.
        let is_whole = pass.is_whole();
        let outcome = steps.and(pass.finish().await);
        match &outcome {
            Ok(_) if is_whole => engine.clear_store_failure(),
            Ok(_) => {}
            Err(error) => engine.note_store_failure(error),
        }
        outcome
    }

    /// Known PRs come first: only a branch without an open one is searched.
    async fn steps(&mut self) -> Result<()> {
        let asked = self.occasion == Occasion::Asked;
        if self.is_whole() {
            self.errors.extend(self.engine.on_every_host(asked, || Errand::Sweep { asked }).await?);
            self.undo_the_future().await?;
        }
        let troubled = self.poll_scheduled().await?;
        self.search_branches().await?;
        self.adopt().await?;
        self.poll_newly_due().await?;
        self.poll(troubled).await?;
        self.blame_hosts_that_answered_nothing().await?;
        self.read_details().await?;
        if self.is_whole() {
            self.errors.extend(self.engine.on_every_host(asked, || Errand::ReclaimDue { asked }).await?);
        }
        if self.is_whole() || self.polled > 0 {
            self.engine.survey_queue().await?;
        }
        board::catch_up(self.engine).await
    }

    /// GitHub can answer the trivial query and fail every other. That is an outage too.
    async fn blame_hosts_that_answered_nothing(&mut self) -> Result<()> {
        for (pr, own) in std::mem::take(&mut self.blamed) {
            let session = self.session(&pr.reference.repo.host).await?;
            if session.has_answered {
                continue;
            }
            session.state.error = Some(own.message.clone());
            self.errors.remove(&format!("{}: {}", pr.reference, own.message));
            self.errors.insert(own.message.clone());
            let mut tx = self.engine.write_as_poller().await?;
            let error = Json(ReadError { host_wide: true, ..own });
            tx.run(sql!(
                "UPDATE prs SET error = ?, is_suspect = 1 WHERE id = ? AND state <> 'merged'",
                error,
                pr.id
            ))
            .await?;
            board::project_with_prs(&mut tx, Vec::new(), vec![pr.id]).await?;
            tx.commit().await?;
        }
        Ok(())
    }

    /// After the clock was set back, everything would otherwise wait until it had caught up again.
    async fn undo_the_future(&self) -> Result<()> {
        let now = self.engine.now();
        let was_set_back =
            sql!("SELECT 1 FROM store_state WHERE refreshed_at > ?", now + TimeDelta::minutes(1));
        if !self.engine.read().await?.exists(was_set_back).await? {
            return Ok(());
        }
        let mut tx = self.engine.write_as_poller().await?;
        for statement in [
            "UPDATE prs SET due_at = ? WHERE due_at > ?",
            "UPDATE worktrees SET search_at = ? WHERE state = 'present' AND search_at > ?",
            "UPDATE repo_rules SET adopt_at = ? WHERE adopt_at > ?",
        ] {
            tx.run(sql!(statement, now, now)).await?;
        }
        tx.commit().await
    }

    async fn finish(self) -> Result<Report> {
        let now = self.engine.now();
        if self.is_whole() || !self.sessions.is_empty() {
            let mut tx = self.engine.write_as_poller().await?;
            if self.occasion == Occasion::Asked {
                // A host that nothing needs any more has nothing to complain of.
                for (host, Json(state)) in
                    tx.all::<(String, Json<HostState>)>(sql!("SELECT host, state FROM github_hosts")).await?
                {
                    tx.run(sql!(
                        "UPDATE github_hosts SET state = ? WHERE host = ?",
                        Json(state.without_error()),
                        host
                    ))
                    .await?;
                }
            }
            for (host, session) in &self.sessions {
                let state = Json(session.state.clone());
                tx.run(sql!("INSERT INTO github_hosts (host, state) VALUES (?, ?) ON CONFLICT (host) DO UPDATE SET state = excluded.state", host, state)).await?;
            }
            if self.is_whole() {
                tx.run(sql!("UPDATE store_state SET refreshed_at = ?", now)).await?;
            }
            tx.announce();
            tx.commit().await?;
        }
        let mut paused_until = None;
        if self.occasion == Occasion::Asked || !self.sessions.is_empty() {
            let states: Vec<Json<HostState>> =
                self.engine.read().await?.column(sql!("SELECT state FROM github_hosts")).await?;
            paused_until = states.iter().filter_map(|state| state.0.paused_until(now)).max();
        }
        Ok(Report {
            polled: self.polled,
            errors: self.errors.into_iter().take(MOST_ERRORS).collect(),
            paused_until,
        })
    }

    /// Those that this pass has dealt with.
    pub fn hosts(&self) -> Vec<String> {
        self.sessions.keys().cloned().collect()
    }

    fn is_whole(&self) -> bool {
        matches!(self.occasion, Occasion::Asked | Occasion::Beat)
    }

    /// What is due by this time gets done.
    pub fn horizon(&self) -> Time {
        if self.occasion == Occasion::Asked { Time::MAX_UTC } else { self.engine.now() }
    }

    pub async fn session(&mut self, host: &str) -> Result<&mut Session<'e>> {
        Ok(match self.sessions.entry(host.to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let state: Option<Json<HostState>> = self
                    .engine
                    .read()
                    .await?
                    .value(sql!("SELECT state FROM github_hosts WHERE host = ?", host))
                    .await?;
                let spending =
                    if self.occasion == Occasion::Asked { Spending::Freely } else { Spending::KeepReserve };
                let parts = &*self.engine.0;
                new.insert(
                    Session::begin(
                        &parts.github,
                        &parts.clock,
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
        let cadence = self.engine.0.cadence;
        match self.sessions.get(host).and_then(|session| session.state.quota(self.began_at)) {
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
