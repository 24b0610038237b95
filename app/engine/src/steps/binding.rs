//! Which PRs a thread has, and which of them is current.

use crewdeck_host::OwnWork;
use crewdeck_model::comment::Exchange;
use crewdeck_model::id::{PrId, ThreadId, WorktreeId};
use crewdeck_model::limits::TITLE_CHARS;
use crewdeck_model::path::HostPath;
use crewdeck_model::pr::PrRef;
use crewdeck_model::repo::RepoRef;
use crewdeck_model::text::one_line;
use crewdeck_model::thread::TitleSource;
use crewdeck_model::worktree::first_title;

use crate::steps::arming;
use crate::store::tables::prs;
use crate::store::tables::thread_prs::PrSource;
use crate::store::{Json, Sql, Tx, tables};
use crate::{Result, boxed};

/// A person gave this PR's URL. The watch moves to it, and leaves the others.
#[boxed]
pub async fn choose(tx: &mut Tx<'_>, thread: &ThreadId, pr: &PrId) -> Result<()> {
    if add(tx, thread, pr, PrSource::Person).await? {
        tables::threads::expect_news(tx, thread).await?;
    }
    tables::thread_prs::mark_chosen(tx, thread, pr).await?;
    tables::thread_prs::uncover_others(tx, thread, pr).await?;
    prs::make_due(tx, std::slice::from_ref(pr)).await?;
    make_current(tx, thread, pr).await
}

/// Returns false when the thread has it already, or had it taken off.
pub async fn add(tx: &mut Tx<'_>, thread: &ThreadId, pr: &PrId, source: PrSource) -> Result<bool> {
    let is_new = tables::thread_prs::insert(tx, thread, pr, source).await?;
    if is_new {
        note_produced(tx, sql!("thread_id = ? AND pr_id = ?", thread, pr)).await?;
    }
    Ok(is_new)
}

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

/// Records, for those of these rows of `thread_prs` whose PR's head was made in the thread's worktree, that it produced the PR.
#[boxed]
async fn note_produced(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    let unproven = sql!(
        ") tp JOIN threads t ON t.id = tp.thread_id JOIN worktrees w ON w.id = t.worktree_id \
         JOIN prs p ON p.id = tp.pr_id \
         WHERE w.id <> COALESCE(tp.produced_in, '') AND w.own_work IS NOT NULL AND p.head IS NOT NULL"
    );
    let select = sql!("SELECT t.id, p.id, p.head, w.id, w.own_work FROM (SELECT * FROM thread_prs WHERE ");
    let rows: Vec<(ThreadId, PrId, String, WorktreeId, Json<OwnWork>)> =
        tx.all(select.then(which).then(unproven)).await?;
    for (thread, pr, head, worktree, Json(own_work)) in rows {
        if own_work.has_made(&head) {
            tables::thread_prs::set_produced_in(tx, &thread, &[pr], &worktree).await?;
        }
    }
    Ok(())
}

/// Takes those of these PRs that are finished off the threads that were only stacked on them.
pub async fn drop_finished_bases(tx: &mut Tx<'_>, prs: &[PrId]) -> Result<()> {
    let links: Vec<(ThreadId, PrId)> = tx
        .all(sql!(
            "SELECT tp.thread_id, tp.pr_id FROM thread_prs tp JOIN prs p ON p.id = tp.pr_id \
             WHERE p.id IN (?) AND p.state IN ('merged', 'closed') AND tp.source = ? \
                 AND tp.produced_in IS NULL AND tp.detached = 0",
            prs,
            PrSource::Upstream.as_str()
        ))
        .await?;
    for (thread, pr) in &links {
        detach(tx, thread, pr).await?;
        // A later scan may yet show that its head was made there.
        tables::thread_prs::delete(tx, thread, pr).await?;
    }
    Ok(())
}

/// The watch goes on covering the PR before it, whose end may not have been seen yet.
#[boxed]
pub async fn make_current(tx: &mut Tx<'_>, thread: &ThreadId, pr: &PrId) -> Result<()> {
    if !tables::threads::set_pr(tx, thread, pr).await? {
        return Ok(());
    }
    tables::thread_prs::cover(tx, thread, pr).await?;
    tables::worktrees::outdate_inspection_where(
        tx,
        sql!("id = (SELECT worktree_id FROM threads WHERE id = ?)", thread),
    )
    .await?;
    if let Some(status) =
        prs::load(tx, std::slice::from_ref(pr)).await?.first().and_then(|pr| pr.last_known())
    {
        pass_on_title(tx, pr, &status.title).await?;
    }
    prs::make_due(tx, std::slice::from_ref(pr)).await?;
    arming::arm_for_new_pr(tx, thread).await
}

#[boxed]
pub async fn detach(tx: &mut Tx<'_>, thread: &ThreadId, pr: &PrId) -> Result<()> {
    tables::thread_prs::detach(tx, thread, pr).await?;
    let named_after_it: Option<(Option<String>, HostPath)> = tx
        .optional(sql!(
            "SELECT w.branch, w.path FROM threads t JOIN worktrees w ON w.id = t.worktree_id \
             WHERE t.id = ? AND t.pr_id = ? AND t.title_source = 'pr'",
            thread,
            pr
        ))
        .await?;
    if let Some((branch, path)) = named_after_it {
        let title = one_line(&first_title(branch.as_deref(), &path), TITLE_CHARS);
        tables::threads::set_title(tx, thread, &title, TitleSource::Branch).await?;
    }
    tables::threads::unset_pr(tx, thread, pr).await
}

/// A thread that nobody named goes by its PR's title.
pub async fn pass_on_title(tx: &mut Tx<'_>, pr: &PrId, title: &str) -> Result<()> {
    if !title.is_empty() {
        tables::threads::name_after_pr(tx, pr, title).await?;
    }
    Ok(())
}

/// Files a PR under its repository's new name. If it is stored under both, the two become one, whose id this returns.
pub async fn follow_rename(tx: &mut Tx<'_>, id: &PrId, from: &RepoRef, to: &PrRef) -> Result<PrId> {
    tables::repo_rules::rename(tx, from, &to.repo).await?;
    tables::code_access::rename(tx, from, &to.repo).await?;
    let Some(kept) = prs::find(tx, to).await?.filter(|twin| twin != id) else {
        prs::rename(tx, id, to).await?;
        return Ok(id.clone());
    };
    tables::thread_prs::replace_pr(tx, id, &kept).await?;
    tables::threads::replace_pr(tx, id, &kept).await?;
    tables::notices::replace_pr(tx, id, &kept).await?;
    tables::pushes::replace_pr(tx, id, &kept).await?;
    tables::comments::replace_pr(tx, id, &kept).await?;
    tables::personal_notices::replace_pr(tx, id, &kept).await?;
    if let comments @ (Exchange::Sent(_) | Exchange::HandedBack(_)) = prs::get(tx, id).await?.exchange {
        prs::set_exchange(tx, &kept, comments).await?;
    }
    tables::snoozes::end_all(tx, id).await?;
    tables::findings::delete_all(tx, id).await?;
    tables::discussions::delete(tx, id).await?;
    tables::test_changes::delete(tx, id).await?;
    prs::delete(tx, id).await?;
    Ok(kept)
}
