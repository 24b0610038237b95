//! Reading transcripts into history, a batch at a time. A batch's entries and the cursor after it
//! commit together, so no turn is read twice or missed.

use crewdeck_agents::cli;
use crewdeck_agents::transcript::{Batch, Cursor};
use crewdeck_host::{Location, TranscriptRead};
use crewdeck_model::history::{Agent, Entry, Kind};
use crewdeck_model::id::{SessionId, ThreadId};
use crewdeck_model::path::HostPath;
use crewdeck_model::pr::PrRef;
use crewdeck_model::{Time, TimeDelta};

use super::correct::Correction;
use super::place::Which;
use super::title;
use crate::steps::{binding, runs};
use crate::store::tables::prs;
use crate::store::tables::thread_prs::PrSource;
use crate::store::{Json, Tx, tables};
use crate::worker::HostWorker;
use crate::{Result, boxed, steps};

/// A session that fell silent this long before its worktree was made worked in an earlier one.
const CLOCKS_DIFFER_BY: TimeDelta = TimeDelta::minutes(1);

row_struct! {
    struct Pending {
        id: SessionId,
        agent: Agent,
        path: HostPath,
        cwd: HostPath,
        modified_at: Time,
        last_at: Time,
        reading: Option<Json<Cursor>>,
        read_again: bool,
    }
}

impl HostWorker {
    /// The thread that was written to last goes first, and its sessions in their order. Returns false when
    /// there was nothing to read.
    #[boxed]
    pub(super) async fn import_batch(&self, of: Option<&ThreadId>) -> Result<bool> {
        let next = sql!(
            "SELECT id, agent, path, cwd, modified_at, last_at, reading, read_again \
             FROM agent_sessions \
             WHERE pending = 1 AND host_id = ? \
                 AND thread_id = COALESCE(?, \
                 (SELECT thread_id FROM agent_sessions WHERE pending = 1 AND placed = 1 AND host_id = ? \
                 ORDER BY modified_at DESC LIMIT 1)) \
             ORDER BY started_at, modified_at, path LIMIT 1",
            self.id,
            of.cloned(),
            self.id
        );
        let Some(mut session) = self.read().await?.optional::<Pending>(next).await? else { return Ok(false) };
        let mut cursor = session.reading.take().map(|json| json.0).unwrap_or_default();
        cursor.agent = Some(session.agent);
        let stop = match self.host.read((session.path.clone(), Box::new(cursor.clone()))).await? {
            // Only now is it known that the file still has all that was read of it.
            TranscriptRead::Batch(..) if session.read_again && self.shares_words => {
                let mut tx = self.write().await?;
                tables::agent_sessions::begin_second_reading(
                    &mut tx,
                    &session.id,
                    cursor.for_second_reading(),
                )
                .await?;
                return tx.commit().await.map(|()| true);
            }
            TranscriptRead::Batch(batch, _) if cursor.is_reading_again() => {
                return self.correct_by_batch(&session, *batch).await.map(|()| true);
            }
            TranscriptRead::Batch(batch, location) => {
                if let Some(location) =
                    location.filter(|location| batch.at_end && location.cwd != session.cwd)
                {
                    self.follow_move(&session.id, location).await?;
                }
                return self.store_batch(&session, *batch).await.map(|()| true);
            }
            TranscriptRead::Rewritten => {
                self.start_over(&session).await?;
                return Ok(true);
            }
            TranscriptRead::Gone => None,
            TranscriptRead::Failed(cause) => Some(cause),
        };
        let mut tx = self.write().await?;
        tables::agent_sessions::stop_reading(&mut tx, &session.id, stop).await?;
        tx.commit().await.map(|()| true)
    }

    async fn follow_move(&self, id: &SessionId, to: Location) -> Result<()> {
        let mut tx = self.write().await?;
        tables::agent_sessions::set_location(&mut tx, id, to).await?;
        tx.commit().await?;
        self.place_sessions(true, Which::Only(id.clone())).await
    }

    /// What was read stays. The file becomes a new session, whose copies of old entries are left out.
    async fn start_over(&self, session: &Pending) -> Result<()> {
        let mut tx = self.write().await?;
        tables::agent_sessions::give_up_file(&mut tx, &session.id).await?;
        tx.commit().await?;
        self.list_sessions(&mut None).await?;
        // After an undo of the first prompt, there is nothing to read.
        let mut tx = self.write().await?;
        self.withdraw_undone(&mut tx, session).await?;
        tx.commit().await
    }

    async fn store_batch(&self, session: &Pending, batch: Batch) -> Result<()> {
        let Batch { mut entries, facts, cursor, at_end } = batch;
        let mut opened = Vec::new();
        for pr in facts.pr_urls.iter().filter_map(|url| PrRef::from_url(url).ok()) {
            if self.services.github.knows(&pr.repo.host).await {
                opened.push(pr);
            }
        }
        let mut tx = self.write().await?;
        let (thread,): (ThreadId,) =
            tx.one(sql!("SELECT thread_id FROM agent_sessions WHERE id = ?", session.id)).await?;
        self.set_our_times(&mut entries, session, tx.now);
        steps::digests::confirm(&mut tx, &self.id, &facts.digests).await?;
        runs::drop_prompts(&mut tx, &self.id, &session.id, &mut entries).await?;
        let last_at = entries.iter().filter_map(|entry| entry.at).fold(session.last_at, Time::max);
        let name = facts.name.as_deref().and_then(title::tidy);
        let title = facts.title.as_deref().and_then(title::tidy);
        tables::agent_sessions::store_progress(
            &mut tx,
            &session.id,
            cursor,
            at_end,
            last_at,
            !self.shares_words,
        )
        .await?;

        if let Some(at) =
            entries.iter().filter(|entry| entry.is_a_persons()).filter_map(|entry| entry.at).max()
        {
            tables::threads::note_human_turn(&mut tx, &thread, at).await?;
        }
        if !entries.is_empty() {
            tables::threads::note_activity(&mut tx, &thread, session.agent, last_at).await?;
        }
        entries.retain(|entry| !is_withheld(entry));
        let entries = steps::purged::drop_purged(&mut tx, &self.owner_id, &session.id, entries).await?;
        let changes_answer = entries.iter().any(|entry| matches!(entry.kind, Kind::Assistant | Kind::Rewind));
        steps::history::add_entries(&mut tx, &thread, &session.id, entries).await?;
        if changes_answer {
            tables::threads::note_last_answer(&mut tx, &thread).await?;
        }
        if at_end {
            self.withdraw_undone(&mut tx, session).await?;
        }
        if name.is_some() || title.is_some() {
            tables::agent_sessions::set_names(&mut tx, &session.id, name, title).await?;
            title::retitle(&mut tx, &thread).await?;
        }
        if let Some(branch) = facts.branch {
            tables::threads::set_session_branch(&mut tx, &thread, &branch).await?;
        }
        if opened.is_empty() {
            return tx.commit_about(&thread).await;
        }
        attach(&mut tx, &thread, session, &opened).await?;
        tx.commit().await
    }

    /// An undo that removes turns has its transcript read as a new session. Once that is read, the rows that it did not
    /// take over are those that were undone. Without its words, it takes over none.
    async fn withdraw_undone(&self, tx: &mut Tx<'_>, session: &Pending) -> Result<()> {
        if !self.shares_words || !cli(session.agent).capabilities().undo_removes_turns {
            return Ok(());
        }
        let replaced: Vec<SessionId> = tx
            .column(sql!(
                "SELECT old.id FROM agent_sessions s \
                 JOIN agent_sessions old ON old.host_id = s.host_id AND old.own_id = s.own_id AND old.file_key IS NULL \
                 WHERE s.id = ? AND NOT EXISTS (SELECT 1 FROM agent_sessions unread \
                     WHERE unread.host_id = s.host_id AND unread.own_id = s.own_id AND unread.pending = 1)",
                session.id
            ))
            .await?;
        for old in replaced {
            steps::rewinds::withdraw_replaced(tx, &old).await?;
        }
        Ok(())
    }

    /// Stores a batch that was read before. Its notices, PRs and names were dealt with then.
    async fn correct_by_batch(&self, session: &Pending, batch: Batch) -> Result<()> {
        let Batch { mut entries, cursor, at_end, .. } = batch;
        let mut tx = self.write().await?;
        let (thread, may_be_purged): (ThreadId, bool) = tx
            .one(sql!("SELECT thread_id, purged_unhashed FROM agent_sessions WHERE id = ?", session.id))
            .await?;
        let correction = Correction {
            session: &session.id,
            thread: &thread,
            owner: &self.owner_id,
            may_be_purged,
            written_at: entries.iter().filter_map(|entry| Some((entry.place, entry.at?))).collect(),
        };
        if entries.iter().any(is_withheld) {
            // The host no longer shows these words, so the rows stay as they are.
            entries.clear();
            tables::history::set_current(&mut tx, &session.id, true).await?;
        }
        self.set_our_times(&mut entries, session, tx.now);
        let first = entries.first().filter(|first| first.place == 1).cloned();
        runs::drop_prompts(&mut tx, &self.id, &session.id, &mut entries).await?;
        correction.apply(&mut tx, &entries).await?;
        if let Some(first) = first {
            correction.retitle(&mut tx, &first).await?;
        }
        if !cursor.is_reading_again() {
            correction.finish(&mut tx).await?;
            tables::threads::note_last_answer(&mut tx, &thread).await?;
        }
        tables::agent_sessions::store_progress(
            &mut tx,
            &session.id,
            cursor,
            at_end,
            session.last_at,
            !self.shares_words,
        )
        .await?;
        tx.commit().await
    }

    fn set_our_times(&self, entries: &mut [Entry], session: &Pending, now: Time) {
        // Only the entries before a transcript's first time have none.
        let earliest = entries.iter().find_map(|entry| entry.at).unwrap_or(session.modified_at);
        for entry in entries {
            entry.at = Some(self.our_time(entry.at.unwrap_or(earliest)).min(now));
        }
    }
}

/// A host that keeps its conversations sends only when each turn was written.
fn is_withheld(entry: &Entry) -> bool {
    entry.kind.is_turn() && entry.text.is_empty()
}

/// The last of them becomes the thread's current PR, unless a person chose one that is still open.
async fn attach(tx: &mut Tx<'_>, thread: &ThreadId, session: &Pending, opened: &[PrRef]) -> Result<()> {
    let is_from_before = sql!(
        "SELECT 1 FROM threads t JOIN worktrees w ON w.id = t.worktree_id \
         WHERE t.id = ? AND w.made_ns / 1000000 > ?",
        thread,
        session.modified_at + CLOCKS_DIFFER_BY
    );
    if tx.exists(is_from_before).await? {
        return Ok(());
    }
    let is_chosen = tx
        .exists(sql!(
            "SELECT 1 FROM threads t JOIN thread_prs tp ON tp.thread_id = t.id AND tp.pr_id = t.pr_id \
             JOIN prs p ON p.id = t.pr_id WHERE t.id = ? AND tp.source = ? AND p.state IN ('open', 'unknown')",
            thread,
            PrSource::Person.as_str()
        ))
        .await?;
    for pr in opened {
        let pr = prs::find_or_add(tx, pr, None).await?;
        if binding::add(tx, thread, &pr, PrSource::Session).await? && !is_chosen {
            binding::make_current(tx, thread, &pr).await?;
        }
    }
    Ok(())
}
