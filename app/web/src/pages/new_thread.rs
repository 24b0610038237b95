//! The form for a thread that no scan would find.

use axum::response::Response;
use leptos::prelude::*;

use crate::actions::threads::CreateThread;
use crate::parts::forms::{action, button, checkbox, field, select, text_input};
use crate::parts::worktree::{branch, path};
use crate::shell::{Page, Section};
use crate::site::Visit;

pub async fn new_thread(visit: Visit) -> Response {
    let (engine, caller) = (&visit.site.engine, &visit.caller);
    let loaded = async { Ok((engine.lead_choices(caller).await?, engine.worktree_choices(caller).await?)) };
    visit.respond(Section::Thread, loaded.await, |(leads, worktrees)| {
        let leads = leads.into_iter().map(|(id, title)| (id.to_string(), title));
        let has_several_hosts = worktrees.windows(2).any(|two| two[0].host_id != two[1].host_id);
        let worktrees = worktrees.iter().map(|worktree| {
            let host = if has_several_hosts { format!("{}: ", worktree.host) } else { String::new() };
            (worktree.id.to_string(), format!("{host}{} ({})", path(worktree), branch(worktree)))
        });
        let fields = view! {
            <p class="muted">"Each linked worktree gets a thread by itself. Make one by hand for a lead, or for a pull request that has no checkout here. If you choose a worktree whose thread is yours, and has no name or lead yet, that thread becomes this one."</p>
            {field("Title", text_input("title", "", "What it is for", true))}
            {field("Pull request (optional)", text_input("pr_url", "", "https://github.com/acme/shop/pull/7", false))}
            {field("Lead (optional)", select("lead", "Lead (optional)", "No lead", leads, ""))}
            {field("Worktree (optional)", select("worktree", "Worktree (optional)", "No worktree", worktrees, ""))}
            {checkbox("second", "Make a second thread if it has one already")}
            <div class="cluster">{button("primary", None, "Create thread")} <a class="button ghost" href="/">"Cancel"</a></div>
        };
        Page {
            title: "New thread".into(),
            top: view! { <h1>"New thread"</h1> }.into_any(),
            content: view! { <div class="card narrow">{action::<CreateThread>("card-body", &[], fields)}</div> }.into_any(),
            keys: &[],
        }
    })
}
