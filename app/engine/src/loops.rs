//! All that runs in the background, put together.

use std::sync::Arc;
use std::time::Duration;

use crate::chat::ChatSender;
use crate::fleet::{Fleet, ForwardedCall};
use crate::poller::Poller;
use crate::retention::Retention;
use crate::services::Services;
use crate::test_counter::TestCounter;
use crate::{Engine, Result, boxed, forwarding};

const PULSE_EVERY: Duration = Duration::from_secs(2);

/// An engine's loops. Each does its work in steps, which can also be taken one at a time.
pub struct Loops {
    pub poller: Arc<Poller>,
    pub fleet: Arc<Fleet>,
    pub chat: ChatSender,
    pub retention: Retention,
    pub test_counter: TestCounter,
    services: Arc<Services>,
}

impl Engine {
    pub fn loops(&self) -> Loops {
        Loops {
            poller: self.poller.clone(),
            fleet: self.fleet.clone(),
            chat: ChatSender::new(self.services.clone()),
            retention: Retention::new(self.services.clone()),
            test_counter: TestCounter::new(self.services.clone()),
            services: self.services.clone(),
        }
    }
}

impl Loops {
    /// Runs every loop, and never returns. A step that fails is logged, counted and tried again.
    #[boxed]
    pub async fn run(self) {
        let (poller, fleet) = (self.poller.clone(), self.fleet.clone());
        let answer = move |call| answer_forwarded(poller.clone(), fleet.clone(), call);
        let services = &self.services;
        tokio::join!(
            self.fleet.run(),
            self.poller.run(),
            forwarding::serve(services, answer),
            self.keep_pulsing(),
            services.after_each_change(|| self.step_as_poller("usage", self.retention.drop_old_usage())),
            services.after_each_change(|| self.step_as_poller("chat", self.chat.deliver())),
            services
                .after_each_change(|| self.step_as_poller("tests", Box::pin(self.test_counter.count_due()))),
        );
    }

    async fn keep_pulsing(&self) {
        loop {
            self.services.clock_monitor.pulse();
            tokio::time::sleep(PULSE_EVERY).await;
        }
    }

    /// Of several servers on one store, only the one that polls takes the step.
    async fn step_as_poller(&self, task: &'static str, step: impl Future<Output = Result<()>>) {
        let if_poller = async { if self.poller.is_here().await? { step.await } else { Ok(()) } };
        self.services.tasks.step(task, if_poller).await;
    }
}

async fn answer_forwarded(
    poller: Arc<Poller>,
    fleet: Arc<Fleet>,
    call: ForwardedCall,
) -> Result<serde_json::Value> {
    match call {
        ForwardedCall::Refresh => forwarding::to_json(poller.full_pass().await?),
        ForwardedCall::OnHost(host, job) => fleet.run_forwarded(&host, *job).await,
    }
}
