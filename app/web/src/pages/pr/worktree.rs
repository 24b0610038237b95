//! The changes of a thread that has no PR yet.

use axum::extract::Path;
use axum::response::Response;
use crewdeck_engine::Error;
use crewdeck_model::id::ThreadId;
use leptos::prelude::*;

use super::address::Address;
use super::shown::{Code, ShownDiff};
use crate::markup::Draw;
use crate::shell::{Page, Section};
use crate::site::Visit;

pub async fn changes(visit: Visit, Path(id): Path<ThreadId>) -> Response {
    let loaded = async {
        let diff = load(&visit, &id).await?;
        let bodies = diff.bodies(&visit).await;
        Ok((diff, bodies))
    };
    visit.respond(Section::Thread, loaded.await, |(diff, bodies)| {
        let title = match &diff.code {
            Code::Worktree(worktree) => worktree.thread.title.clone(),
            Code::Pr(..) => String::new(),
        };
        let top = view! {
            <div class="pr-name">
                <h1>"Changes"</h1>
                <p class="detail">
                    <a href=format!("/threads/{id}")>{title.clone()}</a>
                    " · only you see this"
                </p>
            </div>
        };
        Page {
            title: format!("Changes · {title}"),
            top: top.draw(),
            content: super::layout(&diff, bodies, None, &visit),
            keys: &[("j k", "file"), ("n p", "change"), ("↓ ↑", "line")],
        }
    })
}

pub async fn changed_file(visit: Visit, Path(id): Path<ThreadId>) -> Response {
    super::one_body(load(&visit, &id).await, &visit).await
}

async fn load(visit: &Visit, id: &ThreadId) -> Result<ShownDiff, Error> {
    let changes = visit.site.engine.worktree_changes(&visit.caller, id).await?;
    Ok(ShownDiff::of_worktree(Address::read(format!("/threads/{id}/changes"), visit.query()?), changes))
}
