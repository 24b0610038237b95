//! What a request can do to a history: add its own new user turns, or purge it.

use crewdeck_model::history::Kind;
use crewdeck_model::id::{MessageId, ThreadId};
use crewdeck_model::limits::{MESSAGE_CHARS, MESSAGE_ID_CHARS, MESSAGES_PER_POST};
use crewdeck_model::person::Need;
use crewdeck_model::text::{number, one_line};

use super::{Message, append, words};
use crate::audit::{self, Topic};
use crate::board::project;
use crate::ids::new_id;
use crate::{Caller, Engine, Error, Result, threads};

/// A user turn from a request. No other role has a way in.
#[derive(Debug, Clone)]
pub struct Posted {
    pub id: Option<String>,
    pub content: String,
}

impl Engine {
    /// Gives those that were new. One whose id is stored already is ignored, whatever it says.
    pub async fn post_turns(
        &self,
        caller: &Caller,
        id: &ThreadId,
        turns: Vec<Posted>,
    ) -> Result<Vec<Message>> {
        let mut tx = self.write().await?;
        caller
            .require(Need::Owner(&threads::get_untrashed(&mut tx, id).await?.owner_id), "post to a thread")?;
        if turns.len() > MESSAGES_PER_POST {
            return Err(Error::Invalid(format!(
                "The post has too many user turns: the limit is {}. Send only the new ones.",
                number(MESSAGES_PER_POST as u64)
            )));
        }
        let mut added = Vec::new();
        for Posted { id: given, content } in turns {
            let message_id = checked_id(given)?;
            if let Some(seq) = append::add(&mut tx, id, &message_id, Kind::User, &content).await? {
                check_content(&content)?;
                added.push(Message::posted(seq, message_id, content, tx.now));
            }
        }
        if !added.is_empty() {
            let now = tx.now;
            words::add(&mut tx, id, added.iter().map(|message| message.text.as_str())).await?;
            append::note_human(&mut tx, id, now).await?;
            project(&mut tx, vec![id.clone()]).await?;
        }
        tx.commit().await?;
        Ok(added)
    }

    /// Removes every row for good. What was read of its transcripts is not read again.
    pub async fn purge_history(&self, caller: &Caller, id: &ThreadId) -> Result<()> {
        let mut tx = self.write().await?;
        let thread = threads::get(&mut tx, id).await?;
        caller.require_self(&thread.owner_id, "purge a thread's history")?;
        for statement in [
            "DELETE FROM history WHERE thread_id = ?",
            "DELETE FROM history_words WHERE thread_id = ?",
            "UPDATE agent_sessions SET opening = NULL WHERE thread_id = ?",
            "UPDATE threads SET opening = NULL WHERE id = ?",
        ] {
            tx.run(sql!(statement, id)).await?;
        }
        audit::record(
            &mut tx,
            Some(&caller.id),
            Topic::Thread,
            format!("purged the history of {}", audit::named(&thread)),
        )
        .await?;
        tx.commit().await
    }
}

fn checked_id(given: Option<String>) -> Result<MessageId> {
    match given.filter(|id| !id.is_empty()) {
        None => new_id(),
        Some(id) if one_line(&id, MESSAGE_ID_CHARS) == id => Ok(id.into()),
        Some(_) => Err(Error::Invalid(format!(
            "A message's id must be one line of at most {MESSAGE_ID_CHARS} characters. Nothing was stored."
        ))),
    }
}

fn check_content(content: &str) -> Result<()> {
    let problem = match content.chars().count() {
        _ if content.trim().is_empty() => "is empty".to_owned(),
        length if length > MESSAGE_CHARS => {
            format!("is too long: the limit is {} characters", number(MESSAGE_CHARS as u64))
        }
        _ => return Ok(()),
    };
    Err(Error::Invalid(format!("A user turn's content {problem}. Nothing was stored.")))
}
