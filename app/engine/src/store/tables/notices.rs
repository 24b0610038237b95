//! The `notices` table, which is the outbox, and `notice_reads`.

use crewdeck_model::TimeDelta;
use crewdeck_model::cause::Cause;
use crewdeck_model::delivery::DISPLACED;
use crewdeck_model::id::{DigestId, HostId, NoticeId, PersonId, PrId, ThreadId};
use crewdeck_model::pr::PrRef;
use crewdeck_model::watch::{Notice, NoticePr, NoticeState, Party, Routing, Signal};

use crate::Result;
use crate::ids::new_id;
use crate::store::{Channel, FromRow, Json, Row, Sql, Tx};

/// The longest that an agent's notice waits for its causes.
const WAITS_FOR_CAUSES: TimeDelta = TimeDelta::seconds(20);

/// A report wakes its lead only after this long, so that those of other workers can go with it.
const GATHERS_FOR: TimeDelta = TimeDelta::seconds(10);

/// Whole notices, as `n`, as read or unread for `reader`.
pub fn select(reader: Option<&PersonId>) -> Sql {
    sql!(
        "SELECT n.id, n.seq, n.pr_id, n.routing, n.causes, n.pr_url, n.pr_number, n.signals, n.text, n.state, n.held, n.is_dealt_with, n.created_at, \
             n.to_id, r.owner_id AS to_owner, n.about_id, a.owner_id AS about_owner, r.title AS to_title, \
             a.title AS about_title, CAST(CASE WHEN "
    )
    .then(is_unread(reader))
    .then(sql!(
        " THEN 0 ELSE 1 END AS BIGINT) AS is_read FROM notices n JOIN threads r ON r.id = n.to_id \
         JOIN threads a ON a.id = n.about_id"
    ))
}

/// A condition on `notices n`. Neither a lead's copy nor what is stale or dealt with asks for anybody's attention.
pub fn is_unread(person: Option<&PersonId>) -> Sql {
    let person = person.cloned();
    sql!(
        "n.seq > (SELECT read_through FROM people WHERE id = ?) AND n.state <> 'stale' AND n.routing <> 'copy' AND n.is_dealt_with = 0 \
         AND NOT EXISTS (SELECT 1 FROM notice_reads WHERE person_id = ? AND notice_seq = n.seq)",
        person,
        person
    )
}

impl FromRow for Notice {
    fn from_row(row: &Row) -> Result<Self> {
        let pr =
            |id| -> Result<_> { Ok(NoticePr { id, url: row.get("pr_url")?, number: row.get("pr_number")? }) };
        Ok(Self {
            id: row.get("id")?,
            seq: row.get("seq")?,
            to: Party { id: row.get("to_id")?, title: row.get("to_title")?, owner_id: row.get("to_owner")? },
            about: Party {
                id: row.get("about_id")?,
                title: row.get("about_title")?,
                owner_id: row.get("about_owner")?,
            },
            routing: row.get("routing")?,
            causes: row.json("causes")?.unwrap_or_default(),
            pr: row.get::<Option<_>>("pr_id")?.map(pr).transpose()?,
            signals: row.get::<Json<_>>("signals")?.0,
            text: row.get("text")?,
            state: row.get("state")?,
            held: row.get("held")?,
            is_dealt_with: row.get("is_dealt_with")?,
            created_at: row.get("created_at")?,
            read: row.get("is_read")?,
        })
    }
}

pub struct NewNotice<'a> {
    pub to: &'a ThreadId,
    pub about: &'a ThreadId,
    pub routing: Routing,
    pub pr: &'a PrId,
    pub reference: &'a PrRef,
    /// The commit that its causes are about. With none, it gets no causes.
    pub head: Option<&'a str>,
    pub signals: &'a [Signal],
    pub text: &'a str,
}

impl NewNotice<'_> {
    /// Returns its `seq`.
    pub async fn insert(self, tx: &mut Tx<'_>) -> Result<i64> {
        let seq = tx.next_seq();
        let wakes = self.routing != Routing::Copy && self.signals.iter().any(Signal::wakes);
        let insert = sql!(
            "INSERT INTO notices (id, seq, to_id, about_id, routing, pr_id, pr_url, pr_number, head, signals, text, state, \
             created_at, wakes, waits_until) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'pending', ?, ?, ?)",
            new_id::<NoticeId>()?,
            seq,
            self.to,
            self.about,
            self.routing,
            self.pr,
            self.reference.url(),
            self.reference.number,
            self.head.map(str::to_owned),
            Json(self.signals.to_vec()),
            self.text,
            tx.now,
            wakes,
            self.head.map(|_| tx.now + WAITS_FOR_CAUSES)
        );
        tx.run(insert).await?;
        if wakes {
            notify_host(tx, self.to).await?;
        }
        Ok(seq)
    }
}

/// Adds a worker's report to its lead, and returns its `seq`. One to itself is for people alone.
pub async fn insert_report(
    tx: &mut Tx<'_>,
    lead: &ThreadId,
    worker: &ThreadId,
    signal: Signal,
    text: &str,
    causes: Vec<Cause>,
) -> Result<i64> {
    let seq = tx.next_seq();
    let insert = sql!(
        "INSERT INTO notices (id, seq, to_id, about_id, signals, text, causes, state, created_at, wakes, waits_until) \
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        new_id::<NoticeId>()?,
        seq,
        lead,
        worker,
        Json(vec![signal]),
        text,
        Json(causes),
        if lead == worker { NoticeState::Delivered } else { NoticeState::Pending },
        tx.now,
        lead != worker,
        tx.now + GATHERS_FOR
    );
    tx.run(insert).await?;
    notify_host(tx, lead).await?;
    Ok(seq)
}

/// Gives a worker's new lead what its old one has not been sent. A PR's faults are told anew by the next reading.
pub async fn readdress(tx: &mut Tx<'_>, worker: &ThreadId, old: &ThreadId, new: &ThreadId) -> Result<()> {
    let unsent =
        || sql!(" WHERE about_id = ? AND to_id = ? AND state = 'pending' AND digest_id IS NULL", worker, old);
    tx.run(
        sql!("UPDATE notices SET state = 'stale'")
            .then(unsent())
            .then(sql!(" AND pr_id IS NOT NULL AND wakes = 1")),
    )
    .await?;
    tx.run(sql!("UPDATE notices SET to_id = ?, held = NULL", new).then(unsent())).await?;
    notify_host(tx, new).await
}

/// Lets the news wake again that was held back because this session was open.
pub async fn release_displaced(tx: &mut Tx<'_>, host: &HostId, own_id: &str) -> Result<()> {
    let update = sql!(
        "UPDATE notices SET held = NULL WHERE state = 'pending' AND held IS NOT NULL AND held = ? AND to_id IN (SELECT t.id FROM agents a \
         JOIN worktrees w ON w.host_id = a.host_id AND w.path = a.checkout JOIN threads t ON t.worktree_id = w.id \
         WHERE a.host_id = ? AND a.own_id = ?)",
        DISPLACED,
        host,
        own_id
    );
    tx.run(update).await.map(drop)
}

/// A report quotes its worker's words.
pub async fn purge_reports(tx: &mut Tx<'_>, worker: &ThreadId) -> Result<()> {
    tx.run(sql!("UPDATE notices SET causes = NULL WHERE about_id = ? AND pr_id IS NULL", worker))
        .await
        .map(drop)
}

async fn notify_host(tx: &mut Tx<'_>, recipient: &ThreadId) -> Result<()> {
    let (host,) = tx.one(sql!("SELECT host_id FROM threads WHERE id = ?", recipient)).await?;
    tx.notify(Channel::Deliveries(host));
    Ok(())
}

pub async fn set_causes(tx: &mut Tx<'_>, id: &NoticeId, causes: Vec<Cause>) -> Result<()> {
    let causes = Json(causes);
    tx.run(sql!(
        "UPDATE notices SET causes = ? WHERE id = ? AND COALESCE(causes, '') <> ?",
        causes,
        id,
        causes
    ))
    .await
    .map(drop)
}

/// Lets it go to its agent now.
pub async fn stop_waiting(tx: &mut Tx<'_>, id: &NoticeId, recipient: &ThreadId) -> Result<()> {
    if tx
        .run_quietly(sql!(
            "UPDATE notices SET waits_until = NULL WHERE id = ? AND waits_until IS NOT NULL",
            id
        ))
        .await?
    {
        notify_host(tx, recipient).await?;
    }
    Ok(())
}

pub async fn mark_stale(tx: &mut Tx<'_>, id: &NoticeId) -> Result<()> {
    tx.run(sql!("UPDATE notices SET state = 'stale' WHERE id = ?", id)).await.map(drop)
}

pub async fn mark_dealt_with(tx: &mut Tx<'_>, id: &NoticeId) -> Result<()> {
    tx.run(sql!("UPDATE notices SET is_dealt_with = 1 WHERE id = ?", id)).await.map(drop)
}

/// How a worker's turn ended is no news once its next one has begun.
pub async fn deal_with_endings(tx: &mut Tx<'_>, worker: &ThreadId) -> Result<()> {
    let endings =
        [Signal::WorkerDone, Signal::WorkerBlocked, Signal::WorkerFailed].map(|signal| Json(vec![signal]));
    let update = sql!(
        "UPDATE notices SET is_dealt_with = 1 WHERE about_id = ? AND is_dealt_with = 0 AND signals IN (?)",
        worker,
        endings
    );
    tx.run(update).await.map(drop)
}

pub async fn stop_waking(tx: &mut Tx<'_>, ids: &[NoticeId]) -> Result<()> {
    tx.run(sql!("UPDATE notices SET wakes = 0, held = NULL WHERE id IN (?)", ids)).await.map(drop)
}

pub async fn put_in_digest(tx: &mut Tx<'_>, id: &NoticeId, digest: &DigestId) -> Result<()> {
    tx.run(sql!("UPDATE notices SET digest_id = ?, held = NULL WHERE id = ?", digest, id)).await.map(drop)
}

pub async fn mark_delivered(tx: &mut Tx<'_>, digests: &[DigestId]) -> Result<()> {
    let update = sql!("UPDATE notices SET state = 'delivered', held = NULL WHERE digest_id IN (?)", digests);
    tx.run(update).await.map(drop)
}

pub async fn replace_pr(tx: &mut Tx<'_>, old: &PrId, new: &PrId) -> Result<()> {
    tx.run(sql!("UPDATE notices SET pr_id = ? WHERE pr_id = ?", new, old)).await.map(drop)
}

/// Puts the digest's notices back into the outbox, and returns them.
pub async fn take_out_of_digest(tx: &mut Tx<'_>, digest: &DigestId) -> Result<Vec<NoticeId>> {
    let update = sql!("UPDATE notices SET digest_id = NULL WHERE digest_id = ? RETURNING id", digest);
    Ok(tx.run_returning(update).await?.into_iter().map(|(id,)| id).collect())
}

/// Notes why these woke nobody. Returns the `seq`, the recipient, the subject and the PR's number of each that had no reason yet.
pub async fn hold_back(
    tx: &mut Tx<'_>,
    ids: &[NoticeId],
    reason: &str,
) -> Result<Vec<(i64, ThreadId, ThreadId, Option<u32>)>> {
    let update = sql!(
        "UPDATE notices SET held = ? \
         WHERE id IN (?) AND wakes = 1 AND held IS NULL AND state = 'pending' \
             AND seq > (SELECT p.waking_from FROM threads t JOIN people p ON p.id = t.owner_id \
             WHERE t.id = notices.to_id) \
         RETURNING seq, to_id, about_id, pr_number",
        reason,
        ids
    );
    tx.run_returning(update).await
}

pub async fn mark_read(tx: &mut Tx<'_>, person: &PersonId, seq: i64) -> Result<()> {
    let insert = sql!(
        "INSERT INTO notice_reads (person_id, notice_seq) VALUES (?, ?) ON CONFLICT DO NOTHING",
        person,
        seq
    );
    tx.run(insert).await.map(drop)
}

pub async fn mark_read_to(tx: &mut Tx<'_>, person: &PersonId, to: &ThreadId, through_seq: i64) -> Result<()> {
    let insert = sql!(
        "INSERT INTO notice_reads (person_id, notice_seq) SELECT ?, n.seq FROM notices n \
         WHERE n.to_id = ? AND n.seq <= ? AND ",
        person,
        to,
        through_seq
    );
    tx.run(insert.then(is_unread(Some(person)))).await.map(drop)
}

pub async fn drop_reads_through(tx: &mut Tx<'_>, person: &PersonId, seq: i64) -> Result<()> {
    let delete = sql!("DELETE FROM notice_reads WHERE person_id = ? AND notice_seq <= ?", person, seq);
    tx.run(delete).await.map(drop)
}
