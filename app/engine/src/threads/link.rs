//! Which PRs a thread has, and which of them is current. Callers update the board.

use crewdeck_model::id::{PrId, ThreadId, WorktreeId};
use crewdeck_model::limits::TITLE_CHARS;
use crewdeck_model::path::HostPath;
use crewdeck_model::text::one_line;
use crewdeck_model::worktree::first_title;

use crate::store::{Sql, Tx};
use crate::watch::arming;
use crate::{Result, prs};

/// How a thread came by a PR.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Person,
    Branch,
    /// One of its sessions opened it.
    Session,
    /// Only by what its branch tracks, which may turn out to be its base.
    Upstream,
}

impl Source {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Person => "person",
            Self::Branch => "branch",
            Self::Session => "session",
            Self::Upstream => "upstream",
        }
    }
}

/// A person gave this PR's URL. The watch moves to it, and leaves the others.
pub async fn choose(tx: &mut Tx<'_>, thread: &ThreadId, pr: &PrId) -> Result<()> {
    if add(tx, thread, pr, Source::Person).await? {
        arming::expect_news(tx, thread).await?;
    }
    tx.run(sql!(
        "UPDATE thread_prs SET source = ?, detached = 0 WHERE thread_id = ? AND pr_id = ?",
        Source::Person.as_str(),
        thread,
        pr
    ))
    .await?;
    tx.run(sql!(
        "UPDATE thread_prs SET covered = 0, told = NULL WHERE thread_id = ? AND pr_id <> ?",
        thread,
        pr
    ))
    .await?;
    prs::make_due(tx, std::slice::from_ref(pr)).await?;
    make_current(tx, thread, pr).await
}

/// False when the thread has it already, or had it taken off.
pub async fn add(tx: &mut Tx<'_>, thread: &ThreadId, pr: &PrId, source: Source) -> Result<bool> {
    let seq = tx.next_seq();
    let added = tx.run(sql!("INSERT INTO thread_prs (thread_id, pr_id, seq, source) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", thread, pr, seq, source.as_str())).await?;
    if added > 0 {
        note_produced(tx, sql!("thread_id = ? AND pr_id = ?", thread, pr)).await?;
    }
    Ok(added > 0)
}

/// The worktree's `own_work` lists the commits that were made in it.
const HEAD_WAS_MADE_THERE: &str = "w.own_work LIKE '%\"' || p.head || '\"%'";

/// Call it once these PRs have been read, since their heads may have moved. A branch's name proves
/// nothing here, as another repository can have it too. The search by branch checks for that.
pub async fn note_readings(tx: &mut Tx<'_>, prs: &[PrId]) -> Result<()> {
    note_produced(tx, sql!("pr_id IN (?)", prs)).await
}

/// Call it once a scan has found new commits there.
pub async fn note_commits(tx: &mut Tx<'_>, worktree: &WorktreeId) -> Result<()> {
    let links = sql!("thread_id IN (SELECT id FROM threads WHERE worktree_id = ?)", worktree);
    note_produced(tx, links).await
}

/// Records, for those of these links whose PR's head was made in the thread's worktree, that it produced the PR.
async fn note_produced(tx: &mut Tx<'_>, links: Sql) -> Result<()> {
    let update = sql!(
        "UPDATE thread_prs SET produced_in = (SELECT worktree_id FROM threads WHERE id = thread_prs.thread_id) WHERE "
    );
    let is_new = sql!(
        " AND EXISTS (SELECT 1 FROM threads t JOIN worktrees w ON w.id = t.worktree_id JOIN prs p ON p.id = thread_prs.pr_id \
            WHERE t.id = thread_prs.thread_id AND w.id <> COALESCE(thread_prs.produced_in, '') AND ("
    );
    tx.run(update.then(links).then(is_new).then(sql!(HEAD_WAS_MADE_THERE)).then(sql!("))"))).await.map(drop)
}

/// Takes those of these PRs that are finished off the threads that were only stacked on them, and returns
/// those threads.
pub async fn drop_finished_bases(tx: &mut Tx<'_>, prs: &[PrId]) -> Result<Vec<ThreadId>> {
    let links: Vec<(ThreadId, PrId)> = tx.all(sql!(
        "SELECT tp.thread_id, tp.pr_id FROM thread_prs tp JOIN prs p ON p.id = tp.pr_id \
         WHERE p.id IN (?) AND p.state IN ('merged', 'closed') AND tp.source = ? AND tp.produced_in IS NULL AND tp.detached = 0",
        prs, Source::Upstream.as_str()
    )).await?;
    for (thread, pr) in &links {
        detach(tx, thread, pr).await?;
        // A later scan may yet show that its head was made there.
        tx.run(sql!("DELETE FROM thread_prs WHERE thread_id = ? AND pr_id = ?", thread, pr)).await?;
    }
    Ok(links.into_iter().map(|(thread, _)| thread).collect())
}

/// The watch goes on covering the PR before it, whose end may not have been seen yet.
pub async fn make_current(tx: &mut Tx<'_>, thread: &ThreadId, pr: &PrId) -> Result<()> {
    if tx.run(sql!("UPDATE threads SET pr_id = ?, told_summary = NULL, told_at = NULL WHERE id = ? AND COALESCE(pr_id, '') <> ?", pr, thread, pr)).await? == 0 {
        return Ok(());
    }
    cover(tx, thread, pr).await?;
    tx.run(sql!(
        "UPDATE worktrees SET depth_is_current = 0 WHERE id = (SELECT worktree_id FROM threads WHERE id = ?)",
        thread
    ))
    .await?;
    if let Some(status) =
        prs::load(tx, std::slice::from_ref(pr)).await?.first().and_then(|pr| pr.last_known())
    {
        pass_on_title(tx, pr, &status.title).await?;
    }
    prs::make_due(tx, std::slice::from_ref(pr)).await?;
    arming::arm_for_new_pr(tx, thread).await
}

/// Has the thread's watch cover this PR too.
pub async fn cover(tx: &mut Tx<'_>, thread: &ThreadId, pr: &PrId) -> Result<()> {
    tx.run(sql!("UPDATE thread_prs SET covered = 1 WHERE thread_id = ? AND pr_id = ?", thread, pr))
        .await
        .map(drop)
}

pub async fn detach(tx: &mut Tx<'_>, thread: &ThreadId, pr: &PrId) -> Result<()> {
    tx.run(sql!(
        "UPDATE thread_prs SET detached = 1, covered = 0, told = NULL WHERE thread_id = ? AND pr_id = ?",
        thread,
        pr
    ))
    .await?;
    let named_after_it: Option<(Option<String>, HostPath)> = tx.optional(sql!(
        "SELECT w.branch, w.path FROM threads t JOIN worktrees w ON w.id = t.worktree_id WHERE t.id = ? AND t.pr_id = ? AND t.title_source = 'pr'",
        thread, pr
    )).await?;
    if let Some((branch, path)) = named_after_it {
        let title = one_line(&first_title(branch.as_deref(), &path), TITLE_CHARS);
        tx.run(sql!("UPDATE threads SET title = ?, title_source = 'branch' WHERE id = ?", title, thread))
            .await?;
    }
    tx.run(sql!(
        "UPDATE threads SET pr_id = NULL, told_summary = NULL, told_at = NULL WHERE id = ? AND pr_id = ?",
        thread,
        pr
    ))
    .await
    .map(drop)
}

/// A thread that nobody named goes by its PR's title.
pub async fn pass_on_title(tx: &mut Tx<'_>, pr: &PrId, title: &str) -> Result<()> {
    if !title.is_empty() {
        tx.run(sql!("UPDATE threads SET title = ?, title_source = 'pr' WHERE pr_id = ? AND title_source IN ('start', 'branch', 'pr')", title, pr)).await?;
    }
    Ok(())
}
