//! The MCP server. `crewdeck mcp` serves it on standard input and output, and the server at `/mcp`.

use std::sync::Arc;

use async_trait::async_trait;
use crewdeck_agents::cli;
use crewdeck_agents::tools::{META_ARGUMENT, Tool};
use crewdeck_host::calls::{Call, Origin};
use crewdeck_model::history::Agent;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};

const INSTRUCTIONS: &str = "Crewdeck tracks coding agents as threads. As a lead, hand work out with \
    thread_spawn and end your turn: a line that opens with [pr] tells you when a worker's pull request \
    breaks or finishes, and thread_send gives the worker the fix. As a worker, call thread_pr once you \
    have opened a pull request, and answer review comments with comment_answer. Merging stays with the user.";
const READ_ONLY: [&str; 4] = ["thread_list", "thread_brief", "comment_list", "pr_causes"];

/// Whatever gets a tool's call answered by a Crewdeck server.
#[async_trait]
pub trait Backend: Send + Sync {
    /// Returns the agent that makes the calls, if that is known.
    fn agent(&self) -> Option<Agent> {
        None
    }

    /// `meta` is the `_meta` of the call, in which an agent may name its session.
    fn origin(&self, meta: &Value, context: &RequestContext<RoleServer>) -> Origin;

    /// Returns what the tool gives, or its refusal.
    async fn answer(&self, call: Call, context: &RequestContext<RoleServer>) -> Result<Value, String>;
}

#[derive(Clone)]
pub struct Tools(pub Arc<dyn Backend>);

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
        let mut arguments = request.arguments.unwrap_or_default();
        let has_meta_argument =
            self.0.agent().is_some_and(|agent| cli(agent).capabilities().has_meta_argument);
        let given = if has_meta_argument { arguments.remove(META_ARGUMENT) } else { None };
        let meta = given.unwrap_or(json!(context.meta));
        let origin = self.0.origin(&meta, &context);
        let call = Call::Tool { name: request.name.into(), arguments: arguments.into(), origin };
        Ok(match self.0.answer(call, &context).await {
            Ok(Value::String(text)) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Ok(json) => CallToolResult::success(vec![ContentBlock::text(json.to_string())]),
            Err(refusal) => CallToolResult::error(vec![ContentBlock::text(refusal)]),
        }
        .into())
    }
}
