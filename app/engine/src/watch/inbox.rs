//! Reading notices. Having read one is each person's own; it is not delivery to an agent.

use crewdeck_model::id::{NoticeId, PersonId, ThreadId};
use crewdeck_model::text::quoted;
use crewdeck_model::watch::{Notice, NoticeState, Party};

use crate::store::{Db, FromRow, Json, Row, Sql};
use crate::{Caller, Engine, Error, Page, PageRequest, Result, threads};

/// Counting stops here, so that a neglected inbox does not slow every page.
const MOST_COUNTED: u64 = 100;

#[derive(Debug, Clone, Default)]
pub struct NoticeFilter {
    pub to: Option<ThreadId>,
    /// To this thread or about it.
    pub involving: Option<ThreadId>,
    pub state: Option<NoticeState>,
    pub unread_only: bool,
    pub after_seq: Option<i64>,
    pub newest_first: bool,
}

impl Engine {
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
            .filter(" AND n.to_id = ?", filter.to.clone())
            .then_if(
                filter.involving.is_some(),
                sql!(" AND (n.to_id = ? OR n.about_id = ?)", filter.involving, filter.involving),
            )
            .filter(" AND n.state = ?", filter.state)
            .filter(" AND n.seq > ?", filter.after_seq)
            .then_if(filter.unread_only, sql!(" AND ").then(is_unread(Some(&caller.id))));
        let order = if filter.newest_first { page.newest_first("n.seq") } else { page.oldest_first("n.seq") };
        let mut notices: Vec<Notice> = db.all(query.then(order)).await?;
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
    pub async fn recipients(&self, caller: &Caller) -> Result<Vec<(ThreadId, String, u64)>> {
        let unread = sql!("SELECT t.id, t.title, COUNT(CASE WHEN ").then(is_unread(Some(&caller.id)));
        let recent = sql!(
            " THEN 1 END) FROM (SELECT * FROM notices ORDER BY seq DESC LIMIT 5000) n JOIN threads t ON t.id = n.to_id"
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

    pub async fn mark_read(&self, caller: &Caller, notice: &NoticeId) -> Result<()> {
        let mut tx = self.write().await?;
        let seq: Option<i64> = tx.value(sql!("SELECT seq FROM notices WHERE id = ?", notice)).await?;
        let seq = seq.ok_or_else(|| {
            Error::NotFound(format!("There is no notice {}. Reload the inbox.", quoted(notice.as_str(), 40)))
        })?;
        tx.run(sql!(
            "INSERT INTO notice_reads (person_id, notice_seq) VALUES (?, ?) ON CONFLICT DO NOTHING",
            caller.id,
            seq
        ))
        .await?;
        tx.announce();
        tx.commit().await
    }

    /// Only up to the newest one that the person saw: one that came in since stays unread.
    pub async fn mark_all_read(
        &self,
        caller: &Caller,
        to: Option<&ThreadId>,
        through_seq: i64,
    ) -> Result<()> {
        let mut tx = self.write().await?;
        match to {
            Some(to) => {
                let read = sql!(
                    "INSERT INTO notice_reads (person_id, notice_seq) SELECT ?, n.seq FROM notices n WHERE n.to_id = ? AND n.seq <= ? AND ",
                    caller.id,
                    to,
                    through_seq
                );
                tx.run(read.then(is_unread(Some(&caller.id)))).await?;
            }
            None => {
                let newest: Option<Option<i64>> =
                    tx.value(sql!("SELECT MAX(seq) FROM notices WHERE seq <= ?", through_seq)).await?;
                let newest = newest.flatten().unwrap_or_default();
                tx.run(sql!(
                    "UPDATE people SET read_through = ? WHERE id = ? AND read_through < ?",
                    newest,
                    caller.id,
                    newest
                ))
                .await?;
                tx.run(sql!(
                    "DELETE FROM notice_reads WHERE person_id = ? AND notice_seq <= ?",
                    caller.id,
                    newest
                ))
                .await?;
            }
        }
        tx.announce();
        tx.commit().await
    }
}

pub(crate) async fn unread_count(db: &mut Db<'_>, person: &PersonId) -> Result<u64> {
    let unread = sql!("SELECT COUNT(*) FROM (SELECT 1 FROM notices n WHERE ").then(is_unread(Some(person)));
    Ok(db.value(unread.then(sql!(" LIMIT ?) unread", MOST_COUNTED))).await?.unwrap_or_default())
}

/// A condition on `notices n`. A stale notice asks for nobody's attention.
fn is_unread(person: Option<&PersonId>) -> Sql {
    let person = person.cloned();
    sql!(
        "n.seq > (SELECT read_through FROM people WHERE id = ?) AND n.state <> 'stale' \
         AND NOT EXISTS (SELECT 1 FROM notice_reads WHERE person_id = ? AND notice_seq = n.seq)",
        person,
        person
    )
}

/// Whole notices, as `n`, as read or unread for `reader`.
pub(super) fn select(reader: Option<&PersonId>) -> Sql {
    sql!(
        "SELECT n.id, n.seq, n.pr_url, n.pr_number, n.signals, n.text, n.state, n.held, n.created_at, n.to_id, \
            r.owner_id AS to_owner, n.about_id, a.owner_id AS about_owner, r.title AS to_title, a.title AS about_title, CAST(CASE WHEN "
    )
    .then(is_unread(reader))
    .then(sql!(" THEN 0 ELSE 1 END AS BIGINT) AS is_read FROM notices n JOIN threads r ON r.id = n.to_id JOIN threads a ON a.id = n.about_id"))
}

impl FromRow for Notice {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            seq: row.get("seq")?,
            to: Party { id: row.get("to_id")?, title: row.get("to_title")?, owner_id: row.get("to_owner")? },
            about: Party {
                id: row.get("about_id")?,
                title: row.get("about_title")?,
                owner_id: row.get("about_owner")?,
            },
            pr_url: row.get("pr_url")?,
            pr_number: row.get("pr_number")?,
            signals: row.get::<Json<_>>("signals")?.0,
            text: row.get("text")?,
            state: row.get("state")?,
            held: row.get("held")?,
            created_at: row.get("created_at")?,
            read: row.get("is_read")?,
        })
    }
}
