//! A PR's reviews and unresolved threads on GitHub, and which of their comments wait for its agent.

mod boilerplate;
mod copies;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub use self::copies::{AGENTS_ANSWER, Posting};
use crate::Time;
use crate::brief::redact;
use crate::cause::{Cause, CauseKind};
use crate::diff::{Side, with_labels};
use crate::id::CommentId;
use crate::limits::CAUSE_CHARS;
use crate::pr::{Review, Status};
use crate::repo::RepoRules;
use crate::text::{abridged, one_line, visible};

/// A bot reviews each push and an agent pushes for each review, so a PR's agent gets only so many rounds of them.
pub const BOT_ROUNDS: usize = 3;

/// Stored as JSON.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Discussion {
    /// The PR's head when this was read.
    pub head: String,
    /// When that commit was made, by its committer's clock.
    pub committed_at: Option<Time>,
    pub topics: Vec<Topic>,
    /// How many threads the PR has, resolved or not.
    pub thread_count: usize,
    /// When the PR's author last wrote on the PR as a whole.
    pub author_wrote_at: Option<Time>,
    /// The last commit on which a person with write access, other than its author, wrote a review.
    pub reviewed_head: Option<String>,
    /// The ids of the bots' comments that were let through, by the reading that brought them.
    pub bot_rounds: Vec<BTreeSet<String>>,
}

/// The text of a review, or an unresolved thread.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Topic {
    pub subject: Subject,
    /// The oldest first, and never none.
    pub remarks: Vec<Remark>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "on", rename_all = "snake_case")]
pub enum Subject {
    /// It is settled if it approves, or if its author has approved since.
    Review { is_settled: bool },
    /// `line` is `None` for a whole file, and once the line has changed.
    Code { path: String, line: Option<u32>, side: Side, is_outdated: bool },
}

/// One comment on GitHub. Its secrets are masked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Remark {
    pub id: String,
    pub author: String,
    pub writer: Writer,
    pub is_by_pr_author: bool,
    /// It was written under the login whose token reads GitHub.
    pub is_by_viewer: bool,
    pub body: String,
    pub url: Option<String>,
    pub created_at: Time,
    /// The commit that it was written on. Any later push answers it.
    pub commit: Option<String>,
    pub handling: Handling,
    /// The comment in Crewdeck that it repeats, and that reaches the agent by itself.
    #[serde(default)]
    pub copy_of: Option<CommentId>,
}

text_enum! {
    pub enum Writer {
        /// A person with write access, or the one whose token reads GitHub.
        Trusted = "trusted",
        Stranger = "stranger",
        Bot = "bot",
    }
}

text_enum! {
    /// Whether a comment goes to an agent, or why not.
    pub enum Handling {
        PassedOn = "passed_on",
        /// The agent writes under the name of the PR's author.
        Answer = "answer",
        /// The agent gets it from Crewdeck.
        Copy = "copy",
        Stranger = "stranger",
        UnlistedBot = "unlisted_bot",
        Boilerplate = "boilerplate",
        BotReply = "bot_reply",
        TooManyRounds = "too_many_rounds",
    }
}

/// What a PR's status holds of its discussion.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Unanswered {
    pub head: String,
    /// The id and the author of each comment that waits for the agent, while the PR is at that head.
    pub comments: Vec<(String, String)>,
    pub reviewed_head: Option<String>,
}

/// Returns a text from GitHub as it is kept: masked, bounded, and with nothing hidden in it.
pub fn kept_text(body: &str) -> String {
    abridged(&redact(&boilerplate::without_hidden_text(&visible(body))), CAUSE_CHARS).into_owned()
}

impl Discussion {
    /// Decides how each comment of a new reading is handled. `head_seen_at` is when Crewdeck first saw its head.
    pub fn judge(&mut self, earlier: &Self, rules: &RepoRules, head_seen_at: Option<Time>) {
        self.bot_rounds.clone_from(&earlier.bot_rounds);
        // GitHub gives no time for a push, and Crewdeck may see one hours late, so the commit's own time counts too.
        let head_exists_since = [head_seen_at, self.committed_at].into_iter().flatten().min();
        let mut new_round = BTreeSet::new();
        for Topic { subject, remarks } in &mut self.topics {
            for (index, remark) in remarks.iter_mut().enumerate() {
                // A reviewer can write on an older commit, and no commit made before that has answered it.
                let is_on_head = remark.commit.is_none()
                    || head_exists_since.is_some_and(|since| remark.created_at > since);
                match earlier.remarks().find(|known| known.id == remark.id) {
                    Some(known) => remark.commit.clone_from(&known.commit),
                    None if is_on_head => remark.commit = Some(self.head.clone()),
                    None => {}
                }
                remark.handling = remark.handling(subject, index == 0, rules);
                let is_counted = self.bot_rounds.iter().any(|round| round.contains(&remark.id));
                let is_new_from_bot =
                    remark.writer == Writer::Bot && remark.handling == Handling::PassedOn && !is_counted;
                if is_new_from_bot && self.bot_rounds.len() >= BOT_ROUNDS {
                    remark.handling = Handling::TooManyRounds;
                } else if is_new_from_bot && remark.commit.as_ref() == Some(&self.head) {
                    new_round.insert(remark.id.clone());
                }
            }
        }
        if !new_round.is_empty() {
            self.bot_rounds.push(new_round);
        }
    }

    /// An agent on the server's machine replies under its token's login, also on a PR that someone else has opened.
    pub fn take_viewers_replies_for_answers(&mut self) {
        for reply in self.topics.iter_mut().flat_map(|topic| topic.remarks.iter_mut().skip(1)) {
            reply.is_by_pr_author |= reply.is_by_viewer;
        }
    }

    pub fn remarks(&self) -> impl Iterator<Item = &Remark> {
        self.topics.iter().flat_map(|topic| &topic.remarks)
    }

    /// Returns the comments of a topic that neither a push nor a reply has answered, on this head.
    pub fn waiting<'a>(&self, topic: &'a Topic, head: &str) -> Vec<&'a Remark> {
        let is_reply = |remark: &Remark| remark.handling == Handling::Answer;
        let mut waiting =
            &topic.remarks[topic.remarks.iter().rposition(is_reply).map_or(0, |last| last + 1)..];
        if matches!(topic.subject, Subject::Review { .. }) {
            // A review's own text has no thread to reply in, so any later reply on the PR answers it.
            let replies = self.remarks().filter(|remark| is_reply(remark)).map(|remark| remark.created_at);
            if replies
                .chain(self.author_wrote_at)
                .any(|at| waiting.iter().all(|review| at > review.created_at))
            {
                waiting = &[];
            }
        }
        waiting
            .iter()
            .filter(|remark| remark.handling == Handling::PassedOn && remark.commit.as_deref() == Some(head))
            .collect()
    }

    pub fn unanswered(&self) -> Unanswered {
        let waiting = self.topics.iter().flat_map(|topic| self.waiting(topic, &self.head));
        Unanswered {
            head: self.head.clone(),
            comments: waiting.map(|remark| (remark.id.clone(), remark.author.clone())).collect(),
            reviewed_head: self.reviewed_head.clone(),
        }
    }

    /// Returns a cause for each topic that waits, and for each of these requests for changes. `is_being_read`
    /// says that a newer reading is due.
    pub fn causes(
        &self,
        status: &Status,
        requests: &[&Review],
        pr_url: &str,
        is_being_read: bool,
    ) -> Vec<Cause> {
        let is_request = |topic: &Topic| {
            topic.remarks.iter().any(|remark| {
                remark.handling == Handling::PassedOn && requests.iter().any(|review| review.id == remark.id)
            })
        };
        let stands = |topic: &&Topic| is_request(topic) || !self.waiting(topic, &status.head).is_empty();
        let topics: Vec<_> = self.topics.iter().filter(stands).collect();
        let mut causes: Vec<_> = topics.iter().map(|topic| topic.cause()).collect();
        for review in requests {
            let has_words =
                topics.iter().flat_map(|topic| &topic.remarks).any(|remark| remark.author == review.author);
            if has_words && !is_being_read {
                continue;
            }
            if has_words {
                causes.iter_mut().for_each(|cause| cause.is_awaited = true);
                continue;
            }
            let note = if is_being_read {
                "The review has not been read yet."
            } else if self.remarks().any(|remark| remark.author == review.author && remark.copy_of.is_some())
            {
                "Its comments were written in Crewdeck, and come in a message of their own."
            } else {
                "Changes were requested, with no open comment that is passed on."
            };
            causes.push(Cause {
                note: Some(note.into()),
                is_awaited: is_being_read,
                subjects: vec![review.id.clone()],
                ..Cause::new(
                    CauseKind::Comment,
                    format!("{}, in a review", review.author),
                    "",
                    Some(pr_url.to_owned()),
                )
            });
        }
        causes
    }
}

impl Topic {
    pub fn place_in_words(&self) -> String {
        match &self.subject {
            Subject::Review { .. } => "in a review".into(),
            Subject::Code { path, line: None, .. } => format!("on {}", with_labels(path)),
            Subject::Code { path, line: Some(line), side, .. } => {
                format!(
                    "on {}:{line}{}",
                    with_labels(path),
                    if *side == Side::Old { " of the base" } else { "" }
                )
            }
        }
    }

    /// It has every comment that is passed on, and between them the answers of an author who is trusted.
    fn cause(&self) -> Cause {
        let is_passed_on = |remark: &&Remark| remark.handling == Handling::PassedOn;
        let is_quoted = |remark: &&Remark| {
            is_passed_on(remark)
                || matches!(remark.handling, Handling::Answer | Handling::Copy)
                    && remark.writer == Writer::Trusted
        };
        let quoted: Vec<_> = self.remarks.iter().filter(is_quoted).collect();
        let text = match quoted[..] {
            [only] => only.body.clone(),
            _ => quoted
                .iter()
                .map(|remark| format!("{} wrote:\n{}", remark.author, remark.body))
                .collect::<Vec<_>>()
                .join("\n\n"),
        };
        let last = self.remarks.iter().rfind(is_passed_on);
        let title = format!("{}, {}", last.map_or("", |last| &last.author), self.place_in_words());
        Cause {
            subjects: self.remarks.iter().filter(is_passed_on).map(|remark| remark.id.clone()).collect(),
            ..Cause::new(
                CauseKind::Comment,
                one_line(&title, 300),
                text,
                last.and_then(|last| last.url.clone()),
            )
        }
    }
}

impl Remark {
    fn handling(&self, subject: &Subject, is_first: bool, rules: &RepoRules) -> Handling {
        let opens_a_thread = is_first && matches!(subject, Subject::Code { .. });
        match self.writer {
            _ if self.copy_of.is_some() => Handling::Copy,
            _ if self.is_by_pr_author && !opens_a_thread => Handling::Answer,
            Writer::Stranger => Handling::Stranger,
            Writer::Bot if !rules.lists_bot(&self.author) => Handling::UnlistedBot,
            Writer::Bot if !is_first => Handling::BotReply,
            // Review bots put their findings into threads, and a summary at the top.
            Writer::Bot if !opens_a_thread => Handling::Boilerplate,
            _ if *subject == (Subject::Review { is_settled: true })
                || boilerplate::asks_nothing(&self.body) =>
            {
                Handling::Boilerplate
            }
            Writer::Bot | Writer::Trusted => Handling::PassedOn,
        }
    }
}
