//! Answering what `crewdeck hook` and `crewdeck mcp` ask, directly or through their machine's host.

use crewdeck_agents::tools::Tool;
use crewdeck_engine::agents::ToolOutcome;
use crewdeck_engine::{Caller, Engine, Result};
use crewdeck_host::calls::Call;
use serde_json::{Value, json};

pub async fn answer(call: Call, engine: &Engine, caller: &Caller) -> Result<Value> {
    let (tool, origin) = match call {
        Call::Hook(report) => return Ok(engine.report_hook(caller, report).await?.into()),
        Call::Tool { name, arguments, origin } => (Tool::parse(&name, arguments)?, origin),
    };
    let json_of = |thread| json!(crewdeck_api::Thread::new(thread, engine.now()));
    Ok(match engine.use_tool(caller, &origin, tool).await? {
        ToolOutcome::Threads { you, page } => {
            json!({ "you": you, "items": page.items.into_iter().map(json_of).collect::<Vec<_>>(), "next": page.next })
        }
        ToolOutcome::Thread(thread, run) => {
            let mut thread = json_of(*thread);
            if let Some(run) = run {
                thread["run"] = json!({ "id": run.id, "state": run.state });
            }
            thread
        }
        ToolOutcome::Brief(brief) => brief.text.into(),
    })
}
