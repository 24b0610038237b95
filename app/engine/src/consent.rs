//! A person's answer on being measured.

use crewdeck_model::consent::{Answer, REVISION, Signals, Verdict, gate};

use crate::{Caller, Engine, Result, people};

impl Engine {
    pub fn verdict(&self, caller: &Caller, signals: Signals) -> Verdict {
        gate(caller.consent, signals, self.now())
    }

    /// `None` forgets the answer. A refusal also deletes what was measured. Gives the caller as they are now.
    pub async fn answer_consent(&self, caller: &Caller, answer: Option<Answer>) -> Result<Caller> {
        let mut tx = self.write().await?;
        tx.run(sql!(
            "UPDATE people SET consent = ?, consent_at = ?, consent_revision = ? WHERE id = ?",
            answer,
            answer.map(|_| tx.now),
            answer.map(|_| REVISION),
            caller.id
        ))
        .await?;
        if answer == Some(Answer::Denied) {
            tx.run(sql!("DELETE FROM usage_events WHERE person_id = ?", caller.id)).await?;
        }
        let caller = people::get(&mut tx, &caller.id).await?;
        tx.announce();
        tx.commit().await?;
        Ok(caller)
    }
}
