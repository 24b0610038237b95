//! Reading transcripts into history, a batch at a time. A batch's entries and the cursor after it
//! commit together, so no turn is read twice or missed.

use crewdeck_model::history::Kind;
use crewdeck_model::id::{SessionId, ThreadId};
use crewdeck_model::limits::TITLE_CHARS;
use crewdeck_model::path::HostPath;
use crewdeck_model::pr::PrRef;
use crewdeck_model::text::one_line;
use crewdeck_model::{Time, TimeDelta};

use super::title;
use crate::board::project;
use crate::fleet::Link;
use crate::host::{Location, Reading};
use crate::store::{Json, Tx};
use crate::threads::link::{self, Source};
use crate::transcript::{Batch, Cursor};
use crate::{Engine, Result, history, prs};
use crate::{agents, runs};

/// A session that fell silent this long before its worktree was made worked in an earlier one.
const CLOCKS_DIFFER_BY: TimeDelta = TimeDelta::minutes(1);

row_struct! {
    struct Pending {
        id: SessionId,
        path: HostPath,
        cwd: HostPath,
        modified_at: Time,
        last_at: Time,
        reading: Option<Json<Cursor>>,
    }
}

impl Engine {
    /// The thread that was written to last goes first, and its sessions in their order. False when
    /// there was nothing to read.
    pub(super) async fn import_batch(&self, link: &Link, of: Option<&ThreadId>) -> Result<bool> {
        let next = sql!(
            "SELECT id, path, cwd, modified_at, last_at, reading FROM agent_sessions WHERE pending = 1 AND host_id = ? AND thread_id = COALESCE(?, \
                (SELECT thread_id FROM agent_sessions WHERE pending = 1 AND placed = 1 AND host_id = ? ORDER BY modified_at DESC LIMIT 1)) \
             ORDER BY started_at, modified_at LIMIT 1",
            link.id,
            of.cloned(),
            link.id
        );
        let Some(mut session) = self.read().await?.optional::<Pending>(next).await? else { return Ok(false) };
        let cursor = session.reading.take().map(|json| json.0).unwrap_or_default();
        let stop = match link.host.read((session.path.clone(), Box::new(cursor))).await? {
            Reading::Batch(batch, location) => {
                if let Some(location) =
                    location.filter(|location| batch.at_end && location.cwd != session.cwd)
                {
                    self.follow_move(link, &session.id, location).await?;
                }
                return self.store_batch(link, &session, *batch).await.map(|()| true);
            }
            Reading::Rewritten => {
                self.start_over(link, &session.id).await?;
                return Ok(true);
            }
            Reading::Gone => None,
            Reading::Failed(cause) => Some(cause),
        };
        let mut tx = self.write().await?;
        tx.run(sql!("UPDATE agent_sessions SET pending = 0, error = ? WHERE id = ?", stop, session.id))
            .await?;
        tx.announce();
        tx.commit().await.map(|()| true)
    }

    async fn follow_move(&self, link: &Link, id: &SessionId, to: Location) -> Result<()> {
        let mut tx = self.write().await?;
        tx.run(sql!(
            "UPDATE agent_sessions SET cwd = ?, checkout = ?, placed = 0 WHERE id = ?",
            to.cwd,
            to.checkout,
            id
        ))
        .await?;
        tx.commit().await?;
        self.place_sessions(link, true).await
    }

    /// What was read stays. The file becomes a new session, whose copies of old entries are left out.
    async fn start_over(&self, link: &Link, id: &SessionId) -> Result<()> {
        let mut tx = self.write().await?;
        tx.run(sql!("UPDATE agent_sessions SET file_key = NULL, pending = 0 WHERE id = ?", id)).await?;
        tx.commit().await?;
        self.list_sessions(link, &mut None).await.map(drop)
    }

    async fn store_batch(&self, link: &Link, session: &Pending, batch: Batch) -> Result<()> {
        let Batch { mut entries, facts, cursor, at_end } = batch;
        let mut opened = Vec::new();
        for pr in facts.pr_urls.iter().filter_map(|url| PrRef::from_url(url).ok()) {
            opened.extend(self.0.github.knows(&pr.repo.host).await.then_some(pr));
        }
        let mut tx = self.write_for(link).await?;
        let (thread,): (ThreadId,) =
            tx.one(sql!("SELECT thread_id FROM agent_sessions WHERE id = ?", session.id)).await?;
        for entry in &mut entries {
            entry.at = Some(link.our_time(entry.at.unwrap_or(session.modified_at)).min(tx.now));
        }
        agents::confirm(&mut tx, &link.id, &facts.digests).await?;
        runs::drop_prompts(&mut tx, &link.id, &mut entries).await?;
        let last_at = entries.iter().filter_map(|entry| entry.at).fold(session.last_at, Time::max);
        let (name, title) =
            (facts.name.as_deref().and_then(title::tidy), facts.title.as_deref().and_then(title::tidy));
        tx.run(sql!(
            "UPDATE agent_sessions SET read_to = ?, reading = ?, pending = ?, error = NULL, last_at = ?, wordless = ?, \
                name = COALESCE(?, name), title = COALESCE(?, title) WHERE id = ?",
            cursor.offset,
            Json(cursor.clone()),
            !at_end, last_at, !link.shares_words,
            name,
            title,
            session.id
        ))
        .await?;

        if let Some(at) =
            entries.iter().filter(|entry| entry.kind == Kind::User).filter_map(|entry| entry.at).max()
        {
            history::note_human(&mut tx, &thread, at).await?;
        }
        // A host that keeps its conversations sends only when each turn was written.
        entries.retain(|entry| !(entry.kind.is_turn() && entry.text.is_empty()));
        let entries = history::drop_purged(&mut tx, &link.owner_id, &session.id, entries).await?;
        history::add_entries(&mut tx, &thread, &session.id, entries).await?;
        if name.is_some() || title.is_some() {
            title::retitle(&mut tx, &thread).await?;
        }
        if let Some(branch) = facts.branch {
            tx.run(sql!(
                "UPDATE threads SET session_branch = ? WHERE id = ? AND session_branch IS NOT NULL",
                one_line(&branch, TITLE_CHARS),
                thread
            ))
            .await?;
        }
        attach(&mut tx, &thread, session, &opened).await?;
        project(&mut tx, vec![thread]).await?;
        tx.commit().await
    }
}

/// The last of them becomes the thread's current PR, unless a person chose one that is still open.
async fn attach(tx: &mut Tx<'_>, thread: &ThreadId, session: &Pending, opened: &[PrRef]) -> Result<()> {
    let is_from_before = sql!(
        "SELECT 1 FROM threads t JOIN worktrees w ON w.id = t.worktree_id WHERE t.id = ? AND w.made_ns / 1000000 > ?",
        thread,
        session.modified_at + CLOCKS_DIFFER_BY
    );
    if opened.is_empty() || tx.exists(is_from_before).await? {
        return Ok(());
    }
    let is_chosen = tx.exists(sql!(
        "SELECT 1 FROM threads t JOIN thread_prs tp ON tp.thread_id = t.id AND tp.pr_id = t.pr_id JOIN prs p ON p.id = t.pr_id \
         WHERE t.id = ? AND tp.source = ? AND p.state IN ('open', 'unknown')",
        thread, Source::Person.as_str()
    )).await?;
    for pr in opened {
        let pr = prs::find_or_add(tx, pr, None).await?;
        if link::add(tx, thread, &pr, Source::Session).await? && !is_chosen {
            link::make_current(tx, thread, &pr).await?;
        }
    }
    Ok(())
}
