//! What `crewdeck hook` and `crewdeck mcp` ask of a server, directly or through their machine's host.

use crewdeck_engine::agents::Report;
use crewdeck_engine::agents::tools::{Origin, Outcome, Tool};
use crewdeck_engine::{Caller, Engine, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api;

pub const PATH: &str = "agent-calls";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    Hook(Report),
    Tool { name: String, arguments: Value, origin: Origin },
}

impl Call {
    /// Of a hook, the text for its agent or null. Of a tool, what it returns.
    pub async fn answer(self, engine: &Engine, caller: &Caller) -> Result<Value> {
        let (tool, origin) = match self {
            Self::Hook(report) => return Ok(engine.report_hook(caller, report).await?.into()),
            Self::Tool { name, arguments, origin } => (Tool::parse(&name, arguments)?, origin),
        };
        let json_of = |thread| json!(api::Thread::new(thread, engine.now()));
        Ok(match engine.use_tool(caller, &origin, tool).await? {
            Outcome::Threads { you, page } => {
                json!({ "you": you, "items": Vec::from_iter(page.items.into_iter().map(json_of)), "next": page.next })
            }
            Outcome::Thread(thread, run) => {
                let mut thread = json_of(*thread);
                if let Some(run) = run {
                    thread["run"] = json!({ "id": run.id, "state": run.state });
                }
                thread
            }
            Outcome::Brief(brief) => brief.text.into(),
        })
    }
}
