//! What a request can do to a history: add its own new user turns.

use crewdeck_model::history::Kind;
use crewdeck_model::id::{MessageId, ThreadId};
use crewdeck_model::limits::{MESSAGE_CHARS, MESSAGE_ID_CHARS, MESSAGES_PER_POST};
use crewdeck_model::person::Need;
use crewdeck_model::text::{number, one_line};
use crewdeck_model::thread::Thread;

use super::Message;
use crate::ids::new_id;
use crate::steps::{purged, search_index};
use crate::store::tables::threads;
use crate::store::{Tx, tables};
use crate::{Caller, Engine, Error, Result, boxed};

/// A user turn from a request. No other role has a way in.
#[derive(Debug, Clone)]
pub struct Posted {
    pub id: Option<String>,
    pub content: String,
}

impl Engine {
    /// Returns those that were new. One whose id is stored already is ignored, whatever it says.
    #[boxed]
    pub async fn post_turns(
        &self,
        caller: &Caller,
        id: &ThreadId,
        turns: Vec<Posted>,
    ) -> Result<Vec<Message>> {
        let mut tx = self.write().await?;
        caller
            .require(Need::Owner(&threads::get_untrashed(&mut tx, id).await?.owner_id), "post to a thread")?;
        let added = add_turns(&mut tx, id, turns, None).await?;
        tx.commit().await?;
        Ok(added)
    }

    /// Keeps a card for the thread's current PR in its history, under the PR's id. Returns the thread.
    #[boxed]
    pub async fn attach_pr_card(&self, caller: &Caller, id: &ThreadId) -> Result<Thread> {
        let mut tx = self.write().await?;
        let thread = threads::get_untrashed(&mut tx, id).await?;
        caller.require(Need::Owner(&thread.owner_id), "post to a thread")?;
        if let Some(pr) = &thread.pr {
            let text = format!("[pr] PR #{}: {}", pr.reference.number, pr.reference.url());
            if tables::history::insert(&mut tx, id, &pr.id.to_string().into(), Kind::Activity, &text)
                .await?
                .is_some()
            {
                tx.commit().await?;
            }
        }
        Ok(thread)
    }
}

/// `sender` names the agent that wrote them, if no person did. Returns those that were new.
#[boxed]
pub async fn add_turns(
    tx: &mut Tx<'_>,
    id: &ThreadId,
    turns: Vec<Posted>,
    sender: Option<String>,
) -> Result<Vec<Message>> {
    if turns.len() > MESSAGES_PER_POST {
        return Err(Error::Invalid(format!(
            "The post has too many user turns: the limit is {}. Send only the new ones.",
            number(MESSAGES_PER_POST as u64)
        )));
    }
    let mut added = Vec::new();
    for Posted { id: given, content } in turns {
        let may_be_resent = given.is_some();
        let message_id = checked_id(given)?;
        if may_be_resent && purged::is_purged_post(tx, id, &message_id, &content).await? {
            continue;
        }
        if let Some(seq) = tables::history::insert(tx, id, &message_id, Kind::User, &content).await? {
            check_content(&content)?;
            added.push(Message::posted(seq, message_id, content, tx.now));
        }
    }
    if !added.is_empty() {
        let now = tx.now;
        search_index::add(tx, id, added.iter().map(|message| message.text.as_str())).await?;
        match sender {
            None => tables::threads::note_human_turn(tx, id, now).await?,
            Some(sender) => tables::history::set_sender(tx, id, added[0].seq, &sender).await?,
        }
    }
    Ok(added)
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

pub fn check_content(content: &str) -> Result<()> {
    let problem = match content.chars().count() {
        _ if content.trim().is_empty() => "is empty".to_owned(),
        length if length > MESSAGE_CHARS => {
            format!("is too long: the limit is {} characters", number(MESSAGE_CHARS as u64))
        }
        _ => return Ok(()),
    };
    Err(Error::Invalid(format!("A user turn's content {problem}. Nothing was stored.")))
}
