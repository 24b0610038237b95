//! Reading PRs in batches. Of many PRs only the fingerprints are asked for, and one whose fingerprint has changed is
//! read in full by the next request.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use crewdeck_github::{Batches, Poll};
use crewdeck_model::pr::{Fingerprint, ReadError, Reading};

use super::bases::BaseFacts;
use super::pass::Pass;
use super::targets::Target;
use crate::Result;
use crate::store::tables::pr_readings;

/// The reading of a target that still has its fingerprint is the stored one.
pub type Results = Vec<(Target, Result<Reading, ReadError>)>;

impl Pass<'_> {
    /// Returns those that are to be polled at the end of the pass.
    pub async fn poll_scheduled(&mut self) -> Result<Vec<Target>> {
        let mut targets = self.scheduled_targets().await?;
        self.progress.total = targets.len() as u64;
        self.note_progress(0).await?;
        let troubled = targets.extract_if(.., |target| target.is_troubled()).collect();
        self.poll(targets).await?;
        Ok(troubled)
    }

    /// A long pass calls this between its requests, so that nobody waits for its end to see a new PR.
    pub async fn poll_just_added(&mut self) -> Result<()> {
        if self.is_reading_just_added {
            return Ok(());
        }
        let targets = self.just_added_targets().await?;
        self.is_reading_just_added = true;
        let outcome = Box::pin(self.poll(targets)).await;
        self.is_reading_just_added = false;
        outcome
    }

    pub async fn poll(&mut self, mut targets: Vec<Target>) -> Result<()> {
        targets.retain(|target| self.tried.insert(target.pr.id.clone()));
        // The active ones go first, so that the polls behind them can fetch what they have changed. Among
        // equals the order is that of the last pass, so that none waits much longer than an interval.
        let cadence = &self.poller.services.cadence;
        targets.sort_by_cached_key(|target| {
            let (read_at, reference) = (target.pr.read_at(), &target.pr.reference);
            let urgency = (read_at.is_none(), target.is_active(cadence), target.has_priority);
            (Reverse(urgency), read_at, reference.repo.key(), reference.number)
        });
        let mut by_host: BTreeMap<String, Vec<Target>> = BTreeMap::new();
        for target in targets {
            by_host.entry(target.pr.reference.repo.host.clone()).or_default().push(target);
        }
        for (host, mut with_id) in by_host {
            let without_id: Vec<_> = with_id.extract_if(.., |target| target.node_id.is_none()).collect();
            let (failed, new) = without_id.into_iter().partition(|target| target.error.is_some());
            self.poll_by_number(&host, new).await?;
            let mut lost = self.poll_by_id(&host, with_id).await?;
            lost.extend::<Vec<_>>(failed);
            self.poll_by_number(&host, lost).await?;
        }
        Ok(())
    }

    /// Returns those whose id GitHub no longer knows: a transfer may have changed it.
    async fn poll_by_id(&mut self, host: &str, mut targets: Vec<Target>) -> Result<Vec<Target>> {
        if targets.is_empty() {
            return Ok(Vec::new());
        }
        let state = &self.client(host).await?.state;
        // One request costs a point either way.
        let needs_no_fingerprints = targets.len() <= state.batch.prs() || !state.has_fingerprints();
        for target in targets.iter_mut().filter(|target| needs_no_fingerprints || target.is_troubled()) {
            target.fingerprint = None;
        }
        let mut batches = Batches::of_depths(targets, Target::depth);
        let mut lost = Vec::new();
        while let Some(batch) = batches.next(self.client(host).await?) {
            let mut poll = poll_for(&batch);
            let asked = self.add_likely_bases(&mut poll, &batch);
            let (outcome, bases) = match self.poll_with_details(host, poll).await? {
                Ok(polled) => (
                    Ok(self.readings_of(&batch, polled.readings, &polled.fingerprints).await?),
                    self.take_bases(asked, polled.bases, polled.requirements),
                ),
                Err(failure) => (Err(failure), BaseFacts::default()),
            };
            let answered = outcome.is_ok();
            let mut results = Results::new();
            for (target, result) in batches.settle(self.client(host).await?, batch, outcome) {
                match result {
                    Ok(Some(reading)) => results.push((target, Ok(reading))),
                    Ok(None) => batches.put_first(Target::in_full(target)),
                    Err(_) if answered => lost.push(target),
                    Err(error) => results.push((target, Err(error))),
                }
            }
            self.complete(host, results, bases).await?;
        }
        Ok(lost)
    }

    /// Returns one result for each target, in order. It is `None` for one whose fingerprint has changed.
    async fn readings_of(
        &self,
        batch: &[Target],
        in_full: Vec<Result<Reading, ReadError>>,
        fingerprints: &HashMap<String, Fingerprint>,
    ) -> Result<Vec<Result<Option<Reading>, ReadError>>> {
        let is_unchanged = |target: &&Target| {
            let now = target.node_id.as_ref().and_then(|id| fingerprints.get(id));
            now.is_some() && now == target.fingerprint.as_ref()
        };
        let unchanged: Vec<_> =
            batch.iter().filter(is_unchanged).map(|target| target.pr.id.clone()).collect();
        let mut stored = HashMap::new();
        if !unchanged.is_empty() {
            stored = pr_readings::load(&mut self.poller.read().await?, &unchanged).await?;
        }
        let mut in_full = in_full.into_iter();
        let reading_of = |target: &Target| match target.fingerprint {
            Some(_) => Ok(stored.remove(&target.pr.id)),
            None => in_full.next().transpose(),
        };
        Ok(batch.iter().map(reading_of).collect())
    }

    async fn poll_by_number(&mut self, host: &str, targets: Vec<Target>) -> Result<()> {
        if targets.is_empty() {
            return Ok(());
        }
        let mut batches = Batches::new(targets.into_iter().map(Target::in_full));
        while let Some(batch) = batches.next(self.client(host).await?) {
            let references: Vec<_> = batch.iter().map(|target| target.pr.reference.clone()).collect();
            let client = self.client(host).await?;
            let outcome = client.by_number(&references).await;
            let results = batches.settle(client, batch, outcome);
            self.complete(host, results, BaseFacts::default()).await?;
        }
        Ok(())
    }

    async fn complete(&mut self, host: &str, results: Results, mut bases: BaseFacts) -> Result<()> {
        let readings: Vec<_> = results.iter().filter_map(|(_, result)| result.as_ref().ok()).collect();
        self.read_needed_bases(host, &readings, &mut bases).await?;
        let count = results.len();
        self.record(host, results, bases).await?;
        self.store_discussions().await?;
        if !self.is_reading_just_added {
            self.note_progress(count).await?;
        }
        self.poll_just_added().await
    }
}

fn poll_for(batch: &[Target]) -> Poll {
    let mut poll = Poll::default();
    for target in batch {
        let list = match &target.fingerprint {
            None => &mut poll.facts,
            Some(fingerprint) if fingerprint.has_rows => &mut poll.fingerprints_with_rows,
            Some(_) => &mut poll.fingerprints,
        };
        list.extend(target.node_id.clone());
    }
    poll
}
