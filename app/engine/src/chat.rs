//! Posting notices to the Slack-compatible webhook. Its URL is a secret: no page, log or message shows it.

use std::collections::VecDeque;
use std::sync::Arc;

use crewdeck_model::TimeDelta;
use crewdeck_model::text::{one_line, quoted};
use crewdeck_model::watch::{Notice, NoticeState, summary};
use reqwest::header::RETRY_AFTER;
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;

use crate::Result;
use crate::error::root_cause;
use crate::services::Services;
use crate::store::tables;
use crate::store::tables::notices::select;

const NOTICES_PER_MESSAGE: usize = 20;
/// Discord's Slack-compatible endpoint refuses more than 2,000.
const MESSAGE_CHARS: usize = 1_900;
/// How much of a refusal is read.
const REFUSAL_BYTES: usize = 2_000;
const FIRST_RETRY: TimeDelta = TimeDelta::seconds(10);
const LONGEST_RETRY: TimeDelta = TimeDelta::minutes(30);
/// Older news is still in the inbox, but no longer worth a chat message.
const GIVE_UP_AFTER: TimeDelta = TimeDelta::hours(24);

pub struct ChatSender {
    services: Arc<Services>,
}

/// Why a post did not arrive.
pub(crate) struct PostError {
    pub message: String,
    /// The chat refuses this very text, so sending it again would not help.
    is_about_text: bool,
    retry_after: Option<TimeDelta>,
}

impl ChatSender {
    pub(crate) fn new(services: Arc<Services>) -> Self {
        Self { services }
    }

    /// Posts what is waiting in as few messages as it fits, unless the last attempt failed too lately.
    pub async fn deliver(&self) -> Result<()> {
        let now = self.services.store.now();
        let mut db = self.services.store.read().await?;
        let webhook: Option<(SecretString, u32)> = db
            .optional(sql!("SELECT url, failures FROM chat_webhook WHERE COALESCE(retry_at, 0) <= ?", now))
            .await?;
        let Some((url, failures)) = webhook else { return Ok(()) };
        let waiting = sql!(
            " JOIN chat_outbox ON chat_outbox.notice_seq = n.seq ORDER BY n.seq LIMIT ?",
            NOTICES_PER_MESSAGE
        );
        let notices: Vec<Notice> = db.all(select(None).then(waiting)).await?;
        drop(db);
        if notices.is_empty() {
            return Ok(());
        }

        let (news, old): (Vec<_>, Vec<_>) = notices.iter().partition(|notice| {
            notice.state != NoticeState::Stale && now - notice.created_at < GIVE_UP_AFTER
        });
        let Progress { mut done, sent, refusal } = self.post_notices(&url, &news).await;
        done.extend(old.iter().map(|notice| notice.seq));

        let mut tx = self.services.store.write().await?;
        tables::chat::dequeue(&mut tx, &done).await?;
        if sent {
            tables::chat::note_sent(&mut tx, &url).await?;
        }
        if let Some(refusal) = refusal {
            tables::chat::set_error(&mut tx, &url, &refusal.message).await?;
            if !refusal.is_about_text {
                let doubled = (FIRST_RETRY * (1 << failures.min(10))).min(LONGEST_RETRY);
                let retry_at = now + refusal.retry_after.unwrap_or(doubled);
                tables::chat::retry_at(&mut tx, &url, retry_at).await?;
            }
        }
        tx.commit().await
    }

    /// A message that is refused for its text is sent again line by line, so that one line cannot hold
    /// up the others.
    async fn post_notices(&self, url: &SecretString, notices: &[&Notice]) -> Progress {
        let mut messages = VecDeque::<Vec<(i64, String)>>::new();
        for notice in notices {
            let line = chat_line(notice).chars().take(MESSAGE_CHARS).collect::<String>();
            match messages.back_mut() {
                Some(last) if length(last) + line.encode_utf16().count() <= MESSAGE_CHARS => {
                    last.push((notice.seq, line))
                }
                _ => messages.push_back(vec![(notice.seq, line)]),
            }
        }
        let mut posted = Progress::default();
        while let Some(lines) = messages.pop_front() {
            let text = lines.iter().map(|(_, line)| line.as_str()).collect::<Vec<_>>().join("\n");
            match self.post(url, &text).await {
                Ok(()) => posted.sent = true,
                Err(refusal) if !refusal.is_about_text => {
                    return Progress { refusal: Some(refusal), ..posted };
                }
                Err(_) if lines.len() > 1 => {
                    lines.into_iter().rev().for_each(|line| messages.push_front(vec![line]));
                    continue;
                }
                Err(refusal) => {
                    let message = format!("{} That notice was left out; the inbox has it.", refusal.message);
                    posted.refusal = Some(PostError { message, ..refusal });
                }
            }
            posted.done.extend(lines.iter().map(|(seq, _)| seq));
        }
        posted
    }

    pub(crate) async fn post(&self, url: &SecretString, text: &str) -> Result<(), PostError> {
        // `verbatim` keeps Slack from turning an `@channel` in a title into a mention.
        let blocks: Vec<_> = text.lines().map(|line| json!({ "type": "section", "text": { "type": "mrkdwn", "text": line, "verbatim": true } })).collect();
        let body = json!({ "text": text, "blocks": blocks, "unfurl_links": false });
        match self.services.http.post(url.expose_secret()).json(&body).send().await {
            Ok(response) if response.status().is_success() => Ok(()),
            Ok(response) => Err(PostError::of(response).await),
            Err(error) => Err(PostError {
                message: format!(
                    "The webhook cannot be reached: {}. Check its URL and the network.",
                    root_cause(&error.without_url())
                ),
                is_about_text: false,
                retry_after: None,
            }),
        }
    }
}

#[derive(Default)]
struct Progress {
    /// The notices that need no further attempt.
    done: Vec<i64>,
    sent: bool,
    refusal: Option<PostError>,
}

impl PostError {
    /// Slack gives the cause in the body, such as `channel_is_archived`.
    async fn of(mut response: reqwest::Response) -> Self {
        let status = response.status();
        let retry_after =
            response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse::<u32>().ok());
        let body = response.chunk().await.ok().flatten().unwrap_or_default();
        let body = String::from_utf8_lossy(&body[..body.len().min(REFUSAL_BYTES)]);
        let mut said = body.trim().lines().next().unwrap_or_default().to_owned();
        // A server may repeat the address that it was asked for, which is the secret.
        let url = response.url();
        for part in url.path().split('/').chain(url.query().unwrap_or_default().split(['&', '='])) {
            if part.len() >= 6 {
                said = said.replace(part, "…");
            }
        }
        let said = if said.is_empty() { said } else { format!(": {}", quoted(&said, 200)) };
        let hint = match status.as_u16() {
            400 | 413 => "It does not take that message.",
            429 => "It asks for a pause; posting goes on by itself.",
            500.. => "The chat is in trouble; posting goes on by itself.",
            _ => "Check the webhook and its channel in the chat's settings.",
        };
        Self {
            message: format!("The webhook answered {status}{said}. {hint}"),
            is_about_text: matches!(status.as_u16(), 400 | 413),
            retry_after: retry_after.map(|seconds| TimeDelta::seconds(seconds.into()).min(GIVE_UP_AFTER)),
        }
    }
}

/// Counts as chats do, in UTF-16, with a line break after each line.
fn length(lines: &[(i64, String)]) -> usize {
    lines.iter().map(|(_, line)| line.encode_utf16().count() + 1).sum()
}

fn chat_line(notice: &Notice) -> String {
    let pr = notice.pr.as_ref().map(|pr| format!("<{}|#{}> ", pr.url, pr.number)).unwrap_or_default();
    let held = notice
        .held
        .as_ref()
        .map(|why| format!(". No agent was woken: {}.", escaped(why)))
        .unwrap_or_default();
    let lead = if notice.to.id == notice.about.id {
        String::new()
    } else {
        format!(" (lead: {})", escaped(&notice.to.title))
    };
    format!("{pr}{}: {}{lead}{held}", escaped(&notice.about.title), escaped(&summary(&notice.signals)))
}

/// Slack's three control characters. Other chats take `@all` and `[text](url)` from plain text, so a
/// zero-width space breaks those up.
fn escaped(text: &str) -> String {
    let text = one_line(text, 180).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace('@', "@\u{200b}").replace("](", "]\u{200b}(")
}
