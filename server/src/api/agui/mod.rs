//! `/agui`. The stream only watches the thread's history, so a client that leaves loses nothing.

mod events;

use std::convert::Infallible;
use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Sse};
use crewdeck_api::Problem;
use crewdeck_engine::runs::NewRun;
use crewdeck_engine::{Caller, Engine, Error};
use crewdeck_model::agent::RunState;
use crewdeck_model::history::Agent;
use crewdeck_model::id::{RunId, ThreadId};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use utoipa::ToSchema;

use super::extract::Body;
use super::messages::{NewMessage, user_turns};
use crate::http::{ApiError, Credential, Streams};

/// AG-UI's `RunAgentInput`. Its state, tools and context are ignored.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunInput {
    #[schema(value_type = String)]
    thread_id: ThreadId,
    run_id: String,
    /// Only user turns whose ids are new are taken. With none, no agent runs, and the history is sent.
    #[serde(default)]
    messages: Vec<NewMessage>,
    /// Its `agent`, such as `codex`, chooses who runs.
    #[serde(default)]
    #[schema(value_type = Object)]
    forwarded_props: Value,
}

struct Watcher {
    engine: Engine,
    credential: Credential,
    thread: ThreadId,
    run: Option<RunId>,
    /// The ids of the client's messages, in its order.
    held: Vec<String>,
    events: mpsc::Sender<Value>,
}

/// A run of the thread's agent, as a stream of AG-UI events.
#[utoipa::path(
    post,
    path = "/agui",
    request_body = RunInput,
    responses((status = OK, content_type = "text/event-stream", body = String), (status = "4XX", body = Problem)),
)]
pub async fn run(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Extension(credential): Extension<Credential>,
    Extension(streams): Extension<Streams>,
    Body(input): Body<RunInput, 16>,
) -> Result<impl IntoResponse, ApiError> {
    let open = streams.open(&caller.id)?;
    let thread = input.thread_id;
    let agent = input.forwarded_props["agent"].as_str().map(str::parse::<Agent>).transpose();
    let agent = agent.map_err(|error| Error::Invalid(format!("forwardedProps.agent: {error}.")))?;
    let held = input.messages.iter().filter_map(|message| message.id.clone()).collect();
    let turns = user_turns(input.messages)?;
    engine.attach_pr_card(&caller, &thread).await?;
    let run = engine.start_run(&caller, &thread, NewRun { turns, agent, ..NewRun::default() }).await?;

    let (events, mut sent) = mpsc::channel(16);
    let frame = json!({ "threadId": thread, "runId": input.run_id });
    let watcher = Watcher { engine, credential, thread, run: run.map(|run| run.id), held, events };
    tokio::spawn(async move {
        watcher.send([events::of("RUN_STARTED", frame.clone())]).await;
        let end = tokio::select! { end = watcher.watch() => end, () = watcher.events.closed() => return };
        watcher
            .send([match end {
                Ok(()) => events::of("RUN_FINISHED", frame),
                Err(error) => events::of("RUN_ERROR", json!({ "message": error.report() })),
            }])
            .await;
        drop(open);
    });
    let stream = futures_util::stream::poll_fn(move |context| {
        sent.poll_recv(context)
            .map(|event| Some(Ok::<_, Infallible>(Event::default().data(event?.to_string()))))
    });
    Ok(([("x-accel-buffering", "no")], Sse::new(stream).keep_alive(KeepAlive::default())))
}

impl Watcher {
    async fn watch(&self) -> Result<(), Error> {
        let mut changes = self.engine.changes();
        let mut seen = None;
        let mut card = Value::Null;
        loop {
            let caller = self
                .credential
                .caller(&self.engine)
                .await?
                .ok_or(Error::Forbidden("You are signed out.".into()))?;
            // Read first: all that an ended run said is in the history by then.
            let run = match &self.run {
                Some(run) => Some(self.engine.run_of(&caller, run).await?),
                None => None,
            };
            let thread = self.engine.attach_pr_card(&caller, &self.thread).await?;
            let (messages, more_after) = match seen {
                None => (self.engine.latest_messages(&caller, &self.thread).await?, None),
                Some(seq) => self.engine.messages_after(&caller, &self.thread, seq).await?,
            };
            let is_card = |id: &str| thread.pr.as_ref().is_some_and(|pr| pr.id.as_str() == id);
            match seen {
                None => self.send(events::snapshots(&messages, &self.held, thread.pr.as_ref())).await,
                Some(_) => {
                    self.send(
                        messages
                            .iter()
                            .filter(|message| !is_card(message.id.as_str()))
                            .flat_map(events::live)
                            .collect::<Vec<_>>(),
                    )
                    .await
                }
            }
            if more_after.is_some() {
                seen = more_after;
                continue;
            }
            seen = messages.iter().map(|message| message.seq).max().or(seen).or(Some(0));
            if let Some(now) = thread.pr.as_ref().map(events::card).filter(|now| *now != card) {
                card = now.clone();
                self.send([now]).await;
            }
            match run {
                Some(run) if !run.state.is_over() => {
                    drop(tokio::time::timeout(Duration::from_secs(10), changes.changed()).await)
                }
                run => {
                    self.send(run.as_ref().and_then(events::denials)).await;
                    let unfinished = run.filter(|run| run.state != RunState::Done);
                    return unfinished.map_or(Ok(()), |run| {
                        Err(Error::Conflict(run.error.unwrap_or("The run was stopped.".into())))
                    });
                }
            }
        }
    }

    /// A client that has left is noticed where the watch is awaited.
    async fn send(&self, events: impl IntoIterator<Item = Value>) {
        for event in events {
            let _ = self.events.send(event).await;
        }
    }
}
