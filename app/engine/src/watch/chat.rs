//! Setting the chat webhook. Its URL is a secret: no page, log or message shows it.

use crewdeck_http::private_url;
use crewdeck_model::Time;
use crewdeck_model::limits::URL_CHARS;
use crewdeck_model::person::Need;
use secrecy::{ExposeSecret, SecretString};

use crate::chat::ChatSender;
use crate::store::tables;
use crate::store::tables::audit;
use crate::store::tables::audit::Topic;
use crate::{Caller, Engine, Error, Result, boxed};

pub struct ChatStatus {
    /// The server that the URL names.
    pub host: String,
    pub waiting: u64,
    pub sent_at: Option<Time>,
    pub error: Option<String>,
}

impl Engine {
    /// `None` switches it off, and drops what was waiting.
    #[boxed]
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
        tables::chat::set_webhook(&mut tx, url.as_ref().map(|url| url.as_str().into())).await?;
        let words = if url.is_some() { "set the chat webhook" } else { "removed the chat webhook" };
        audit::record(&mut tx, Some(&caller.id), Topic::Settings, words.into()).await?;
        tx.commit().await
    }

    #[boxed]
    pub async fn chat_status(&self, caller: &Caller) -> Result<Option<ChatStatus>> {
        caller.require(Need::Admin, "see the chat webhook")?;
        let row: Option<(SecretString, _, _, _)> = self
            .read()
            .await?
            .optional(sql!(
                "SELECT url, (SELECT COUNT(*) FROM chat_outbox), sent_at, error FROM chat_webhook"
            ))
            .await?;
        Ok(row.map(|(url, waiting, sent_at, error)| {
            let host =
                private_url(url.expose_secret()).ok().and_then(|url| url.host_str().map(str::to_owned));
            ChatStatus { host: host.unwrap_or_default(), waiting, sent_at, error }
        }))
    }

    #[boxed]
    pub async fn send_chat_test(&self, caller: &Caller) -> Result<()> {
        caller.require(Need::Admin, "test the chat webhook")?;
        let url: Option<SecretString> =
            self.read().await?.value(sql!("SELECT url FROM chat_webhook")).await?;
        let url = url.ok_or(Error::Conflict("No chat webhook is set. Save one first.".into()))?;
        ChatSender::new(self.services.clone())
            .post(&url, "Crewdeck will post here when a watched pull request breaks or finishes.")
            .await
            .map_err(|refusal| Error::Conflict(refusal.message))?;
        let mut tx = self.write().await?;
        tables::chat::note_sent(&mut tx, &url).await?;
        tx.commit().await
    }
}
