//! Following the hosts' journals. They are the record of what is set aside: the store may be a backup
//! from before a reclaim, a new one, or one that had no room to write.

use std::collections::HashMap;

use crewdeck_model::TimeDelta;
use crewdeck_model::id::{DeedId, HostId, PersonId, RepoId, WorktreeId};
use crewdeck_model::reclaim::{Action, Aside, RESTORABLE_FOR, WHOLE_FOR};

use super::deed::{as_reclaimed, as_restored, tell_threads};
use crate::fleet::{Link, Scanning};
use crate::host::{Reclaim, Standing};
use crate::ids::new_id;
use crate::store::{Json, Sql, Tx};
use crate::{Engine, Result};

/// A reclaim that the store learns of late is listed for at least this long before it expires.
const LISTED_FOR: TimeDelta = TimeDelta::days(1);

row_struct! {
    /// A deed that may have a journal, with its worktree.
    struct Known {
        deed: DeedId,
        id: WorktreeId,
        reclaim_id: Option<DeedId>,
        aside: Option<Json<Aside>>,
    }
}

impl Engine {
    /// Frees each worktree that has been whole for long enough, or whose disk is low.
    pub(crate) async fn free_due(&self, link: &Link) -> Result<()> {
        if !link.allows_reclaims {
            return Ok(());
        }
        let scanning = link.scanning().await;
        for reclaim in scanning.host.reclaims(()).await? {
            let is_whole =
                reclaim.standing == Standing::Reclaimed && reclaim.aside.is_some_and(|aside| aside.is_whole);
            let has_waited = self.now() - reclaim.at >= WHOLE_FOR;
            if is_whole && (reclaim.is_disk_low || has_waited && !self.doubts_clock().await?) {
                // The journal says why one stays whole, and so do the pages.
                let _ = scanning.host.free(reclaim.deed).await;
            }
        }
        Ok(())
    }

    /// Brings the store in line with the journals. `latest` is a deed that it could not record, and whose.
    pub(crate) async fn follow_journals(
        &self,
        link: &Scanning<'_>,
        latest: Option<(&DeedId, &PersonId)>,
    ) -> Result<()> {
        let mut reclaims = link.host.reclaims(()).await?;
        if reclaims.is_empty() {
            return Ok(());
        }
        reclaims.sort_by_key(|reclaim| (reclaim.at, reclaim.standing == Standing::Reclaimed));
        let known: Vec<Known> = self.read().await?.all(sql!(
            "SELECT d.id AS deed, w.id, w.reclaim_id, w.aside FROM deeds d JOIN worktrees w ON w.id = d.worktree_id \
             WHERE w.host_id = ? AND (d.expires_at IS NOT NULL OR d.done = 0)",
            link.id
        )).await?;
        let known: HashMap<_, _> = known.iter().map(|row| (&row.deed, row)).collect();
        for reclaim in reclaims {
            let Some(Known { id, reclaim_id, aside, .. }) = known.get(&reclaim.deed) else {
                let by = latest.filter(|(deed, _)| **deed == reclaim.deed).map(|(_, by)| by);
                let mut tx = self.write_for(link).await?;
                adopt(&mut tx, &link.id, &reclaim, by).await?;
                tx.commit().await?;
                continue;
            };
            let is_as_stored =
                reclaim.standing == Standing::Reclaimed && *aside == reclaim.aside.clone().map(Json);
            if reclaim_id.as_ref() != Some(&reclaim.deed) || is_as_stored {
                continue;
            }
            let mut tx = self.write_for(link).await?;
            if let Standing::Restored(made) = &reclaim.standing {
                update(&mut tx, id, as_restored(made)).await?;
                tell_threads(&mut tx, id, "was restored").await?;
            } else {
                update(&mut tx, id, as_reclaimed(&reclaim.deed, reclaim.aside.clone())).await?;
                let freed = reclaim.aside.map_or(0, |aside| aside.freed_bytes);
                tx.run(sql!(
                    "UPDATE deeds SET bytes = ? WHERE id = ? AND bytes < ?",
                    freed,
                    reclaim.deed,
                    freed
                ))
                .await?;
            }
            tx.commit().await?;
        }
        Ok(())
    }
}

async fn update(tx: &mut Tx<'_>, id: &WorktreeId, change: Sql) -> Result<()> {
    tx.announce();
    tx.run(sql!("UPDATE worktrees SET ").then(change).then(sql!(" WHERE id = ?", id))).await.map(drop)
}

/// Records a reclaim that the store has never heard of.
async fn adopt(tx: &mut Tx<'_>, host: &HostId, reclaim: &Reclaim, by: Option<&PersonId>) -> Result<()> {
    // Another host's journal must not name one of its deeds.
    if tx.exists(sql!("SELECT 1 FROM deeds WHERE id = ?", reclaim.deed)).await? {
        return Ok(());
    }
    let id = find_or_add_worktree(tx, host, reclaim).await?;
    let (action, change, words) = match (&reclaim.standing, &reclaim.aside) {
        (Standing::Restored(made), _) => (Action::Reclaim, as_restored(made), "was reclaimed and restored"),
        (_, Some(aside)) => {
            (Action::Reclaim, as_reclaimed(&reclaim.deed, Some(aside.clone())), "was reclaimed")
        }
        (_, None) => (Action::Forget, sql!("state = 'missing', forgotten = 1"), "was forgotten"),
    };
    let (seq, expires_at) =
        (tx.next_seq(), (reclaim.at.min(tx.now) + RESTORABLE_FOR).max(tx.now + LISTED_FOR));
    tx.run(sql!(
        "INSERT INTO deeds (id, seq, worktree_id, action, person_id, done, bytes, created_at, expires_at, is_adopted) VALUES (?, ?, ?, ?, ?, 1, ?, ?, ?, ?)",
        reclaim.deed, seq, id, action, by.cloned(), reclaim.aside.as_ref().map_or(0, |aside| aside.freed_bytes), reclaim.at, expires_at, by.is_none()
    )).await?;
    update(tx, &id, change).await?;
    tell_threads(tx, &id, words).await
}

async fn find_or_add_worktree(tx: &mut Tx<'_>, host: &HostId, reclaim: &Reclaim) -> Result<WorktreeId> {
    let identity = &reclaim.identity;
    let repo_name =
        identity.common_dir.as_str().trim_end_matches("/.git").rsplit('/').next().unwrap_or_default();
    tx.run(sql!(
        "INSERT INTO repos (id, host_id, common_dir, name, remotes, scanned) VALUES (?, ?, ?, ?, '[]', 0) ON CONFLICT DO NOTHING",
        new_id::<RepoId>()?, host, identity.common_dir, repo_name
    )).await?;
    let (repo,): (RepoId,) = tx
        .one(sql!("SELECT id FROM repos WHERE host_id = ? AND common_dir = ?", host, identity.common_dir))
        .await?;
    // A restore can give a worktree another admin directory.
    let latest_admin_dir = match &reclaim.standing {
        Standing::Restored(made) => &made.admin_dir,
        _ => &identity.admin_dir,
    };
    let known = tx.value(sql!(
        "SELECT id FROM worktrees WHERE repo_id = ? AND made_ns = ? AND admin_dir IN (?, ?) ORDER BY admin_dir <> ?",
        repo, identity.made_ns, identity.admin_dir, latest_admin_dir, latest_admin_dir
    )).await?;
    if let Some(id) = known {
        return Ok(id);
    }
    let (id, seq): (WorktreeId, _) = (new_id()?, tx.next_seq());
    tx.run(sql!(
        "INSERT INTO worktrees (id, seq, host_id, repo_id, admin_dir, made_ns, path, is_main, branch, head, state, moved_at, search_at) \
         VALUES (?, ?, ?, ?, ?, ?, ?, 0, ?, ?, 'missing', ?, ?)",
        id, seq, host, repo, identity.admin_dir, identity.made_ns, reclaim.path, reclaim.branch, reclaim.head, reclaim.at, tx.now
    )).await?;
    Ok(id)
}
