//! A PR's heads, and how far each person has read: `pr_pushes`, `reviewed_heads` and `viewed_files`.

use crewdeck_model::Time;
use crewdeck_model::id::{PersonId, PrId};

use crate::Result;
use crate::store::Tx;

/// A head that the PR had before becomes its newest again.
pub async fn insert(
    tx: &mut Tx<'_>,
    pr: &PrId,
    head: &str,
    base: &str,
    base_head: &Option<String>,
) -> Result<()> {
    let seq = tx.next_seq();
    let insert = sql!(
        "INSERT INTO pr_pushes (pr_id, head, base, base_head, first_base_head, seq, seen_at) \
         VALUES (?, ?, ?, ?, ?, ?, ?) \
         ON CONFLICT (pr_id, head) DO UPDATE SET base = excluded.base, base_head = excluded.base_head, \
         seq = excluded.seq, seen_at = excluded.seen_at",
        pr,
        head,
        base,
        base_head,
        base_head,
        seq,
        tx.now
    );
    tx.run_quietly(insert).await.map(drop)
}

pub async fn set_base(
    tx: &mut Tx<'_>,
    pr: &PrId,
    head: &str,
    base: &str,
    base_head: &Option<String>,
) -> Result<()> {
    let update = sql!(
        "UPDATE pr_pushes SET base = ?, base_head = ?, first_base_head = COALESCE(first_base_head, ?) \
         WHERE pr_id = ? AND head = ?",
        base,
        base_head,
        base_head,
        pr,
        head
    );
    tx.run_quietly(update).await.map(drop)
}

/// Returns how `reviewed_heads` names a reviewer on GitHub.
pub fn github_reviewer(login: &str) -> String {
    format!("@{}", login.to_ascii_lowercase())
}

pub async fn set_reviewed(tx: &mut Tx<'_>, pr: &PrId, reviewer: &str, head: &str, at: Time) -> Result<()> {
    let insert = sql!(
        "INSERT INTO reviewed_heads (pr_id, reviewer, head, reviewed_at) VALUES (?, ?, ?, ?) \
         ON CONFLICT (pr_id, reviewer) DO UPDATE SET head = excluded.head, reviewed_at = excluded.reviewed_at, \
         earlier_head = CASE WHEN reviewed_heads.head = excluded.head THEN reviewed_heads.earlier_head \
         ELSE reviewed_heads.head END",
        pr,
        reviewer,
        head,
        at
    );
    tx.run(insert).await.map(drop)
}

/// Returns false unless this was the person's mark.
pub async fn take_back_reviewed(tx: &mut Tx<'_>, pr: &PrId, person: &PersonId, head: &str) -> Result<bool> {
    let own = || sql!(" WHERE pr_id = ? AND reviewer = ? AND head = ?", pr, person, head);
    let was_first = tx
        .run(sql!("DELETE FROM reviewed_heads").then(own()).then(sql!(" AND earlier_head IS NULL")))
        .await?;
    Ok(was_first
        || tx
            .run(sql!("UPDATE reviewed_heads SET head = earlier_head, earlier_head = NULL").then(own()))
            .await?)
}

/// With no head, it takes the tick away.
pub async fn set_viewed(
    tx: &mut Tx<'_>,
    pr: &PrId,
    person: &PersonId,
    file_key: &str,
    head: Option<&str>,
) -> Result<()> {
    tx.run(sql!(
        "DELETE FROM viewed_files WHERE pr_id = ? AND person_id = ? AND file_key = ?",
        pr,
        person,
        file_key
    ))
    .await?;
    if let Some(head) = head {
        let insert = sql!(
            "INSERT INTO viewed_files (pr_id, person_id, file_key, head) VALUES (?, ?, ?, ?)",
            pr,
            person,
            file_key,
            head
        );
        tx.run(insert).await?;
    }
    Ok(())
}

/// Where both PRs have a row, the one of `new` stays.
pub async fn replace_pr(tx: &mut Tx<'_>, old: &PrId, new: &PrId) -> Result<()> {
    let statements = [
        sql!(
            "UPDATE pr_pushes SET pr_id = ? WHERE pr_id = ? AND head NOT IN (SELECT head FROM pr_pushes WHERE pr_id = ?)",
            new,
            old,
            new
        ),
        sql!(
            "UPDATE reviewed_heads SET pr_id = ? WHERE pr_id = ? \
             AND reviewer NOT IN (SELECT reviewer FROM reviewed_heads WHERE pr_id = ?)",
            new,
            old,
            new
        ),
        sql!(
            "UPDATE viewed_files SET pr_id = ? WHERE pr_id = ? \
             AND person_id NOT IN (SELECT person_id FROM viewed_files WHERE pr_id = ?)",
            new,
            old,
            new
        ),
    ];
    for statement in statements {
        tx.run(statement).await?;
    }
    Ok(())
}
