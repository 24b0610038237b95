//! Why a PR is its agent's turn: logs, comments on GitHub and conflicts, and who is told of them.

mod checks;
mod comments;
mod conflicts;
mod routing;

use crewdeck_model::TimeDelta;
use crewdeck_model::cause::Cause;
use crewdeck_model::id::ThreadId;
use crewdeck_model::person::Role;
use crewdeck_standin::github::{Check, Pr, failed_log};

use crate::rig::*;

/// Returns a rig that has read the PR of one worker, and that worker.
async fn watched() -> (Rig, ThreadId) {
    let rig = Rig::new().await;
    let worker = rig.worker(Some(&rig.lead("Lead").await), "fix").await;
    rig.refresh().await;
    (rig, worker)
}

fn failing(name: &str, printed: &str) -> Check {
    Check { log: Some(failed_log("npm test", printed)), ..Check::new(name, "FAILURE") }
}

impl Rig {
    async fn causes(&self, thread: &ThreadId) -> Vec<Cause> {
        self.engine.pr_causes(&self.admin, &self.pr(thread).await.id).await.unwrap()
    }

    /// Returns the title and the text of each cause of the newest notice.
    async fn last_causes(&self) -> Vec<String> {
        let causes = self.notices().await.pop().unwrap().causes;
        causes.iter().map(|cause| format!("{}: {}", cause.title, cause.whole_text())).collect()
    }
}
