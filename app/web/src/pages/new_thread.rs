//! The forms that start a worker, and that add a thread which no scan would find.

use axum::response::Response;
use crewdeck_model::person::Need;
use leptos::prelude::*;

use crate::actions::crews::SpawnWorker;
use crate::actions::threads::CreateThread;
use crate::markup::{Draw, Markup};
use crate::parts::forms::{Button, Checkbox, Field, Look, Select, ServerForm, TextArea, TextInput};
use crate::parts::worktree::{branch, path};
use crate::parts::{Card, Prose};
use crate::shell::{Page, Section};
use crate::site::Visit;
use crewdeck_engine::agents::RepoChoice;
use crewdeck_model::history::Agent;

pub async fn new_thread(visit: Visit) -> Response {
    let engine = &visit.site.engine;
    let caller = &visit.caller;
    let loaded = async {
        caller.require(Need::Member, "make a thread")?;
        Ok((
            engine.lead_choices(caller).await?,
            engine.worktree_choices(caller).await?,
            engine.repo_choices(caller).await?,
        ))
    };
    visit.respond(Section::Thread, loaded.await, |(leads, worktrees, repos)| {
        let leads: Vec<_> = leads.into_iter().map(|(id, title)| (id.to_string(), title)).collect();
        let start = start_a_worker(repos, leads.clone(), &visit);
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
                    options=leads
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
                <Button label="Create thread" />
                <a class="button ghost" href="/">
                    "Cancel"
                </a>
            </div>
        };
        let by_hand =
            view! { <ServerForm<CreateThread> class="card-body">{fields}</ServerForm<CreateThread>> }.draw();
        Page {
            title: "New thread".into(),
            top: view! { <h1>"New thread"</h1> }.draw(),
            content: view! {
                <div class="split even">
                    <Card id="start" title="Start a worker">
                        {start}
                    </Card>
                    <Card id="add" title="Or add one by hand">
                        {by_hand}
                    </Card>
                </div>
            }
            .draw(),
            keys: &[],
        }
    })
}

fn start_a_worker(mut repos: Vec<RepoChoice>, leads: Vec<(String, String)>, visit: &Visit) -> Markup {
    repos.retain(|repo| repo.allows_runs);
    let installed = Agent::ALL.iter().filter(|agent| repos.iter().any(|repo| repo.agents().contains(agent)));
    let agents: Vec<_> = installed.map(|agent| (agent.to_string(), agent.name().to_owned())).collect();
    if agents.is_empty() {
        let text = if visit.site.is_demo {
            "The demo starts no agents. With a repository of yours, you give a worker its task here."
        } else if repos.is_empty() {
            "That takes a repository on a machine of yours that may start agents. Add one in settings, or start `crewdeck host` with `--allow-runs`."
        } else {
            "No machine of yours has an agent that Crewdeck can start. Install one, and run `crewdeck setup` there."
        };
        return view! {
            <div class="card-body">
                <p class="muted">
                    <Prose text />
                </p>
            </div>
        }
        .draw();
    }
    let has_several_hosts = repos.windows(2).any(|two| two[0].host != two[1].host);
    let chosen = if repos.len() == 1 { repos[0].id.clone() } else { String::new() };
    let label = |repo: RepoChoice| {
        (repo.id, if has_several_hosts { format!("{} on {}", repo.name, repo.host) } else { repo.name })
    };
    let fields = view! {
        <p class="muted">
            "It gets a worktree and a branch of its own, from the default branch as it is now."
        </p>
        <Field label="Task">
            <TextArea
                name=field!(SpawnWorker.prompt)
                placeholder="What to do, and how to tell that it is done"
            />
        </Field>
        <Field label="Repository">
            <Select
                name=field!(SpawnWorker.repo)
                label="Repository"
                first="Choose one, or take the lead’s"
                options=repos.into_iter().map(label).collect()
                chosen
            />
        </Field>
        <Field label="Agent">
            <Select name=field!(SpawnWorker.agent) label="Agent" first="The usual one" options=agents />
        </Field>
        <Field label="Reports to">
            <Select name=field!(SpawnWorker.lead) label="Reports to" first="Only me" options=leads />
        </Field>
        <div>
            <Button look=Look::Primary label="Start worker" />
        </div>
    }
    .draw();
    view! { <ServerForm<SpawnWorker> class="card-body">{fields}</ServerForm<SpawnWorker>> }.draw()
}
