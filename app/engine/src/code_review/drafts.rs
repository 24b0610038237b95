//! Writing comments. A draft is its author's alone until it is sent.

use crewdeck_model::comment::{Anchor, Comment, CommentState, split_suggestion, with_suggestion};
use crewdeck_model::diff::{Side, with_labels};
use crewdeck_model::id::{CommentId, PrId};
use crewdeck_model::limits::{COMMENT_CHARS, COMMENT_LINES, COMMENTS_PER_PR};
use crewdeck_model::person::Need;
use crewdeck_model::text::{abridged, counted, number, quoted};

use super::access::readable;
use super::places::masked_code;
use super::{CodeAccess, Comparison, PrSummary, Scope};
use crate::store::tables::comments::{self, Subject};
use crate::store::{Db, Tx};
use crate::{Caller, Engine, Error, Result, boxed};

/// How much of its code a comment keeps, to show and to send.
const CODE_CHARS: usize = 2_000;

/// What a new comment is about.
#[derive(Debug, Clone)]
pub struct NewComment {
    pub head: String,
    pub anchor: Option<Anchor>,
}

/// The draft that an editor is open on.
#[derive(Debug, Clone)]
pub enum Draft {
    /// The caller's draft that ends on this line, which may not exist yet.
    At(NewComment),
    Id(CommentId),
}

impl Engine {
    /// Makes another draft, even where the caller has one.
    #[boxed]
    pub async fn add_comment(
        &self,
        caller: &Caller,
        pr: &PrId,
        new: NewComment,
        body: &str,
    ) -> Result<Comment> {
        caller.require(Need::Member, "comment")?;
        let summary = self.pr_summary(caller, pr).await?;
        summary.access.require(&summary.pr.reference.repo)?;
        let body = checked_text(body)?;
        if body.trim().is_empty() {
            return Err(Error::Invalid("The comment's body is empty. Nothing was stored.".into()));
        }
        let (subject, _) = self.subject(&summary, new).await?;
        let mut tx = self.write().await?;
        let id = insert(&mut tx, pr, caller, &subject, &body).await?;
        tx.commit().await?;
        self.comment(caller, pr, &id).await
    }

    #[boxed]
    pub async fn comment(&self, caller: &Caller, pr: &PrId, id: &CommentId) -> Result<Comment> {
        self.comments(caller, pr)
            .await?
            .into_iter()
            .find(|comment| comment.id == *id)
            .ok_or_else(|| no_such(id))
    }

    /// Stores what has been typed so far. With `suggests`, the draft's lines are added as a suggested change.
    #[boxed]
    pub async fn save_draft(
        &self,
        caller: &Caller,
        pr: &PrId,
        draft: Draft,
        body: &str,
        suggests: bool,
    ) -> Result<()> {
        caller.require(Need::Member, "comment")?;
        let summary = self.pr_summary(caller, pr).await?;
        summary.access.require(&summary.pr.reference.repo)?;
        let mut body = checked_text(body)?;
        let mut subject = None;
        // Typing on in a draft needs no code, so it is saved also while that cannot be fetched.
        let stored = find_draft(&mut self.read().await?, caller, &summary, &draft).await?;
        if let Draft::At(new) = &draft
            && (suggests || stored.is_none_or(|stored| stored.anchor != new.anchor))
        {
            let (found, code) = self.subject(&summary, new.clone()).await?;
            if suggests && split_suggestion(&body).is_none() {
                let code = if summary.access == CodeAccess::Owner { code } else { masked_code(&code) };
                body = checked_text(&with_suggestion(&body, &code))?;
            }
            subject = Some(found);
        }
        let mut tx = self.write().await?;
        match (find_draft(&mut tx, caller, &summary, &draft).await?, subject) {
            (Some(stored), subject) => {
                comments::set_body(&mut tx, &stored, &body).await?;
                if let Some(Subject { anchor: Some(Anchor { lines: Some(lines), .. }), code, .. }) = subject {
                    comments::set_first_line(&mut tx, &stored.id, lines.first, &code).await?;
                }
            }
            (None, _) if body.trim().is_empty() => {}
            (None, Some(subject)) => {
                // An editor in another tab can still hold what has been sent.
                let sent = comments::load(
                    &mut tx,
                    sql!("c.pr_id = ? AND c.author_id = ? AND c.body = ?", pr, caller.id, body),
                )
                .await?;
                if sent.iter().all(|sent| (&sent.head, &sent.anchor) != (&subject.head, &subject.anchor)) {
                    insert(&mut tx, pr, caller, &subject, &body).await?;
                }
            }
            (None, None) => {
                return Err(Error::Conflict(
                    "That draft has been sent or discarded. Copy your text into a new comment.".into(),
                ));
            }
        }
        tx.commit().await
    }

    /// Does nothing if the draft is gone already.
    #[boxed]
    pub async fn discard_draft(&self, caller: &Caller, pr: &PrId, draft: Draft) -> Result<()> {
        let summary = self.pr_summary(caller, pr).await?;
        let mut tx = self.write().await?;
        if let Some(stored) = find_draft(&mut tx, caller, &summary, &draft).await? {
            comments::delete_draft(&mut tx, &stored.id).await?;
        } else if let Draft::Id(id) = draft
            && tx.exists(sql!("SELECT 1 FROM comments WHERE id = ? AND is_shared = 1", id)).await?
        {
            return Err(Error::Conflict(
                "That comment has been sent, so it cannot be discarded. Resolve it instead.".into(),
            ));
        }
        tx.commit().await
    }

    /// Checks that the lines are there. Also returns all of their text.
    async fn subject(&self, summary: &PrSummary, new: NewComment) -> Result<(Subject, String)> {
        let head = summary.push(&new.head)?.head;
        let mut subject = Subject { head: head.clone(), anchor: None, blob: None, code: String::new() };
        let Some(Anchor { path, lines }) = new.anchor else { return Ok((subject, String::new())) };
        let comparison = self.comparison(summary, &Scope { head: Some(head), since: None }).await?;
        let side = lines.map_or(Side::New, |lines| lines.side);
        let (path, blob) = comparison.find(&path, side).await?.ok_or_else(|| {
            Error::Invalid(format!(
                "That commit has no file {}. Nothing was stored.",
                quoted(&with_labels(&path), 200)
            ))
        })?;
        let mut code = String::new();
        if let Some(lines) = lines {
            code = comparison.read_lines(&path, blob.as_deref(), lines.first, lines.last).await?;
            subject.code = abridged(&code, CODE_CHARS).into_owned();
            subject.blob = blob;
        }
        subject.anchor = Some(Anchor { path, lines });
        Ok((subject, code))
    }
}

impl Comparison {
    async fn read_lines(&self, path: &str, blob: Option<&str>, first: u32, last: u32) -> Result<String> {
        let refuse = |cause: String| Err(Error::Invalid(format!("{cause}. Nothing was stored.")));
        if first == 0 || first > last {
            return refuse(format!("A comment cannot go from line {first} to line {last}"));
        }
        if last - first >= COMMENT_LINES {
            return refuse(format!("A comment can be about {COMMENT_LINES} lines at most"));
        }
        let is_binary = self.whole.files.iter().any(|file| file.path == path && file.is_binary);
        let text = match blob {
            Some(blob) if !is_binary => self.repo.text(blob).await?,
            _ => String::new(),
        };
        let count = text.lines().count();
        if last as usize > count {
            let path = quoted(&with_labels(path), 200);
            return refuse(format!(
                "{path} has {} on that side, so there is no line {last}",
                counted(count as u64, "line")
            ));
        }
        Ok(text.lines().take(last as usize).skip(first as usize - 1).collect::<Vec<_>>().join("\n"))
    }
}

async fn insert(
    tx: &mut Tx<'_>,
    pr: &PrId,
    author: &Caller,
    subject: &Subject,
    body: &str,
) -> Result<CommentId> {
    if tx.value(sql!("SELECT COUNT(*) FROM comments WHERE pr_id = ?", pr)).await? >= Some(COMMENTS_PER_PR) {
        let limit = number(COMMENTS_PER_PR.unsigned_abs());
        return Err(Error::Conflict(format!(
            "This pull request has {limit} comments, which is the limit. Discard some drafts."
        )));
    }
    comments::insert(tx, pr, &author.id, subject, body).await
}

/// Finds only a draft that was never sent, since the team has read any other.
async fn find_draft(
    db: &mut Db<'_>,
    caller: &Caller,
    summary: &PrSummary,
    draft: &Draft,
) -> Result<Option<Comment>> {
    let own = comments::load(
        db,
        sql!("c.pr_id = ? AND c.author_id = ? AND c.is_shared = 0", summary.pr.id, caller.id),
    )
    .await?;
    Ok(own.into_iter().rfind(|comment| draft.is(comment)))
}

impl Draft {
    /// Whether the editor is on this one of the caller's drafts. A range is known by its last line.
    pub fn is(&self, comment: &Comment) -> bool {
        let end = |anchor: &Option<Anchor>| {
            anchor
                .as_ref()
                .map(|anchor| (anchor.path.clone(), anchor.lines.map(|lines| (lines.side, lines.last))))
        };
        match self {
            _ if comment.is_shared || comment.state != CommentState::Draft => false,
            Self::Id(id) => comment.id == *id,
            Self::At(new) => comment.head.starts_with(&new.head) && end(&comment.anchor) == end(&new.anchor),
        }
    }
}

/// Returns one comment that the caller may see, as it is stored.
pub(super) async fn get(db: &mut Db<'_>, caller: &Caller, pr: &PrId, id: &CommentId) -> Result<Comment> {
    readable(db, caller, pr).await?;
    let seen = sql!("c.id = ? AND c.pr_id = ? AND (c.is_shared = 1 OR c.author_id = ?)", id, pr, caller.id);
    comments::load(db, seen).await?.pop().ok_or_else(|| no_such(id))
}

pub(super) fn no_such(id: &CommentId) -> Error {
    Error::NotFound(format!("There is no comment {} here.", quoted(id.as_str(), 40)))
}

/// A browser sends each line break as CRLF.
pub(crate) fn checked_text(text: &str) -> Result<String> {
    let text = text.replace("\r\n", "\n");
    if text.chars().count() > COMMENT_CHARS {
        let limit = number(COMMENT_CHARS as u64);
        return Err(Error::Invalid(format!(
            "The text is too long: the limit is {limit} characters. Shorten it."
        )));
    }
    Ok(text)
}
