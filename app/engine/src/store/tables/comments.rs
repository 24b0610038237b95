//! The `comments` table, and `comment_replies`.

use crewdeck_model::discussion::Posting;
use std::collections::HashMap;

use crewdeck_model::Time;
use crewdeck_model::comment::{Anchor, Comment, CommentState, Lines, Place, Reply};
use crewdeck_model::id::{CommentId, PersonId, PrId, RunId, ThreadId};

use crate::ids::new_id;
use crate::store::{CHUNK, Db, FromRow, Json, Row, Sql, Tx};
use crate::{Result, boxed};

/// What a comment is about, with the code there.
pub struct Subject {
    pub head: String,
    pub anchor: Option<Anchor>,
    pub blob: Option<String>,
    pub code: String,
}

impl FromRow for Comment {
    fn from_row(row: &Row) -> Result<Self> {
        let lines = match (row.get("side")?, row.get("first_line")?, row.get("last_line")?) {
            (Some(side), Some(first), Some(last)) => Some(Lines { side, first, last }),
            _ => None,
        };
        let anchor = row.get::<Option<String>>("path")?.map(|path| Anchor { path, lines });
        Ok(Self {
            id: row.get("id")?,
            author_id: row.get("author_id")?,
            author: row.get("author")?,
            head: row.get("head")?,
            place: if anchor.is_some() { Place::Unknown } else { Place::WholePr },
            anchor,
            blob: row.get("blob_id")?,
            code: row.get("code")?,
            body: row.get("body")?,
            state: row.get("state")?,
            is_shared: row.get("is_shared")?,
            thread_id: row.get("thread_id")?,
            run: row.get("run_state")?,
            created_at: row.get("created_at")?,
            replies: Vec::new(),
            unsent_reply: row.get("unsent_reply")?,
        })
    }
}

/// Returns those that meet a condition on `comments c`, oldest first, with their replies.
#[boxed]
pub async fn load(db: &mut Db<'_>, which: Sql) -> Result<Vec<Comment>> {
    let select = sql!(
        "SELECT c.*, p.name AS author, r.state AS run_state FROM comments c JOIN people p ON p.id = c.author_id \
         LEFT JOIN runs r ON r.id = c.run_id WHERE "
    );
    let mut comments: Vec<Comment> = db.all(select.then(which.clone()).then(sql!(" ORDER BY c.seq"))).await?;
    let select = sql!(
        "SELECT c.id, p.name, y.body, y.created_at FROM comment_replies y JOIN comments c ON c.id = y.comment_id \
         LEFT JOIN people p ON p.id = y.author_id WHERE "
    );
    let rows: Vec<(CommentId, Option<String>, String, Time)> =
        db.all(select.then(which).then(sql!(" ORDER BY y.seq"))).await?;
    let mut replies = HashMap::<CommentId, Vec<Reply>>::new();
    for (comment, author, body, created_at) in rows {
        replies.entry(comment).or_default().push(Reply { author, body, created_at });
    }
    for comment in &mut comments {
        comment.replies = replies.remove(&comment.id).unwrap_or_default();
    }
    Ok(comments)
}

pub async fn insert(
    tx: &mut Tx<'_>,
    pr: &PrId,
    author: &PersonId,
    subject: &Subject,
    body: &str,
) -> Result<CommentId> {
    let id: CommentId = new_id()?;
    let seq = tx.next_seq();
    let lines = subject.anchor.as_ref().and_then(|anchor| anchor.lines);
    tx.run(sql!(
        "INSERT INTO comments (id, seq, pr_id, author_id, head, path, side, first_line, last_line, blob_id, code, body, \
         state, created_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'draft', ?)",
        id, seq, pr, author, subject.head,
        subject.anchor.as_ref().map(|anchor| anchor.path.clone()),
        lines.map(|lines| lines.side), lines.map(|lines| lines.first), lines.map(|lines| lines.last),
        subject.blob, subject.code, body, tx.now
    ))
    .await?;
    Ok(id)
}

/// A draft is saved at each pause in typing, and only its author sees it. So pages are drawn again only when it
/// begins or ceases to count as one.
pub async fn set_body(tx: &mut Tx<'_>, draft: &Comment, body: &str) -> Result<()> {
    tx.is_visible |= draft.is_blank() != body.trim().is_empty();
    tx.run_quietly(sql!("UPDATE comments SET body = ? WHERE id = ?", body, draft.id)).await.map(drop)
}

pub async fn set_unsent_reply(tx: &mut Tx<'_>, id: &CommentId, text: &str) -> Result<()> {
    tx.run_quietly(sql!("UPDATE comments SET unsent_reply = ? WHERE id = ?", text, id)).await.map(drop)
}

pub async fn set_first_line(tx: &mut Tx<'_>, id: &CommentId, line: u32, code: &str) -> Result<()> {
    let update = sql!(
        "UPDATE comments SET first_line = ?, code = ? WHERE id = ? AND first_line <> ?",
        line,
        code,
        id,
        line
    );
    tx.run(update).await.map(drop)
}

pub async fn delete_draft(tx: &mut Tx<'_>, id: &CommentId) -> Result<()> {
    tx.run(sql!("DELETE FROM comments WHERE id = ? AND is_shared = 0", id)).await.map(drop)
}

/// Shows them to the team, as waiting for a thread or as sent.
pub async fn share(
    tx: &mut Tx<'_>,
    comments: &[Comment],
    state: CommentState,
    thread: Option<&ThreadId>,
    run: Option<&RunId>,
) -> Result<()> {
    let ids: Vec<_> = comments.iter().map(|comment| comment.id.clone()).collect();
    for ids in ids.chunks(CHUNK) {
        tx.run(sql!(
            "UPDATE comments SET state = ?, is_shared = 1, thread_id = ?, run_id = ? WHERE id IN (?)",
            state,
            thread.cloned(),
            run.cloned(),
            ids
        ))
        .await?;
    }
    Ok(())
}

pub async fn set_state(tx: &mut Tx<'_>, id: &CommentId, state: CommentState) -> Result<()> {
    tx.run(sql!("UPDATE comments SET state = ? WHERE id = ? AND state <> ?", state, id, state))
        .await
        .map(drop)
}

/// Returns false if it is gone, or has been written in.
pub async fn fill_if_blank(tx: &mut Tx<'_>, id: &CommentId, body: &str) -> Result<bool> {
    tx.run(sql!("UPDATE comments SET body = ? WHERE id = ? AND body = ''", body, id)).await
}

pub async fn delete_if_blank(tx: &mut Tx<'_>, id: &CommentId) -> Result<()> {
    tx.run_quietly(sql!("DELETE FROM comments WHERE id = ? AND body = ''", id)).await.map(drop)
}

pub async fn set_posting(tx: &mut Tx<'_>, id: &CommentId, posting: Option<Posting>) -> Result<()> {
    tx.run_quietly(sql!("UPDATE comments SET posting = ? WHERE id = ?", posting.map(Json), id))
        .await
        .map(drop)
}

/// Returns those of a PR that went both to GitHub and to its agent, or are on their way there.
pub async fn postings(db: &mut Db<'_>, pr: &PrId) -> Result<Vec<(CommentId, Posting)>> {
    let posted: Vec<(CommentId, Json<Posting>)> = db
        .all(sql!("SELECT id, posting FROM comments WHERE pr_id = ? AND posting IS NOT NULL AND state <> 'posted' ORDER BY seq", pr))
        .await?;
    Ok(posted.into_iter().map(|(id, posting)| (id, posting.0)).collect())
}

pub async fn insert_reply(
    tx: &mut Tx<'_>,
    comment: &CommentId,
    author: Option<&PersonId>,
    body: &str,
) -> Result<()> {
    let seq = tx.next_seq();
    let insert = sql!(
        "INSERT INTO comment_replies (seq, comment_id, author_id, body, created_at) VALUES (?, ?, ?, ?, ?)",
        seq,
        comment,
        author.cloned(),
        body,
        tx.now
    );
    tx.run(insert).await.map(drop)
}

pub async fn replace_pr(tx: &mut Tx<'_>, old: &PrId, new: &PrId) -> Result<()> {
    tx.run(sql!("UPDATE comments SET pr_id = ? WHERE pr_id = ?", new, old)).await.map(drop)
}
