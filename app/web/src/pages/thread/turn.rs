//! One turn on a page of its own: all of it, and exactly as it was written.

use axum::extract::Path;
use axum::response::Response;
use crewdeck_model::id::ThreadId;
use crewdeck_model::text::{counted, visible};
use leptos::prelude::*;

use super::history::speaker;
use crate::markup::Draw;
use crate::parts::{Age, Card, CopyButton, ThreadLink};
use crate::shell::{Page, Section};
use crate::site::Visit;

pub async fn turn(visit: Visit, Path((id, seq)): Path<(ThreadId, String)>) -> Response {
    let engine = &visit.site.engine;
    let caller = &visit.caller;
    let loaded = async {
        let message = engine.message(caller, &id, seq.parse().unwrap_or_default()).await?;
        Ok((engine.thread_detail(caller, &id).await?.thread, message))
    };
    visit.respond(Section::Thread, loaded.await, |(thread, message)| {
        let length = counted(message.text.chars().count() as u64, "character");
        let beside = view! {
            <span class="hint">
                {format!("{}, ", speaker(&message, &thread))}
                <Age since=message.created_at now=visit.overview.now /> {format!(" ago, {length}")}
            </span>
            <span class="cluster push">
                <a href=format!("/threads/{}#text-{}", thread.id, message.seq)>"Back to the thread"</a>
                <CopyButton source="source-text" />
            </span>
        };
        let content = view! {
            <Card id="source" title="As it was written" beside=beside.draw()>
                <div class="card-body">
                    <pre class="source-text" id="source-text">
                        {visible(&message.text)}
                    </pre>
                </div>
            </Card>
        };
        Page {
            title: thread.title.clone(),
            top: view! {
                <h1>
                    <ThreadLink id=&thread.id title=&thread.title />
                </h1>
            }
            .draw(),
            content: content.draw(),
            keys: &[],
        }
    })
}
