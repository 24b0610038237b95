//! The MCP server, on stdio and at `/mcp`.

use std::path::PathBuf;
use std::sync::Arc;

use axum::http::request::Parts;
use crewdeck_engine::agents::tools::{Origin, Tool};
use crewdeck_engine::host::{calling_session, locate};
use crewdeck_engine::{Caller, Engine, Environment};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;

use crate::calls::Call;
use crate::client::Client;

const INSTRUCTIONS: &str = "Crewdeck tracks coding agents as threads. As a lead, hand work out with thread_spawn and end your turn: \
    a line that opens with [pr] tells you when a worker's pull request breaks or finishes, and thread_send gives the worker the fix. \
    As a worker, call thread_pr once you have opened a pull request. Merging stays with the user.";
const READ_ONLY: [&str; 2] = ["thread_list", "thread_brief"];
const LARGEST_REQUEST: usize = 16 << 20;

#[derive(Clone)]
pub enum Tools {
    InServer(Engine),
    /// Beside an agent. It finds the server anew for each call, since that may start later, or restart.
    Beside {
        env: Environment,
        data_dir: PathBuf,
    },
}

/// It keeps no session, so that any replica can answer any request.
pub fn over_http(engine: &Engine) -> StreamableHttpService<Tools, NeverSessionManager> {
    let tools = Tools::InServer(engine.clone());
    // The server's own guard has checked the Host and the Origin.
    let config = StreamableHttpServerConfig::default().disable_allowed_hosts().disable_allowed_origins();
    let config = config
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(LARGEST_REQUEST);
    StreamableHttpService::new(move || Ok(tools.clone()), Arc::default(), config)
}

impl Tools {
    async fn call(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<Value, String> {
        // Codex names its session with each call, and Claude Code in the environment.
        let own_id = context.meta.get("threadId").and_then(Value::as_str).map(str::to_owned);
        let call = |origin| Call::Tool {
            name: request.name.into(),
            arguments: request.arguments.unwrap_or_default().into(),
            origin,
        };
        match self {
            Self::InServer(engine) => {
                let parts = context.extensions.get::<Parts>();
                let caller =
                    parts.and_then(|parts| parts.extensions.get::<Caller>()).ok_or("Sign in first.")?;
                let thread = parts.and_then(|parts| parts.headers.get("crewdeck-thread")?.to_str().ok());
                let origin = Origin { thread: thread.map(|id| id.to_owned().into()), own_id, location: None };
                call(origin).answer(engine, caller).await.map_err(|error| error.report())
            }
            Self::Beside { env, data_dir } => {
                let own_id = own_id.or_else(|| calling_session(env));
                let origin = Origin {
                    thread: None,
                    own_id,
                    location: std::env::current_dir().ok().and_then(|here| locate(&here)),
                };
                let asked = async { Client::for_agent(env, data_dir)?.ask(&call(origin)).await };
                asked.await.map_err(|error| error.to_string())
            }
        }
    }
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("crewdeck", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = Tool::schemas().into_iter().map(|(name, schema)| {
            let mut schema = schema.as_object().cloned().unwrap_or_default();
            let description =
                schema.remove("description").and_then(|text| Some(text.as_str()?.replace('\n', " ")));
            schema.remove("title");
            let hints = ToolAnnotations::new().read_only(READ_ONLY.contains(&name));
            rmcp::model::Tool::new(name, description.unwrap_or_default(), schema).with_annotations(hints)
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(match self.call(request, &context).await {
            Ok(Value::String(text)) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Ok(json) => CallToolResult::success(vec![ContentBlock::text(json.to_string())]),
            Err(refusal) => CallToolResult::error(vec![ContentBlock::text(refusal)]),
        }
        .into())
    }
}
