//! One press, one effect. A form that arrives again, at any server, gets the first one's answer.

use std::time::Duration;

use crewdeck_model::live::Done;
use tokio::time::Instant;

use crate::ids::sha256;
use crate::store::{Json, tables};
use crate::{Caller, Engine, Error, Result, boxed};

const LOOK_EVERY: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// Names one sending of one form. The same key with other fields is another press.
pub struct Press(String);

impl Press {
    pub fn new(caller: &Caller, action: &str, form: &str) -> Self {
        Self(sha256(&format!("{} {action} {form}", caller.id)))
    }
}

impl Engine {
    /// Returns `None` to the first that asks, which must then act and call [`Engine::end_press`]. Any other
    /// waits for that one's answer.
    #[boxed]
    pub async fn begin_press(&self, press: &Press) -> Result<Option<Done>> {
        let began = Instant::now();
        while began.elapsed() < LONGEST_WAIT {
            let stored = sql!("SELECT answer FROM presses WHERE hash = ?", press.0);
            let answer: Option<Option<Json<Done>>> = self.read().await?.value(stored).await?;
            match answer {
                Some(Some(Json(done))) => {
                    return Ok(Some(self.recent_secrets.find(&press.0).unwrap_or(done)));
                }
                Some(None) => tokio::time::sleep(LOOK_EVERY).await,
                None => match self.claim_press(press).await {
                    Ok(false) => {}
                    // On a full disk, the actions that make room must still work.
                    Ok(true) | Err(Error::Store(_)) => return Ok(None),
                    Err(error) => return Err(error),
                },
            }
        }
        Err(Error::Conflict(
            "That was sent already, and has not ended. Reload the page to see how it stands.".into(),
        ))
    }

    async fn claim_press(&self, press: &Press) -> Result<bool> {
        let mut tx = self.write().await?;
        let is_first = tables::presses::insert(&mut tx, &press.0).await?;
        tx.commit().await.map(|()| is_first)
    }

    /// `done` is `None` when the action was refused. It may then be sent again.
    #[boxed]
    pub async fn end_press(&self, press: &Press, done: Option<&Done>) -> Result<()> {
        let mut tx = self.write().await?;
        match done {
            Some(done) => {
                let mut stored = done.clone();
                if let Some(secret) = &mut stored.secret {
                    self.recent_secrets.keep(&press.0, done);
                    secret.text = None;
                }
                tables::presses::set_answer(&mut tx, &press.0, stored).await?;
            }
            None => tables::presses::delete(&mut tx, &press.0).await?,
        }
        tx.commit().await
    }
}
