//! Asking for a pass, by hand or by a webhook.

use crewdeck_github::webhook::WebhookEvent;
use crewdeck_model::person::Need;

pub use crate::poller::Report;
use crate::{Caller, Engine, Result, boxed};

impl Engine {
    /// Waits for a full pass that begins after this call. Callers who wait together share one.
    #[boxed]
    pub async fn refresh(&self, caller: &Caller) -> Result<Report> {
        caller.require(Need::Member, "start a refresh")?;
        self.poller.refresh().await
    }

    /// The server calls this once it has checked a delivery's signature. Returns how many PRs it may be about.
    #[boxed]
    pub async fn poll_sooner(&self, event: &WebhookEvent) -> Result<usize> {
        self.poller.poll_sooner(event).await
    }
}
