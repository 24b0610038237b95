//! Knowing a comment on GitHub that was written in Crewdeck, so that an agent who gets it there does not get it twice.
//! It is known by what was sent, since a poll can bring it before GitHub has answered with its id.

use serde::{Deserialize, Serialize};

use super::{Discussion, Remark, Subject};
use crate::id::CommentId;
use crate::write::is_same_text;

/// A reply that opens with this is an agent's answer, which a person has posted.
pub const AGENTS_ANSWER: &str = "The agent answered:";

/// How a comment went to GitHub. Stored as JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Posting {
    pub login: String,
    pub head: String,
    /// Its file and its last line. It is `None` for one that went into the review's text.
    pub place: Option<(String, u32)>,
    /// Its own text, or else the whole review's, as a reading would keep it.
    pub text: String,
}

impl Discussion {
    /// Call it on a new reading, before [`Discussion::judge`].
    pub fn find_copies(&mut self, earlier: &Self, postings: &[(CommentId, Posting)]) {
        let mut unmatched: Vec<_> = postings.iter().collect();
        for topic in &mut self.topics {
            let Some((first, replies)) = topic.remarks.split_first_mut() else { continue };
            // Its text may have been edited on GitHub since.
            let known =
                earlier.remarks().find(|known| known.id == first.id).and_then(|known| known.copy_of.as_ref());
            let rank = |(id, posting): &(CommentId, Posting)| {
                if known == Some(id) { Some(0) } else { posting.distance(&topic.subject, first) }
            };
            let nearest =
                unmatched.iter().enumerate().filter_map(|(index, each)| Some((rank(each)?, index))).min();
            let Some((_, index)) = nearest else { continue };
            first.copy_of = Some(unmatched.remove(index).0.clone());
            for reply in replies {
                reply.is_by_pr_author |= reply.body.starts_with(AGENTS_ANSWER);
            }
        }
    }
}

impl Posting {
    /// Returns `None` unless the remark can be its copy. A push moves lines, so the line only ranks those that can.
    fn distance(&self, subject: &Subject, remark: &Remark) -> Option<u8> {
        let is_same = remark.author.eq_ignore_ascii_case(&self.login)
            && remark.commit.as_ref() == Some(&self.head)
            && is_same_text(&remark.body, &self.text);
        match (subject, &self.place) {
            (Subject::Review { .. }, None) if is_same => Some(1),
            (Subject::Code { path, line, .. }, Some((sent_path, sent_line)))
                if is_same && path == sent_path =>
            {
                Some(if *line == Some(*sent_line) { 1 } else { 2 })
            }
            _ => None,
        }
    }
}
