//! Answering what `crewdeck hook` and `crewdeck mcp` ask, directly or through their machine's host.

use crewdeck_agents::tools::Tool;
use crewdeck_engine::agents::ToolOutcome;
use crewdeck_engine::runs::Run;
use crewdeck_engine::{Caller, Engine, Result};
use crewdeck_host::calls::Call;
use crewdeck_model::brief::redact;
use crewdeck_model::cause::Cause;
use crewdeck_model::comment::{Comment, replies_for_an_agent};
use crewdeck_model::quoting::prefixed;
use crewdeck_model::text::visible;
use crewdeck_model::thread::Thread;
use serde_json::{Value, json};

pub async fn answer(call: Call, engine: &Engine, caller: &Caller) -> Result<Value> {
    let (tool, origin) = match call {
        Call::Hook(report) => return Ok(engine.answer_hook(caller, report).await?.into()),
        Call::Command { command, origin } => {
            return super::commands::answer(command, &origin, engine, caller).await;
        }
        Call::Tool { name, arguments, origin } => (Tool::parse(&name, arguments)?, origin),
    };
    let json_of = |thread: Thread| {
        let last_answer = thread.last_answer.as_deref().map(redact);
        json!(crewdeck_api::Thread::new(Thread { last_answer, ..thread }, engine.now()))
    };
    Ok(match engine.use_tool(caller, &origin, tool).await? {
        ToolOutcome::Threads { you, page } => {
            json!({ "you": you, "items": page.items.into_iter().map(json_of).collect::<Vec<_>>(), "next": page.next })
        }
        ToolOutcome::Thread(thread) => json_of(*thread),
        ToolOutcome::Sent(thread, run) => {
            let mut thread = with_run(json_of(*thread), run.as_ref());
            if run.is_none() {
                thread["note"] = "Your message waits for your lead's next turn. Do not send it again.".into();
            }
            thread
        }
        ToolOutcome::Spawned(spawned) => {
            let run = spawned.run.clone();
            with_run(json!(crate::api::Worker::new(*spawned, engine.now())), run.as_ref())
        }
        ToolOutcome::Brief(brief) => brief.text.into(),
        ToolOutcome::Comments(page) => {
            json!({ "items": page.items.into_iter().map(for_an_agent).collect::<Vec<_>>(), "next": page.next })
        }
        ToolOutcome::Causes(page) => {
            json!({ "items": page.items.into_iter().map(quoted_cause).collect::<Vec<_>>(), "next": page.next })
        }
        ToolOutcome::Answered(id) => json!({ "id": id, "answered": true }),
    })
}

/// Its lines are marked as in a digest, so that none can pass for Crewdeck's own words.
fn quoted_cause(cause: Cause) -> crewdeck_api::Cause {
    let text = if cause.text.is_empty() { String::new() } else { prefixed(">", &cause.text) };
    Cause { text, ..cause }.into()
}

fn with_run(mut thread: Value, run: Option<&Run>) -> Value {
    if let Some(run) = run {
        thread["run"] = json!({ "id": run.id, "state": run.state });
    }
    thread
}

/// What goes to an agent is masked and bounded, whoever owns it.
fn for_an_agent(mut comment: Comment) -> crewdeck_api::Comment {
    comment.replies = replies_for_an_agent(&comment);
    let replies = comment.replies.iter_mut().map(|reply| &mut reply.body);
    for text in replies.chain([&mut comment.body, &mut comment.code]) {
        *text = visible(&redact(text));
    }
    comment.into()
}
