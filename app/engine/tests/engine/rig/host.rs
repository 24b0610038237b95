//! The real local host, with the answers and delays that a test's setup asks for.

use std::sync::atomic::Ordering;

use crewdeck_host::{Host, HostError, LocalHost, Reply, Request, RunStatus};

use super::Setup;

/// Every request and reply crosses the host seam as JSON, as it would cross a network.
pub struct TestHost {
    pub local: LocalHost,
    pub setup: Setup,
}

#[async_trait::async_trait]
impl Host for TestHost {
    async fn call(&self, request: Request) -> Result<Reply, HostError> {
        if let Some(runs) = &self.setup.played_runs {
            let mut runs = runs.lock().unwrap();
            match request {
                Request::StartRun(order) => {
                    runs.push((order, None));
                    return Ok(Reply::StartRun(()));
                }
                Request::RunStatus(id) => {
                    let end = runs.iter().find(|(order, _)| order.run == id).and_then(|(_, end)| end.clone());
                    return Ok(Reply::RunStatus(RunStatus { own_id: None, end }));
                }
                _ => {}
            }
        }
        match request {
            Request::TryMerge(_) => _ = self.setup.trial_merges.fetch_add(1, Ordering::SeqCst),
            Request::Workspace(_) => tokio::time::sleep(self.setup.workspace_delay).await,
            _ => {}
        }
        let mut reply =
            self.local.call(serde_json::from_str(&serde_json::to_string(&request).unwrap()).unwrap()).await;
        match &mut reply {
            Ok(Reply::Agents(agents)) => agents.installed = self.setup.installed_agents.clone(),
            Ok(Reply::Inspect(_)) => {
                let barrier = self.setup.held_inspection.lock().unwrap().take();
                if let Some(barrier) = barrier {
                    barrier.wait().await;
                    barrier.wait().await;
                }
            }
            _ => {}
        }
        serde_json::from_str(&serde_json::to_string(&reply).unwrap()).unwrap()
    }
}
