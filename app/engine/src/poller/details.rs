//! Reading the details of the PRs that have changed. A poll has room for a few at no extra price, so
//! they ride on polls. They get requests of their own in a small pass, or when someone waits for them.

use crewdeck_code::test_changes::bears_on_tests;
use crewdeck_github::{Failure, Poll, Polled};
use crewdeck_model::TimeDelta;
use crewdeck_model::id::PrId;
use crewdeck_model::pr::Details;
use crewdeck_model::pr::cadence::DetailsRank;

use super::discussions::take_fitting;
use super::pass::{Pass, Trigger};
use crate::Result;
use crate::store::tables;

const REQUESTS_OF_THEIR_OWN: usize = 2;
const RETRY_AFTER: TimeDelta = TimeDelta::minutes(15);

row_struct! {
    pub struct Outdated {
        id: PrId,
        node_id: String,
        change_mark: String,
        has_failed: bool,
        /// A failed check with no log needs its summary.
        is_awaited: bool,
        details_rank: i64,
    }
}

impl Pass<'_> {
    /// A large diff can make GitHub give up, and the facts must not suffer for that.
    pub async fn poll_with_details(&mut self, host: &str, poll: Poll) -> Result<Result<Polled, Failure>> {
        let batch = self.client(host).await?.state.batch.prs();
        let mut due =
            if self.may_piggyback { self.due_discussions(host, batch / 2).await? } else { Vec::new() };
        let mut whole = poll.clone();
        let mut discussions = take_fitting(&mut due, &mut whole, |due| due.has_changed);
        let places = (whole.room() / Poll::DETAILS_CONNECTIONS).min(batch / 2);
        let mut piggybacked =
            if self.may_piggyback { self.outdated(host, places).await? } else { Vec::new() };
        // Those that failed before ride alone, and one a pass.
        match piggybacked.iter().position(|pr| pr.has_failed) {
            Some(0) => {
                piggybacked.truncate(1);
                self.may_piggyback = false;
            }
            Some(first) => piggybacked.truncate(first),
            None => {}
        }
        whole.details = piggybacked.iter().map(|pr| pr.node_id.clone()).collect();
        discussions.extend(take_fitting(&mut due, &mut whole, |_| true));
        let mut outcome = self.ask_details(host, whole, &piggybacked).await?;
        let has_riders = !piggybacked.is_empty() || !discussions.is_empty();
        self.take_discussions(discussions, &mut outcome);
        if has_riders && outcome.as_ref().is_err_and(|failure| failure.too_heavy) {
            self.may_piggyback = false;
            outcome = self.client(host).await?.poll(&poll).await;
        }
        Ok(outcome)
    }

    pub async fn read_details(&mut self) -> Result<()> {
        let mut requests = if self.has_requests_to_spare() { REQUESTS_OF_THEIR_OWN } else { 0 };
        for host in self.hosts() {
            let is_urgent = |pr: &Outdated| {
                let may_have_comments = pr.details_rank == DetailsRank::SameHead as i64;
                !pr.has_failed && (pr.is_awaited || may_have_comments && self.trigger == Trigger::Interval)
            };
            if requests == 0 && self.outdated(&host, 1).await?.iter().any(is_urgent) {
                requests = 1;
            }
            while requests > 0 && self.client(&host).await?.has_room() {
                let batch = self.client(&host).await?.state.batch.prs();
                let mut outdated = self.outdated(&host, batch).await?;
                let Some(first) = outdated.first() else { break };
                // Those that failed together go one by one, so that one of them cannot hold up the rest.
                if first.has_failed {
                    outdated.truncate(1);
                } else {
                    outdated.retain(|pr| !pr.has_failed);
                }
                requests -= 1;
                // What went wrong is noted with each PR, and its facts are as good as they were.
                let _ = self.ask_details(&host, Poll::default(), &outdated).await?;
                self.poll_just_added().await?;
            }
        }
        Ok(())
    }

    /// Those that never failed come first, and of them those that a notice awaits. The rest go by their
    /// rank, and then by how long they have waited.
    async fn outdated(&self, host: &str, most: usize) -> Result<Vec<Outdated>> {
        self.poller
            .read()
            .await?
            .all(sql!(
                "SELECT id, node_id, change_mark, \
                     CAST(CASE WHEN details_retry_at IS NULL THEN 0 ELSE 1 END AS BIGINT) AS has_failed, \
                 (SELECT COUNT(DISTINCT pr_id) FROM findings WHERE pr_id = prs.id AND needs_details = 1 AND finding IS NULL) AS is_awaited, \
                 details_rank \
                 FROM prs \
                 WHERE state = 'open' AND host = ? AND error IS NULL AND node_id IS NOT NULL \
                     AND change_mark <> COALESCE(details_mark, '') AND COALESCE(details_retry_at, 0) <= ? \
                 ORDER BY 4, 5 DESC, details_rank, COALESCE(details_at, 0), number LIMIT ?",
                host,
                self.poller.now(),
                most
            ))
            .await
    }

    async fn ask_details(
        &mut self,
        host: &str,
        mut poll: Poll,
        prs: &[Outdated],
    ) -> Result<Result<Polled, Failure>> {
        poll.details = prs.iter().map(|pr| pr.node_id.clone()).collect();
        let mut outcome = self.client(host).await?.poll(&poll).await;
        match &mut outcome {
            Ok(polled) => self.store_details(prs, std::mem::take(&mut polled.details)).await?,
            Err(failure) if failure.too_heavy => self.store_details(prs, vec![None; prs.len()]).await?,
            // An outage or a pause says nothing about these PRs.
            Err(_) => {}
        }
        Ok(outcome)
    }

    async fn store_details(&self, prs: &[Outdated], details: Vec<Option<Details>>) -> Result<()> {
        if prs.is_empty() {
            return Ok(());
        }
        let mut tx = self.poller.write().await?;
        for (pr, details) in prs.iter().zip(details) {
            let Some(details) = details else {
                // One of many gets a second try soon, by itself.
                let wait = if pr.has_failed { RETRY_AFTER } else { self.poller.services.cadence.interval };
                tables::prs::retry_details_at(&mut tx, &pr.id, self.poller.now() + wait).await?;
                continue;
            };
            tables::prs::note_details_read(&mut tx, &pr.id, &pr.change_mark, details.size).await?;
            match details.threads_to_read {
                Some(threads) => tables::discussions::ask_for(&mut tx, &pr.id, threads).await?,
                None => tables::discussions::outdate_where(&mut tx, sql!("pr_id = ?", pr.id)).await?,
            }
            let has_tests =
                !details.has_every_file() || details.files.iter().any(|(path, _)| bears_on_tests(path));
            tables::test_changes::ask_for(&mut tx, &pr.id, &details, has_tests).await?;
            tables::review::set_details(&mut tx, &pr.id, details).await?;
        }
        tx.commit().await
    }
}
