//! Reading the text of reviews and threads. Like details, that rides on polls where it can. Only a PR whose
//! details show some text is asked for it.

use std::collections::HashMap;

use crewdeck_github::{Failure, Poll, Polled};
use crewdeck_model::discussion::{Discussion, Handling, Subject};
use crewdeck_model::id::PrId;
use crewdeck_model::watch::Observed;
use crewdeck_model::{Time, TimeDelta};

use super::pass::{Pass, Trigger};
use crate::Result;
use crate::steps::causes;
use crate::steps::outbox::{self, Observation};
use crate::store::Tx;
use crate::store::tables::{comments, discussions, prs, repo_rules};

const REQUESTS_OF_THEIR_OWN: usize = 2;
const IN_ONE_REQUEST: usize = 15;
const RETRY_AFTER: TimeDelta = TimeDelta::minutes(2);
const RETRY_ALONE_AFTER: TimeDelta = TimeDelta::minutes(8);
/// One with more threads than this may never fit beside a poll's own PRs.
const THREADS_THAT_RIDE: usize = 15;

row_struct! {
    pub struct Due {
        pr_id: PrId,
        node_id: String,
        threads: usize,
        pub has_changed: bool,
        /// A notice waits for it.
        is_awaited: bool,
        due_at: Time,
    }
}

/// It has no discussion if GitHub failed to give it.
pub struct Answered(Due, Option<Discussion>);

/// Moves the wanted ones into the poll, as far as they add nothing to its price. Returns those.
pub fn take_fitting(due: &mut Vec<Due>, poll: &mut Poll, is_wanted: impl Fn(&Due) -> bool) -> Vec<Due> {
    let fits = |due: &mut Due| {
        let fits = is_wanted(due) && Poll::discussion_connections(due.threads) <= poll.room();
        if fits {
            poll.discussions.push((due.node_id.clone(), due.threads));
        }
        fits
    };
    due.extract_if(.., fits).collect()
}

impl Pass<'_> {
    /// Those that a notice waits for come first, and then those that have changed.
    pub async fn due_discussions(&self, host: &str, most: usize) -> Result<Vec<Due>> {
        let select = sql!(
            "SELECT d.pr_id, p.node_id, d.threads, d.has_changed, \
             (SELECT COUNT(DISTINCT pr_id) FROM notices WHERE pr_id = p.id AND state = 'pending' AND waits_until > ?) AS is_awaited, \
             d.due_at \
             FROM discussions d JOIN prs p ON p.id = d.pr_id \
             WHERE d.due_at <= ? AND p.host = ? AND p.state = 'open' AND p.error IS NULL AND p.node_id IS NOT NULL \
             AND EXISTS (SELECT 1 FROM thread_prs WHERE pr_id = p.id AND detached = 0) \
             AND (d.has_changed = 1 AND d.due_at <= ? OR d.pr_id NOT IN (?)) \
             ORDER BY 5 DESC, d.has_changed DESC, d.due_at LIMIT ?",
            self.began_at,
            self.horizon(),
            host,
            self.poller.now(),
            // An empty list would match nothing.
            self.discussed.iter().map(ToString::to_string).chain([String::new()]).collect::<Vec<_>>(),
            most
        );
        self.poller.read().await?.all(select).await
    }

    pub async fn read_discussions(&mut self) -> Result<()> {
        let has_spare = self.has_requests_to_spare();
        let is_on_the_beat = self.trigger == Trigger::Interval;
        // By then, polls have had several chances to take it along.
        let overdue = self.began_at - self.poller.services.cadence.quiet();
        for host in self.hosts() {
            for _ in 0..if has_spare || is_on_the_beat { REQUESTS_OF_THEIR_OWN } else { 1 } {
                if !self.client(&host).await?.has_room() {
                    break;
                }
                let mut due = self.due_discussions(&host, IN_ONE_REQUEST).await?;
                let is_urgent = |due: &Due| due.has_changed && due.is_awaited;
                let needs_a_request = |due: &Due| {
                    is_urgent(due)
                        || self.trigger == Trigger::Requested
                        || has_spare && due.has_changed
                        || is_on_the_beat
                            && (due.has_changed || due.threads > THREADS_THAT_RIDE || due.due_at < overdue)
                };
                if !due.iter().any(needs_a_request) {
                    break;
                }
                // The urgent ones go whatever they cost, and the others fill the rest of that point.
                let mut asked: Vec<_> = due.extract_if(.., |due| is_urgent(due)).collect();
                let discussions = asked.iter().map(|due| (due.node_id.clone(), due.threads)).collect();
                let mut poll = Poll { discussions, ..Poll::default() };
                asked.extend(take_fitting(&mut due, &mut poll, |_| true));
                let mut outcome = self.client(&host).await?.poll(&poll).await;
                self.take_discussions(asked, &mut outcome);
                self.store_discussions().await?;
                self.poll_just_added().await?;
            }
        }
        Ok(())
    }

    /// They are stored after the facts of the same answer, so that a review and its comments are one notice.
    pub fn take_discussions(&mut self, asked: Vec<Due>, outcome: &mut Result<Polled, Failure>) {
        let answers = match outcome {
            Ok(polled) => std::mem::take(&mut polled.discussions),
            Err(failure) if failure.too_heavy => vec![None; asked.len()],
            // An outage or a pause says nothing about these PRs.
            Err(_) => Vec::new(),
        };
        self.discussed.extend(asked.iter().map(|due| due.pr_id.clone()));
        self.discussions.extend(asked.into_iter().zip(answers).map(|(due, answer)| Answered(due, answer)));
    }

    pub async fn store_discussions(&mut self) -> Result<()> {
        if self.discussions.is_empty() {
            return Ok(());
        }
        let mut tx = self.poller.write().await?;
        // Those that failed together come back one by one, so that a heavy one holds up no other.
        let failed = self.discussions.iter().filter(|answered| answered.1.is_none()).count();
        let mut retry_at =
            self.poller.now() + if failed == 1 { RETRY_ALONE_AFTER } else { TimeDelta::zero() };
        for Answered(due, discussion) in std::mem::take(&mut self.discussions) {
            match discussion {
                Some(discussion) => self.store_discussion(&mut tx, &due, discussion).await?,
                None => {
                    retry_at += RETRY_AFTER;
                    discussions::retry_at(&mut tx, &due.pr_id, retry_at).await?;
                }
            }
        }
        tx.commit().await
    }

    async fn store_discussion(&self, tx: &mut Tx<'_>, due: &Due, mut discussion: Discussion) -> Result<()> {
        let id = &due.pr_id;
        let Some(pr) = prs::load(tx, std::slice::from_ref(id)).await?.pop() else { return Ok(()) };
        let Some(earlier) = pr.last_known().filter(|status| status.is_open()) else { return Ok(()) };
        let repo = &pr.reference.repo;
        let rules = repo_rules::get(tx, repo).await?;
        let seen_at = tx
            .value(sql!("SELECT seen_at FROM pr_pushes WHERE pr_id = ? AND head = ?", id, discussion.head))
            .await?;
        let known = discussions::get(tx, id).await?.0;
        if !due.has_changed && discussion.thread_count > known.thread_count {
            // New threads may have pushed one that waits out of this reading, where it would pass for resolved.
            return discussions::ask_for(
                tx,
                id,
                (due.threads + discussion.thread_count - known.thread_count).min(100),
            )
            .await;
        }
        let is_worked_on_here = sql!(
            "SELECT 1 FROM thread_prs tp JOIN threads t ON t.id = tp.thread_id JOIN hosts h ON h.id = t.host_id \
             WHERE tp.pr_id = ? AND tp.detached = 0 AND t.watched = 1 AND t.worktree_id IS NOT NULL AND h.is_local = 1",
            id
        );
        if tx.exists(is_worked_on_here).await? {
            discussion.take_viewers_replies_for_answers();
        }
        discussion.find_copies(&known, &comments::postings(tx, id).await?);
        discussion.judge(&known, &rules, seen_at);

        let threads = discussion.topics.iter().filter(|topic| matches!(topic.subject, Subject::Code { .. }));
        for opening in threads.filter_map(|topic| topic.remarks.first()) {
            if opening.handling == Handling::UnlistedBot {
                discussions::offer_bot(tx, repo, &opening.author, id).await?;
            }
        }

        let status = earlier.with_discussion(&discussion, tx.now);
        // Resolving a thread changes nothing else of a PR, so one that waits is read again. Many threads cost more.
        let cadence = self.cadence(&repo.host);
        let wait = cadence.quiet() * (1 + due.threads / THREADS_THAT_RIDE) as i32;
        let again_at = (!status.unanswered.comments.is_empty()).then(|| cadence.after(self.began_at, wait));
        discussions::store(tx, id, discussion, due.threads, again_at).await?;
        if status != *earlier {
            prs::set_status(tx, id, &status).await?;
            let checks = prs::checks(tx, id).await?;
            let observed = Observed { status: &status, checks: &checks, rules: &rules, now: tx.now };
            let observation =
                Observation { reference: &pr.reference, observed, earlier: &pr, follows_failure: false };
            outbox::observe(tx, &HashMap::from([(id.clone(), observation)])).await?;
        }
        causes::attach(tx, id).await
    }
}
