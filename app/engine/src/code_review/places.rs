//! Reading comments, each followed to where its lines are on the commit that is being read.

use std::time::Duration;

use crewdeck_code::Result as CodeResult;
use crewdeck_model::brief::{mask, mask_code};
use crewdeck_model::comment::{Anchor, Comment, Lines, Place};
use crewdeck_model::diff::{Followed, Side, follow};
use crewdeck_model::id::PrId;
use tokio::time::{Instant, timeout_at};

use super::{CodeAccess, Comparison, PrSummary, Scope};
use crate::store::tables::comments;
use crate::{Caller, Engine, Result, boxed};

/// After this long, a comment is listed with its place unknown.
const PATIENCE: Duration = Duration::from_secs(15);

impl Engine {
    /// Returns the comments that the caller may see, placed on the PR's present head.
    #[boxed]
    pub async fn comments(&self, caller: &Caller, id: &PrId) -> Result<Vec<Comment>> {
        let summary = self.pr_summary(caller, id).await?;
        let mut comments = self.stored_comments(caller, &summary).await?;
        comments.retain(|comment| !comment.is_blank());
        if comments.iter().any(|comment| comment.place == Place::Unknown) {
            let deadline = Instant::now() + PATIENCE;
            if let Ok(Ok(comparison)) =
                timeout_at(deadline, self.comparison(&summary, &Scope::default())).await
            {
                comparison.place(&mut comments, deadline).await;
            }
        }
        Ok(comments)
    }

    /// Returns the team's comments and the caller's own drafts, blank ones too. Only those that were written on the
    /// present head have their place.
    #[boxed]
    pub async fn stored_comments(&self, caller: &Caller, summary: &PrSummary) -> Result<Vec<Comment>> {
        summary.access.require(&summary.pr.reference.repo)?;
        let seen = sql!("c.pr_id = ? AND (c.is_shared = 1 OR c.author_id = ?)", summary.pr.id, caller.id);
        let mut comments = comments::load(&mut self.read().await?, seen).await?;
        let head = summary.pr.last_known().map(|status| &status.head);
        for comment in &mut comments {
            if let Some(anchor) = comment.anchor.as_ref().filter(|_| Some(&comment.head) == head) {
                comment.place = Place::Found(anchor.clone());
            }
            if summary.access != CodeAccess::Owner {
                comment.code = masked_code(&comment.code);
            }
            if comment.author_id != caller.id {
                comment.unsent_reply.clear();
                comment.body = mask(&comment.body).0;
                comment.replies.iter_mut().for_each(|reply| reply.body = mask(&reply.body).0);
            }
        }
        Ok(comments)
    }
}

pub(super) fn masked_code(code: &str) -> String {
    let mut lines: Vec<_> = code.split('\n').map(str::to_owned).collect();
    mask_code(&mut lines);
    lines.join("\n")
}

impl Comparison {
    /// Follows each comment to this push. One that cannot be followed by the deadline gets [`Place::Unknown`].
    pub async fn place(&self, comments: &mut [Comment], deadline: Instant) {
        for comment in comments {
            let Some(anchor) = &comment.anchor else { continue };
            comment.place = if comment.head == self.push.head {
                Place::Found(anchor.clone())
            } else {
                timeout_at(deadline, self.follow(comment, anchor))
                    .await
                    .ok()
                    .and_then(Result::ok)
                    .unwrap_or(Place::Unknown)
            };
        }
    }

    async fn follow(&self, comment: &Comment, anchor: &Anchor) -> CodeResult<Place> {
        let side = anchor.lines.map_or(Side::New, |lines| lines.side);
        let mut found = self.find(&anchor.path, side).await?;
        if found.is_none() {
            let between = self.repo.between(&comment.head, &self.push.head).await?;
            if let Some(renamed) =
                between.files.iter().find(|file| file.old_path.as_ref() == Some(&anchor.path))
            {
                found = self.find(&renamed.path, side).await?;
            }
        }
        let Some((path, blob)) = found else {
            return Ok(Place::Gone { path: anchor.path.clone(), near: None });
        };
        let Some(lines) = anchor.lines else { return Ok(Place::Found(Anchor { path, lines: None })) };
        let Some((then, now)) = comment.blob.as_ref().zip(blob) else {
            return Ok(Place::Gone { path, near: None });
        };
        let hunks = self.repo.hunks(then, &now).await?;
        let (Followed::Kept(first) | Followed::Gone { near: first }) = follow(&hunks, lines.first);
        Ok(match follow(&hunks, lines.last) {
            Followed::Kept(last) => {
                Place::Found(Anchor { path, lines: Some(Lines { side, first: first.min(last), last }) })
            }
            Followed::Gone { near } => Place::Gone { path, near: (side == Side::New).then_some(near) },
        })
    }

    /// Returns a file's path in this push, with its content on that side if it has any there.
    pub(super) async fn find(&self, path: &str, side: Side) -> CodeResult<Option<(String, Option<String>)>> {
        let files = &self.whole.files;
        let changed = files
            .iter()
            .find(|file| file.path == path)
            .or_else(|| files.iter().find(|file| file.path_before() == path));
        let Some(file) = changed else {
            let blob = self.repo.blob_at(&self.push.head, path).await?;
            return Ok(blob.map(|blob| (path.to_owned(), Some(blob.id))));
        };
        let version = if side == Side::Old { &file.old } else { &file.new };
        let blob = version.as_ref().filter(|version| version.mode != crewdeck_model::diff::Mode::Submodule);
        Ok(Some((file.path.clone(), blob.map(|version| version.object.clone()))))
    }
}
