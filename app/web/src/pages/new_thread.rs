//! The form for a thread that no scan would find.

use axum::response::Response;
use crewdeck_model::person::Need;
use leptos::prelude::*;

use crate::actions::threads::CreateThread;
use crate::markup::Draw;
use crate::parts::forms::{Button, Checkbox, Field, Look, Select, ServerForm, TextInput};
use crate::parts::worktree::{branch, path};
use crate::shell::{Page, Section};
use crate::site::Visit;

pub async fn new_thread(visit: Visit) -> Response {
    let engine = &visit.site.engine;
    let caller = &visit.caller;
    let loaded = async {
        caller.require(Need::Member, "make a thread")?;
        Ok((engine.lead_choices(caller).await?, engine.worktree_choices(caller).await?))
    };
    visit.respond(Section::Thread, loaded.await, |(leads, worktrees)| {
        let leads = leads.into_iter().map(|(id, title)| (id.to_string(), title));
        let has_several_hosts = worktrees.windows(2).any(|two| two[0].host_id != two[1].host_id);
        let worktrees = worktrees.iter().map(|worktree| {
            let host = if has_several_hosts { format!("{}: ", worktree.host) } else { String::new() };
            (worktree.id.to_string(), format!("{host}{} ({})", path(worktree), branch(worktree)))
        });
        let fields = view! {
            <p class="muted">
                "Each linked worktree gets a thread by itself. Make one by hand for a lead, or for a pull \
                 request that has no checkout here. If you choose a worktree whose thread is yours, and \
                 has no name or lead yet, that thread becomes this one."
            </p>
            <Field label="Title">
                <TextInput name=field!(CreateThread.title) placeholder="What it is for" required=true />
            </Field>
            <Field label="Pull request (optional)">
                <TextInput
                    name=field!(CreateThread.pr_url)
                    placeholder="https://github.com/acme/shop/pull/7"
                />
            </Field>
            <Field label="Lead (optional)">
                <Select
                    name=field!(CreateThread.lead)
                    label="Lead (optional)"
                    first="No lead"
                    options=leads.collect()
                />
            </Field>
            <Field label="Worktree (optional)">
                <Select
                    name=field!(CreateThread.worktree)
                    label="Worktree (optional)"
                    first="No worktree"
                    options=worktrees.collect()
                />
            </Field>
            <Checkbox name=field!(CreateThread.second) label="Make a second thread if it has one already" />
            <div class="cluster">
                <Button look=Look::Primary label="Create thread" />
                <a class="button ghost" href="/">
                    "Cancel"
                </a>
            </div>
        };
        Page {
            title: "New thread".into(),
            top: view! { <h1>"New thread"</h1> }.draw(),
            content: view! {
                <div class="card narrow">
                    <ServerForm<CreateThread> class="card-body">{fields}</ServerForm<CreateThread>>
                </div>
            }
            .draw(),
            keys: &[],
        }
    })
}
