//! The Slack-compatible outgoing webhook. Its URL is a secret: no page, log or message shows it.

use crewdeck_model::limits::URL_CHARS;
use crewdeck_model::person::Need;
use crewdeck_model::text::one_line;
use crewdeck_model::watch::{Notice, NoticeState, summary};
use crewdeck_model::{Time, TimeDelta};
use serde_json::json;

use super::inbox::select;
use crate::audit::{self, Topic};
use crate::error::root_cause;
use crate::http::private_url;
use crate::{Caller, Engine, Error, Result};

const NOTICES_PER_MESSAGE: usize = 20;
const FIRST_RETRY: TimeDelta = TimeDelta::seconds(10);
const LONGEST_RETRY: TimeDelta = TimeDelta::minutes(30);
/// Older news is still in the inbox, but no longer worth a chat message.
const GIVE_UP_AFTER: TimeDelta = TimeDelta::hours(24);

pub struct ChatStatus {
    /// The server that the URL names.
    pub host: String,
    pub waiting: u64,
    pub sent_at: Option<Time>,
    pub error: Option<String>,
}

impl Engine {
    /// `None` switches it off, and drops what was waiting.
    pub async fn set_chat_webhook(&self, caller: &Caller, url: Option<&str>) -> Result<()> {
        caller.require(Need::Admin, "set the chat webhook")?;
        let checked = |url: &str| {
            if url.len() > URL_CHARS {
                Err(format!("it is longer than {URL_CHARS} characters"))
            } else {
                private_url(url)
            }
        };
        let url = url
            .map(checked)
            .transpose()
            .map_err(|cause| Error::Invalid(format!("That webhook cannot be used: {cause}.")))?;
        let mut tx = self.write().await?;
        tx.run(sql!("DELETE FROM chat_webhook")).await?;
        let words = if url.is_some() { "set the chat webhook" } else { "removed the chat webhook" };
        audit::record(&mut tx, Some(&caller.id), Topic::Settings, words.into()).await?;
        match url {
            Some(url) => {
                tx.run(sql!("INSERT INTO chat_webhook (id, url) VALUES (1, ?)", url.as_str())).await?
            }
            None => tx.run(sql!("DELETE FROM chat_outbox")).await?,
        };
        tx.announce();
        tx.commit().await
    }

    pub async fn chat_status(&self, caller: &Caller) -> Result<Option<ChatStatus>> {
        caller.require(Need::Admin, "see the chat webhook")?;
        let row: Option<(String, _, _, _)> = self
            .read()
            .await?
            .optional(sql!(
                "SELECT url, (SELECT COUNT(*) FROM chat_outbox), sent_at, error FROM chat_webhook"
            ))
            .await?;
        Ok(row.map(|(url, waiting, sent_at, error)| {
            let host = private_url(&url).ok().and_then(|url| url.host_str().map(str::to_owned));
            ChatStatus { host: host.unwrap_or_default(), waiting, sent_at, error }
        }))
    }

    pub async fn send_chat_test(&self, caller: &Caller) -> Result<()> {
        caller.require(Need::Admin, "test the chat webhook")?;
        let url: Option<String> = self.read().await?.value(sql!("SELECT url FROM chat_webhook")).await?;
        let url = url.ok_or(Error::Conflict("No chat webhook is set. Save one first.".into()))?;
        self.post_to_chat(&url, "Crewdeck will post here when a watched pull request breaks or finishes.")
            .await
            .map_err(Error::Conflict)?;
        let mut tx = self.write().await?;
        tx.run(sql!(
            "UPDATE chat_webhook SET failures = 0, retry_at = NULL, error = NULL, sent_at = ?",
            tx.now
        ))
        .await?;
        tx.announce();
        tx.commit().await
    }

    /// Posts what is waiting as one message, unless the last attempt failed too lately.
    pub async fn deliver_to_chat(&self) -> Result<()> {
        let now = self.now();
        let mut db = self.read().await?;
        let webhook: Option<(String, u32)> = db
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

        let still_news = notices
            .iter()
            .filter(|notice| notice.state != NoticeState::Stale && now - notice.created_at < GIVE_UP_AFTER);
        let text = still_news.map(chat_line).collect::<Vec<_>>().join("\n");
        let outcome = if text.is_empty() { Ok(()) } else { self.post_to_chat(&url, &text).await };
        let mut tx = self.write().await?;
        match outcome {
            Ok(()) => {
                tx.run(sql!(
                    "DELETE FROM chat_outbox WHERE notice_seq IN (?)",
                    Vec::from_iter(notices.iter().map(|notice| notice.seq))
                ))
                .await?;
                if !text.is_empty() {
                    tx.run(sql!(
                        "UPDATE chat_webhook SET failures = 0, retry_at = NULL, error = NULL, sent_at = ?",
                        now
                    ))
                    .await?;
                }
            }
            Err(error) => {
                let retry_at = now + (FIRST_RETRY * (1 << failures.min(10))).min(LONGEST_RETRY);
                tx.run(sql!(
                    "UPDATE chat_webhook SET failures = failures + 1, retry_at = ?, error = ? WHERE url = ?",
                    retry_at,
                    error,
                    url
                ))
                .await?;
            }
        }
        tx.announce();
        tx.commit().await
    }

    async fn post_to_chat(&self, url: &str, text: &str) -> Result<(), String> {
        // `verbatim` keeps Slack from turning an `@channel` in a title into a mention.
        let blocks: Vec<_> = text.lines().map(|line| json!({ "type": "section", "text": { "type": "mrkdwn", "text": line, "verbatim": true } })).collect();
        let body = json!({ "text": text, "blocks": blocks, "unfurl_links": false });
        match self.0.http.post(url).json(&body).send().await {
            Ok(response) if response.status().is_success() => Ok(()),
            Ok(response) => Err(format!(
                "The webhook answered {}. Check its URL in the chat's settings.",
                response.status()
            )),
            Err(error) => Err(format!(
                "The webhook cannot be reached: {}. Check its URL and the network.",
                root_cause(&error.without_url())
            )),
        }
    }
}

fn chat_line(notice: &Notice) -> String {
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
    format!(
        "<{}|#{}> {}: {}{lead}{held}",
        notice.pr_url,
        notice.pr_number,
        escaped(&notice.about.title),
        escaped(&summary(&notice.signals))
    )
}

/// Slack's three control characters. Other chats take `@all` and `[text](url)` from plain text, so a
/// zero-width space breaks those up.
fn escaped(text: &str) -> String {
    let text = one_line(text, 180).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace('@', "@\u{200b}").replace("](", "]\u{200b}(")
}
