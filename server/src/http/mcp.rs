//! `/mcp`.

use std::sync::Arc;

use async_trait::async_trait;
use axum::http::request::Parts;
use crewdeck_cli::mcp::{Backend, Tools};
use crewdeck_engine::{Caller, Engine};
use crewdeck_host::calls::{Call, Origin};
use crewdeck_model::history::Agent;
use crewdeck_system::Environment;
use rmcp::RoleServer;
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::Value;

use super::calls;

const LARGEST_REQUEST: usize = 16 << 20;

/// It keeps no session, so that any replica can answer any request.
pub fn service(engine: &Engine) -> StreamableHttpService<Tools, NeverSessionManager> {
    let tools = Tools(Arc::new(InServer(engine.clone())));
    // The server's own guard has checked the Host and the Origin.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .disable_allowed_origins()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(LARGEST_REQUEST);
    StreamableHttpService::new(move || Ok(tools.clone()), Arc::default(), config)
}

struct InServer(Engine);

#[async_trait]
impl Backend for InServer {
    fn origin(&self, meta: &Value, context: &RequestContext<RoleServer>) -> Origin {
        let parts = context.extensions.get::<Parts>();
        let thread = parts.and_then(|parts| parts.headers.get("crewdeck-thread")?.to_str().ok());
        // The server's own environment and process say nothing of who calls it.
        let named_by =
            |agent: &Agent| crewdeck_agents::cli(*agent).calling_session(meta, &Environment::default(), None);
        Origin {
            thread: thread.map(|id| id.to_owned().into()),
            own_id: Agent::ALL.iter().find_map(named_by),
            location: None,
        }
    }

    async fn answer(&self, call: Call, context: &RequestContext<RoleServer>) -> Result<Value, String> {
        let parts = context.extensions.get::<Parts>();
        let caller = parts.and_then(|parts| parts.extensions.get::<Caller>()).ok_or("Sign in first.")?;
        calls::answer(call, &self.0, caller).await.map_err(|error| error.report())
    }
}
