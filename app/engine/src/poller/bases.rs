//! What a PR's base branch has to say about it: which checks fail there too, and which it requires.

use std::collections::{BTreeMap, HashSet};

use crewdeck_github::Poll;
use crewdeck_model::TimeDelta;
use crewdeck_model::pr::{ChecksReading, ChecksState, Outcome, PrState, Reading, base_failures};

use super::pass::{Pass, Trigger};
use super::targets::Target;
use crate::Result;
use crate::store::{Tx, tables};

/// Base branches that one poll also reads, as far as they add nothing to its price.
const BASES_PER_POLL: usize = 10;
/// Required checks seldom change. They ride on polls, and get a request of their own only when this old.
const REQUIREMENTS_LAST: TimeDelta = TimeDelta::hours(1);

/// A base branch, by repository key and name.
pub type Base = (String, String);

/// The bases that a poll asks about, in its order, or that a pass has read.
#[derive(Default)]
pub struct Bases<List> {
    checks: List,
    requirements: List,
}

#[derive(Default)]
pub struct BaseFacts {
    checks: Vec<(Base, ChecksReading)>,
    requirements: Vec<(Base, Vec<String>)>,
}

impl Pass<'_> {
    /// Adds the bases that these PRs will probably need, going by how they last read.
    pub fn add_likely_bases(&self, poll: &mut Poll, targets: &[Target]) -> Bases<Vec<Base>> {
        let mut checks = BTreeMap::new();
        let mut requirements = BTreeMap::new();
        for Target { pr, node_id, fingerprint, .. } in targets {
            let (Some(status), Some(node_id)) = (pr.last_known(), node_id) else { continue };
            let base = (pr.reference.repo.key(), status.base.clone());
            let is_read_in_full = fingerprint.is_none();
            if status.checks.state == ChecksState::Failing || is_read_in_full && status.checks.running() > 0 {
                checks.insert(base.clone(), node_id.clone());
            }
            if is_read_in_full && status.obstacle.is_some() {
                requirements.insert(base, node_id.clone());
            }
        }
        let mut asked = Bases::<Vec<Base>>::default();
        let places = (poll.room() / Poll::BASE_CONNECTIONS).min(BASES_PER_POLL);
        (asked.checks, poll.bases) = unread(checks, &self.bases_read.checks).take(places).unzip();
        let places = poll.room().min(BASES_PER_POLL);
        (asked.requirements, poll.requirements) =
            unread(requirements, &self.bases_read.requirements).take(places).unzip();
        asked
    }

    pub fn take_bases(
        &mut self,
        asked: Bases<Vec<Base>>,
        checks: Vec<ChecksReading>,
        requirements: Vec<Option<Vec<String>>>,
    ) -> BaseFacts {
        self.bases_read.checks.extend(asked.checks.iter().cloned());
        self.bases_read.requirements.extend(asked.requirements.iter().cloned());
        let requirements = asked.requirements.into_iter().zip(requirements);
        BaseFacts {
            checks: asked.checks.into_iter().zip(checks).collect(),
            requirements: requirements.filter_map(|(base, names)| Some((base, names?))).collect(),
        }
    }

    /// Reads the bases without which these readings would be misjudged: a failure could wake a lead for
    /// nothing, and a PR that lacks a required check could pass.
    pub async fn read_needed_bases(
        &mut self,
        host: &str,
        readings: &[&Reading],
        facts: &mut BaseFacts,
    ) -> Result<()> {
        let mut checks = BTreeMap::new();
        let mut requirements = BTreeMap::new();
        for reading in readings.iter().filter(|reading| reading.state == PrState::Open) {
            let base = (reading.reference.repo.key(), reading.base.clone());
            if reading.checks.current().iter().any(|check| check.outcome == Outcome::Failed) {
                checks.insert(base.clone(), reading.node_id.clone());
            }
            if reading.may_lack_required_checks() && !self.bases_read.requirements.contains(&base) {
                requirements.insert(base, reading.node_id.clone());
            }
        }
        if !requirements.is_empty() && self.trigger != Trigger::Requested {
            let repos: Vec<_> = requirements.keys().map(|(repo, _)| repo.clone()).collect();
            let recent: Vec<Base> = self
                .poller
                .read()
                .await?
                .all(sql!(
                    "SELECT repo_key, branch FROM required_checks WHERE repo_key IN (?) AND read_at > ?",
                    repos,
                    self.began_at - REQUIREMENTS_LAST
                ))
                .await?;
            requirements.retain(|base, _| !recent.contains(base));
        }
        let mut poll = Poll::default();
        let mut asked = Bases::<Vec<Base>>::default();
        (asked.checks, poll.bases) = unread(checks, &self.bases_read.checks).unzip();
        (asked.requirements, poll.requirements) = requirements.into_iter().unzip();
        if poll.bases.is_empty() && poll.requirements.is_empty() {
            return Ok(());
        }
        // If this fails, what was last known of the base has to do: news must not wait for it.
        let (checks, requirements) = self
            .client(host)
            .await?
            .poll(&poll)
            .await
            .map(|polled| (polled.bases, polled.requirements))
            .unwrap_or_default();
        let more = self.take_bases(asked, checks, requirements);
        facts.checks.extend(more.checks);
        facts.requirements.extend(more.requirements);
        Ok(())
    }
}

/// Takes each base with one PR that leads to it.
fn unread(bases: BTreeMap<Base, String>, read: &HashSet<Base>) -> impl Iterator<Item = (Base, String)> {
    bases.into_iter().filter(|(base, _)| !read.contains(base))
}

impl BaseFacts {
    pub fn is_empty(&self) -> bool {
        self.checks.is_empty() && self.requirements.is_empty()
    }

    pub async fn store(self, tx: &mut Tx<'_>) -> Result<()> {
        for ((repo, branch), checks) in self.checks {
            let earlier = tables::github::take_failing_on_base(tx, &repo, &branch).await?;
            let failing = base_failures(&earlier, &checks);
            if !failing.is_empty() {
                tables::github::set_failing_on_base(tx, &repo, &branch, failing).await?;
            }
        }
        for ((repo, branch), names) in self.requirements {
            tables::github::set_required_checks(tx, &repo, &branch, names).await?;
        }
        Ok(())
    }
}
