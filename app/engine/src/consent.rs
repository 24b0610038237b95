//! A person's answer on being measured.

use crewdeck_model::consent::{Answer, Decision, Signals, decide};

use crate::store::tables;
use crate::store::tables::people;
use crate::{Caller, Engine, Result, boxed};

impl Engine {
    pub fn consent_decision(&self, caller: &Caller, signals: Signals) -> Decision {
        decide(caller.consent, signals, self.now())
    }

    /// `None` forgets the answer. A refusal also deletes what was measured. Returns the caller as they are now.
    #[boxed]
    pub async fn answer_consent(&self, caller: &Caller, answer: Option<Answer>) -> Result<Caller> {
        let mut tx = self.write().await?;
        tables::people::set_consent(&mut tx, &caller.id, answer).await?;
        if answer == Some(Answer::Denied) {
            tables::usage_events::delete_where(&mut tx, sql!("person_id = ?", caller.id)).await?;
        }
        let caller = people::get(&mut tx, &caller.id).await?;
        tx.commit().await?;
        Ok(caller)
    }
}
