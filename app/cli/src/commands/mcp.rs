//! `crewdeck mcp`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use crewdeck_host::calls::{Call, Origin};
use crewdeck_host::{calling_session, locate};
use crewdeck_model::history::Agent;
use crewdeck_system::Environment;
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServiceExt};
use serde_json::Value;

use crate::client::Client;
use crate::flags::McpFlags;
use crate::mcp::{Backend, Tools};

pub async fn mcp(McpFlags { agent, folder }: McpFlags) -> Result<()> {
    let env = Environment::of_this_process();
    let backend = BesideAgent { agent, data_dir: folder.resolve(&env)?, env };
    Tools(Arc::new(backend)).serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}

/// It finds the server anew for each call, since that may start later, or restart.
struct BesideAgent {
    agent: Option<Agent>,
    env: Environment,
    data_dir: PathBuf,
}

#[async_trait]
impl Backend for BesideAgent {
    fn agent(&self) -> Option<Agent> {
        self.agent
    }

    fn origin(&self, meta: &Value, _: &RequestContext<RoleServer>) -> Origin {
        let location = std::env::current_dir().ok().and_then(|here| locate(&here));
        Origin { thread: None, own_id: calling_session(self.agent, meta, &self.env), location }
    }

    async fn answer(&self, call: Call, _: &RequestContext<RoleServer>) -> Result<Value, String> {
        let client = Client::for_agent(&self.env, &self.data_dir).map_err(|error| error.to_string())?;
        client.ask(&call).await.map_err(|error| error.to_string())
    }
}
