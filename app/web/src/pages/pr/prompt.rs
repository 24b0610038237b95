//! A review's comments as a prompt, for an agent that Crewdeck cannot reach.

use axum::extract::Path;
use axum::response::Response;
use crewdeck_engine::code_review::Prompt;
use crewdeck_model::id::{CommentId, PrId};
use leptos::prelude::*;

use crate::actions::comments::PassOnComments;
use crate::markup::Draw;
use crate::parts::forms::{Button, Hidden, Look, ServerForm};
use crate::parts::{Card, Copyable, EmptyState};
use crate::shell::{Page, Section};
use crate::site::Visit;

pub async fn prompt(visit: Visit, Path(id): Path<PrId>) -> Response {
    let loaded = visit.site.engine.comments_as_prompt(&visit.caller, &id).await;
    visit.respond(Section::Review, loaded, |Prompt { text, comments: ids, may_mark_as_sent }| {
        let back = format!("/prs/{id}");
        let back = back.as_str();
        let id = &id;
        let comments = ids.iter().map(CommentId::as_str).collect::<Vec<_>>().join(" ");
        let mark = may_mark_as_sent.then(|| {
            view! {
                <p class="muted">
                    "Once they are marked as sent, the team sees them, and it is the agent’s turn until it pushes."
                </p>
                <ServerForm<PassOnComments>>
                    <Hidden name=field!(PassOnComments.pr) value=id.as_str() />
                    <Hidden name=field!(PassOnComments.comments) value=comments />
                    <Button look=Look::Primary label="Mark as sent" />
                </ServerForm<PassOnComments>>
            }
            .draw()
        });
        let body = view! {
            <div class="card-body">
                <p class="muted">
                    "Paste this into the agent that works on the pull request, or go "
                    <a href=back>"back to the diff"</a> "."
                </p>
                <Copyable id="prompt" text />
                {mark}
            </div>
        }
        .draw();
        let content = if ids.is_empty() {
            view! {
                <EmptyState heading="No drafts">
                    "Write a comment on " <a href=back>"the diff"</a> " first."
                </EmptyState>
            }.draw()
        } else {
            view! {
                <div class="readable">
                    <Card id="copy" title="Your comments">
                        {body}
                    </Card>
                </div>
            }.draw()
        };
        Page { title: "Copy as a prompt".into(), top: view! { <h1>"Copy as a prompt"</h1> }.draw(), content, keys: &[] }
    })
}
