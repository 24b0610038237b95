//! How far a person has read: the commit that they last reviewed, and the files that they have viewed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use crewdeck_code::file_key;
use crewdeck_model::id::PrId;
use crewdeck_model::text::quoted;
use tokio::time::{Instant, timeout_at};

use super::{Comparison, PrSummary, Scope};
use crate::store::Tx;
use crate::store::tables::{personal_notices, pushes};
use crate::{Caller, Engine, Error, Result, boxed};

/// Marking a commit also fetches it, so that the cache has it after a force-push. The mark does not depend on that.
const FETCH_WAIT: Duration = Duration::from_secs(5);

const MOST_TICKS: i64 = 50_000;

#[derive(Debug, Clone, Copy, PartialEq, Hash)]
pub enum Viewed {
    Yes,
    /// The author has changed the file since it was ticked.
    ChangedSince,
    /// It was ticked on a commit that cannot be compared now.
    Unknown,
}

impl Engine {
    #[boxed]
    pub async fn mark_reviewed(&self, caller: &Caller, id: &PrId, head: &str) -> Result<()> {
        let summary = self.pr_summary(caller, id).await?;
        summary.access.require(&summary.pr.reference.repo)?;
        let head = summary.push(head)?.head;
        let mut tx = self.write().await?;
        note_reviewed(&mut tx, caller, id, &head).await?;
        tx.commit().await?;
        let scope = Scope { head: Some(head), since: None };
        let _ = tokio::time::timeout(FETCH_WAIT, self.comparison(&summary, &scope)).await;
        Ok(())
    }

    /// The commit that they reviewed before counts again.
    #[boxed]
    pub async fn take_back_reviewed(&self, caller: &Caller, id: &PrId, head: &str) -> Result<()> {
        let mut tx = self.write().await?;
        if !pushes::take_back_reviewed(&mut tx, id, &caller.id, head).await? {
            return Err(Error::Conflict(
                "You have no mark on that commit here. A review on GitHub cannot be taken back.".into(),
            ));
        }
        tx.commit().await
    }

    /// `key` is the file's, as [`file_key`] gives it.
    #[boxed]
    pub async fn mark_viewed(
        &self,
        caller: &Caller,
        id: &PrId,
        head: &str,
        key: &str,
        is_viewed: bool,
    ) -> Result<()> {
        let summary = self.pr_summary(caller, id).await?;
        summary.access.require(&summary.pr.reference.repo)?;
        let head = summary.push(head)?.head;
        if key.len() != file_key("").len() {
            return Err(Error::Invalid(format!("{} names no file. Reload the page.", quoted(key, 40))));
        }
        let mut tx = self.write().await?;
        let ticks =
            sql!("SELECT COUNT(*) FROM viewed_files WHERE pr_id = ? AND person_id = ?", id, caller.id);
        if is_viewed && tx.value(ticks).await? >= Some(MOST_TICKS) {
            return Err(Error::Conflict(
                "You have ticked 50,000 files of this pull request, which is the limit.".into(),
            ));
        }
        pushes::set_viewed(&mut tx, id, &caller.id, key, is_viewed.then_some(&head)).await?;
        tx.commit().await
    }

    /// Returns the caller's ticks, by file key. A tick on another push holds unless the author has changed that file between the two.
    #[boxed]
    pub async fn viewed_files(
        &self,
        caller: &Caller,
        summary: &PrSummary,
        comparison: &Comparison,
        deadline: Instant,
    ) -> Result<HashMap<String, Viewed>> {
        let ticks = sql!(
            "SELECT head, file_key FROM viewed_files WHERE pr_id = ? AND person_id = ?",
            summary.pr.id,
            caller.id
        );
        let mut by_head = BTreeMap::<String, Vec<String>>::new();
        for (head, key) in self.read().await?.all::<(String, String)>(ticks).await? {
            by_head.entry(head).or_default().push(key);
        }
        let mut viewed = HashMap::new();
        for (head, keys) in by_head {
            let changed =
                timeout_at(deadline, changed_since(summary, comparison, &head)).await.ok().flatten();
            for key in keys {
                let state = match &changed {
                    Some(changed) if changed.contains(&key) => Viewed::ChangedSince,
                    Some(_) => Viewed::Yes,
                    None => Viewed::Unknown,
                };
                viewed.insert(key, state);
            }
        }
        Ok(viewed)
    }
}

async fn changed_since(summary: &PrSummary, comparison: &Comparison, head: &str) -> Option<HashSet<String>> {
    if head == comparison.push.head {
        return Some(HashSet::new());
    }
    let diff = summary.since(&comparison.repo, &summary.find_push(head)?, &comparison.push).await.ok()?;
    Some(diff.files.iter().map(|file| &file.path).chain(&diff.conflicts).map(|path| file_key(path)).collect())
}

/// A review also deals with the word that the PR is back.
pub(crate) async fn note_reviewed(tx: &mut Tx<'_>, caller: &Caller, pr: &PrId, head: &str) -> Result<()> {
    pushes::set_reviewed(tx, pr, caller.id.as_str(), head, tx.now).await?;
    let is_newest = tx.exists(sql!("SELECT 1 FROM prs WHERE id = ? AND head = ?", pr, head)).await?;
    if is_newest {
        personal_notices::delete_where(
            tx,
            sql!("pr_id = ? AND person_id = ? AND from_id IS NULL", pr, caller.id),
        )
        .await?;
    }
    Ok(())
}
