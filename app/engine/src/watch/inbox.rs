//! Reading notices. Having read one is each person's own; it is not delivery to an agent.

use std::collections::HashSet;

use crewdeck_model::id::{NoticeId, PersonId, PrId, ThreadId};
use crewdeck_model::text::quoted;
use crewdeck_model::watch::{Notice, NoticeState};

use crate::steps::code;
use crate::store::tables::notices::{is_unread, select};
use crate::store::tables::threads;
use crate::store::{Db, Sql, tables};
use crate::{Caller, Engine, Error, Page, PageRequest, Result, boxed};

/// Counting stops here, so that a neglected inbox does not slow every page.
const MOST_COUNTED: u64 = 100;

#[derive(Debug, Clone, Copy, Default, PartialEq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoticeKind {
    Pr,
    Worker,
    #[default]
    All,
}

#[derive(Debug, Clone, Default)]
pub struct NoticeFilter {
    pub to: Option<ThreadId>,
    /// Keeps the notices that are sent to this thread, or are about it.
    pub involving: Option<ThreadId>,
    pub state: Option<NoticeState>,
    pub kind: NoticeKind,
    pub unread_only: bool,
    /// Leaves out each lead's copy of what went straight to a worker.
    pub without_copies: bool,
    pub after_seq: Option<i64>,
    pub newest_first: bool,
}

impl Engine {
    #[boxed]
    pub async fn notices(
        &self,
        caller: &Caller,
        filter: &NoticeFilter,
        page: PageRequest,
    ) -> Result<Page<Notice>> {
        let mut db = self.read().await?;
        if let Some(to) = &filter.to {
            threads::get(&mut db, to).await?;
        }
        let query = select(Some(&caller.id))
            .then(sql!(" WHERE 1 = 1"))
            .then_unless_null(sql!(" AND n.to_id = ?", filter.to))
            .then_if(
                filter.involving.is_some(),
                sql!(" AND (n.to_id = ? OR n.about_id = ?)", filter.involving, filter.involving),
            )
            .then_unless_null(sql!(" AND n.state = ?", filter.state))
            .then_unless_null(sql!(" AND n.seq > ?", filter.after_seq))
            .then_if(filter.kind == NoticeKind::Pr, sql!(" AND n.pr_id IS NOT NULL"))
            .then_if(filter.kind == NoticeKind::Worker, sql!(" AND n.pr_id IS NULL"))
            .then_if(filter.without_copies, sql!(" AND n.routing <> 'copy'"))
            .then_if(filter.unread_only, sql!(" AND ").then(is_unread(Some(&caller.id))));
        let order = if filter.newest_first {
            page.newest_first(sql!("n.seq"))
        } else {
            page.oldest_first(sql!("n.seq"))
        };
        let mut notices: Vec<Notice> = db.all(query.then(order)).await?;
        withhold_causes(&mut db, caller, &mut notices).await?;
        withhold_words(&mut db, caller, &mut notices).await?;
        let parties = notices.iter_mut().flat_map(|notice| [&mut notice.to, &mut notice.about]);
        threads::title_as_seen_by(
            &mut db,
            &caller.id,
            parties.map(|party| (&party.id, &mut party.title)).collect(),
        )
        .await?;
        Ok(page.cut(notices, |notice| notice.seq))
    }

    /// The threads that were told most lately, by id and title, each with the caller's unread count.
    #[boxed]
    pub async fn recipients(&self, caller: &Caller) -> Result<Vec<(ThreadId, String, u64)>> {
        let unread = sql!("SELECT t.id, t.title, COUNT(CASE WHEN ").then(is_unread(Some(&caller.id)));
        let recent = sql!(
            " THEN 1 END) FROM (SELECT * FROM notices ORDER BY seq DESC LIMIT 5000) n \
             JOIN threads t ON t.id = n.to_id"
        );
        let mut db = self.read().await?;
        let mut all: Vec<(ThreadId, String, u64)> = db
            .all(unread.then(recent).then(sql!(" GROUP BY t.id ORDER BY MAX(n.seq) DESC LIMIT 200")))
            .await?;
        threads::title_as_seen_by(
            &mut db,
            &caller.id,
            all.iter_mut().map(|(id, title, _)| (&*id, title)).collect(),
        )
        .await?;
        Ok(all)
    }

    #[boxed]
    pub async fn mark_read(&self, caller: &Caller, notice: &NoticeId) -> Result<()> {
        let mut tx = self.write().await?;
        let seq: Option<i64> = tx.value(sql!("SELECT seq FROM notices WHERE id = ?", notice)).await?;
        let seq = seq.ok_or_else(|| {
            Error::NotFound(format!("There is no notice {}. Reload the inbox.", quoted(notice.as_str(), 40)))
        })?;
        tables::notices::mark_read(&mut tx, &caller.id, seq).await?;
        let reported = sql!(
            "owner_id = ? AND id IN (SELECT about_id FROM notices WHERE seq = ? AND pr_id IS NULL)",
            caller.id,
            seq
        );
        threads::mark_answers_read(&mut tx, reported).await?;
        tx.commit().await
    }

    /// Only up to the newest one that the person saw: one that came in since stays unread.
    #[boxed]
    pub async fn mark_all_read(
        &self,
        caller: &Caller,
        to: Option<&ThreadId>,
        through_seq: i64,
    ) -> Result<()> {
        let mut tx = self.write().await?;
        match to {
            Some(to) => tables::notices::mark_read_to(&mut tx, &caller.id, to, through_seq).await?,
            None => {
                let newest: Option<Option<i64>> =
                    tx.value(sql!("SELECT MAX(seq) FROM notices WHERE seq <= ?", through_seq)).await?;
                let newest = newest.flatten().unwrap_or_default();
                tables::people::raise_read_through(&mut tx, &caller.id, newest).await?;
                tables::notices::drop_reads_through(&mut tx, &caller.id, newest).await?;
            }
        }
        tx.commit().await
    }
}

/// Takes the causes out of the notices about repositories whose code the caller may not see.
async fn withhold_causes(db: &mut Db<'_>, caller: &Caller, notices: &mut [Notice]) -> Result<()> {
    let prs: Vec<_> = notices
        .iter()
        .filter(|notice| !notice.causes.is_empty())
        .filter_map(|notice| Some(notice.pr.as_ref()?.id.clone()))
        .collect();
    if prs.is_empty() {
        return Ok(());
    }
    let repos: Vec<(PrId, String)> =
        db.all(sql!("SELECT id, repo_key FROM prs WHERE id IN (?) ORDER BY repo_key", prs)).await?;
    let mut readable = HashSet::new();
    for of_repo in repos.chunk_by(|a, b| a.1 == b.1) {
        if code::audience(db, &caller.id, &of_repo[0].1).await?.is_some() {
            readable.extend(of_repo.iter().map(|(pr, _)| pr));
        }
    }
    notices
        .iter_mut()
        .filter(|notice| notice.pr.as_ref().is_some_and(|pr| !readable.contains(&pr.id)))
        .for_each(|notice| notice.causes.clear());
    Ok(())
}

/// Takes the causes out of the reports of workers whose words the caller may not read.
async fn withhold_words(db: &mut Db<'_>, caller: &Caller, notices: &mut [Notice]) -> Result<()> {
    let mut others: Vec<_> = notices
        .iter_mut()
        .filter(|notice| notice.pr.is_none() && notice.about.owner_id != caller.id)
        .collect();
    if others.is_empty() {
        return Ok(());
    }
    let workers =
        threads::load(db, &others.iter().map(|notice| notice.about.id.clone()).collect::<Vec<_>>()).await?;
    for notice in &mut others {
        if !workers.iter().any(|worker| worker.id == notice.about.id && worker.is_readable_by(&caller.id)) {
            notice.causes.clear();
        }
    }
    Ok(())
}

/// Selects one number.
pub(crate) fn unread_count(person: &PersonId) -> Sql {
    sql!("SELECT COUNT(*) FROM (SELECT 1 FROM notices n WHERE ")
        .then(is_unread(Some(person)))
        .then(sql!(" LIMIT ?) unread", MOST_COUNTED))
}
