//! Reading what sessions spent, ran and edited, a batch at a time.

use crewdeck_agents::transcript::Gist;
use crewdeck_agents::work::{Response, WorkCursor};
use crewdeck_host::{WorkOrder, WorkRead};
use crewdeck_model::Time;
use crewdeck_model::cost::{Nanos, Spend};
use crewdeck_model::history::{Agent, Entry};
use crewdeck_model::id::{SessionId, ThreadId};
use crewdeck_model::limits::{CAUSE_CHARS, MESSAGE_ID_CHARS};
use crewdeck_model::path::HostPath;
use crewdeck_model::repo::RepoRef;
use crewdeck_model::text::{abridged, one_line};

use crate::steps::{budget, counting, purged};
use crate::store::tables::agent_sessions::work;
use crate::store::tables::responses::StoredResponse;
use crate::store::tables::spending::Spent;
use crate::store::{Db, Json, Tx, tables};
use crate::worker::HostWorker;
use crate::{Result, boxed};

/// No real count comes near these. They keep a damaged one from overflowing a sum.
const MOST_TOKENS: u64 = 100_000_000_000;
const MOST_NANOS: Nanos = 100_000_000_000_000;

row_struct! {
    struct Pending {
        id: SessionId,
        agent: Agent,
        path: HostPath,
        modified_at: Time,
        work_reading: Option<Json<WorkCursor>>,
        root: SessionId,
        roots_thread: ThreadId,
        thread: ThreadId,
        has_moved: bool,
    }
}

/// The threads that a session has been in. What it did in an earlier one stays there, however late it is read.
struct Stays {
    present: ThreadId,
    /// Each has the times of the session's first and last entry in it.
    earlier: Vec<(ThreadId, Time, Time)>,
}

impl Stays {
    async fn of(db: &mut Db<'_>, session: &Pending) -> Result<Self> {
        let select = sql!(
            "SELECT thread_id, MIN(created_at), MAX(created_at) FROM history WHERE session_id = ? AND thread_id <> ? \
             GROUP BY thread_id ORDER BY 2 DESC",
            session.root,
            session.thread
        );
        let earlier = if session.has_moved && session.thread == session.roots_thread {
            db.all(select).await?
        } else {
            Vec::new()
        };
        Ok(Self { present: session.thread.clone(), earlier })
    }

    fn thread_at(&self, at: Time) -> &ThreadId {
        let stay = self.earlier.iter().find(|(_, first, last)| (*first..=*last).contains(&at));
        stay.map_or(&self.present, |(thread, ..)| thread)
    }
}

impl HostWorker {
    /// The oldest goes first, so that an original is read before its copies. Returns false when there was nothing to read.
    #[boxed]
    pub(super) async fn work_batch(&self, of: Option<&ThreadId>) -> Result<bool> {
        let next = sql!(
            "SELECT s.id, s.agent, s.path, s.modified_at, s.work_reading, r.id AS root, r.thread_id AS roots_thread, \
             COALESCE(s.work_thread_id, r.thread_id) AS thread, r.has_moved \
             FROM agent_sessions s JOIN agent_sessions r ON r.id = COALESCE(s.root_id, s.id) \
             WHERE s.work_pending = 1 AND s.host_id = ? AND r.thread_id IS NOT NULL",
            self.id
        )
        .then_unless_null(sql!(" AND r.thread_id = ?", of.cloned()))
        .then(sql!(" ORDER BY s.modified_at LIMIT 1"));
        let mut db = self.read().await?;
        let Some(mut session) = db.optional::<Pending>(next).await? else { return Ok(false) };
        let test_commands = test_commands(&mut db, &session.roots_thread).await?;
        drop(db);
        let cursor = session.work_reading.take().map(|json| json.0).unwrap_or_default();
        let order = WorkOrder {
            path: session.path.clone(),
            agent: session.agent,
            cursor: cursor.clone(),
            test_commands: test_commands.clone(),
        };
        let read = self.host.read_work(Box::new(order)).await?;

        let mut tx = self.write().await?;
        let mut is_one_threads = false;
        match read {
            // The rules have changed meanwhile, so it is read again.
            _ if test_commands != self::test_commands(&mut tx, &session.roots_thread).await? => {}
            Some(read) => is_one_threads = self.store_work(&mut tx, &session, *read).await?,
            // It is tried again when its file changes.
            None => work::store_progress(&mut tx, &session.id, cursor, true).await?,
        }
        let commit = if is_one_threads { tx.commit_about(&session.thread) } else { tx.commit() };
        commit.await.map(|()| true)
    }

    /// Returns whether it has changed nothing but the figures of the session's thread.
    async fn store_work(
        &self,
        tx: &mut Tx<'_>,
        session: &Pending,
        WorkRead { mut batch, gist }: WorkRead,
    ) -> Result<bool> {
        let (purged_at,): (Option<Time>,) =
            tx.one(sql!("SELECT purged_at FROM threads WHERE id = ?", session.thread)).await?;
        if let Some(purged_at) = purged_at {
            batch.cursor.forget_calls_until(purged_at + self.clock_ahead());
        }
        work::store_progress(tx, &session.id, batch.cursor, batch.at_end).await?;
        let stays = Stays::of(tx, session).await?;
        for (_, step) in &mut batch.steps {
            step.set_time(self.time_of(step.at(), session, tx.now));
        }
        for (key, step) in purged::drop_purged_steps(tx, &self.owner_id, purged_at, batch.steps).await? {
            tables::work_steps::store(
                tx,
                stays.thread_at(step.at()),
                &one_line(&key, MESSAGE_ID_CHARS),
                &step,
            )
            .await?;
        }
        if let Some(Gist { task, answer }) = gist {
            let (task, answer) =
                (self.words(tx, task, purged_at).await?, self.words(tx, answer, purged_at).await?);
            work::set_gist(tx, &session.id, task, answer).await?;
        }

        let responses = self.stamped(tx, session, &stays, batch.responses).await?;
        let is_of_a_run = responses.iter().any(|response| response.spent.by_run);
        let mut changed = counting::store_responses(tx, &self.owner_id, responses).await?;
        let mut has_total = false;
        if let Some(mut recorded) = batch.recorded.filter(|_| session.id == session.root) {
            recorded.totals.iter_mut().for_each(|total| self.make_ours(total, session, tx.now));
            changed.extend(counting::store_recorded(tx, &session.id, recorded).await?);
            has_total = true;
        }
        let watch = if is_of_a_run || has_total {
            budget::Watch::begin(tx, &session.roots_thread).await?
        } else {
            None
        };
        for root in &changed {
            counting::sum_up(tx, root).await?;
        }
        if let Some(watch) = watch {
            watch.tell_if_spent(tx).await?;
        }
        Ok(!has_total
            && stays.earlier.is_empty()
            && session.thread == session.roots_thread
            && changed.iter().all(|root| *root == session.root))
    }

    async fn words(
        &self,
        tx: &mut Tx<'_>,
        entry: Option<Entry>,
        purged_at: Option<Time>,
    ) -> Result<Option<String>> {
        let Some(entry) = entry else { return Ok(None) };
        let is_purged = purged_at.is_some() && entry.at.map(|at| self.our_time(at)) <= purged_at;
        purged::drop_purged_gist(
            tx,
            &self.owner_id,
            is_purged,
            abridged(&entry.text, CAUSE_CHARS).into_owned(),
        )
        .await
    }

    /// Gives each response its thread, and notes whether it came during a run.
    async fn stamped(
        &self,
        tx: &mut Tx<'_>,
        session: &Pending,
        stays: &Stays,
        responses: Vec<Response>,
    ) -> Result<Vec<StoredResponse>> {
        let runs: Vec<(Time, Option<Time>)> = tx
            .all(sql!(
                "SELECT began_at, ended_at FROM runs WHERE began_at IS NOT NULL \
                 AND (thread_id = ? OR own_id = (SELECT own_id FROM agent_sessions WHERE id = ?))",
                session.roots_thread,
                session.root
            ))
            .await?;
        let stamp = |Response { key, mut spend, written_after }| {
            self.make_ours(&mut spend, session, tx.now);
            let by_run = runs
                .iter()
                .any(|(began, ended)| (*began..=ended.unwrap_or(Time::MAX_UTC)).contains(&spend.at));
            StoredResponse {
                key: one_line(&key, MESSAGE_ID_CHARS),
                session_id: session.root.clone(),
                written_after: in_milliseconds(written_after),
                spent: Spent { thread_id: stays.thread_at(spend.at).clone(), by_run, spend },
            }
        };
        Ok(responses.into_iter().map(stamp).collect())
    }

    /// Puts it on the server's clock, and within the store's limits.
    fn make_ours(&self, spend: &mut Spend, session: &Pending, now: Time) {
        spend.at = self.time_of(spend.at, session, now);
        spend.model = one_line(&spend.model, MESSAGE_ID_CHARS);
        spend.tokens = spend.tokens.zip(spend.tokens, |count, _| count.min(MOST_TOKENS));
        spend.recorded = spend.recorded.map(|nanos| nanos.min(MOST_NANOS));
    }

    /// What has no time counts as of its file's.
    fn time_of(&self, theirs: Time, session: &Pending, now: Time) -> Time {
        let theirs = if theirs > Time::UNIX_EPOCH { theirs } else { session.modified_at };
        in_milliseconds(self.our_time(theirs).min(now))
    }
}

/// The store keeps no more, and a time is compared with its stored self.
fn in_milliseconds(time: Time) -> Time {
    Time::from_timestamp_millis(time.timestamp_millis()).unwrap_or(time)
}

async fn test_commands(db: &mut Db<'_>, thread: &ThreadId) -> Result<Vec<String>> {
    let remotes: Option<Json<Vec<RepoRef>>> = db
        .value(sql!(
            "SELECT r.remotes FROM threads t JOIN worktrees w ON w.id = t.worktree_id JOIN repos r ON r.id = w.repo_id \
             WHERE t.id = ?",
            thread
        ))
        .await?;
    let mut commands = Vec::new();
    for remote in remotes.map(|json| json.0).unwrap_or_default() {
        commands.extend(tables::repo_rules::get(db, &remote).await?.test_commands);
    }
    Ok(commands)
}
