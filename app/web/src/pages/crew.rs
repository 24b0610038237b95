//! The page on which workers are moved to another lead.

use axum::response::Response;
use crewdeck_model::id::ThreadId;
use crewdeck_model::person::Need;
use crewdeck_model::thread::Thread;
use leptos::prelude::*;
use serde::Deserialize;

use super::given;
use crate::actions::crews::TakeOver;
use crate::markup::{Draw, Markup};
use crate::parts::EmptyState;
use crate::parts::forms::{Button, Field, Look, Select, ServerForm};
use crate::shell::{Page, Section};
use crate::site::Visit;

#[derive(Default, Deserialize)]
#[serde(default)]
struct CrewQuery {
    /// The lead whose workers are meant, unless `threads` names them.
    of: String,
    threads: String,
}

pub async fn crew(visit: Visit) -> Response {
    let engine = &visit.site.engine;
    let caller = &visit.caller;
    let loaded = async {
        caller.require(Need::Member, "move a crew")?;
        let query: CrewQuery = visit.query()?;
        let ids: Vec<_> = query.threads.split_whitespace().map(|id| ThreadId::from(id.to_owned())).collect();
        let of = given(&query.of).map(ThreadId::from);
        let mut workers = engine.crew(caller, of.as_ref(), &ids).await?;
        workers.retain(|worker| worker.owner_id == caller.id);
        let mut leads = engine.lead_choices(caller).await?;
        leads.retain(|(id, _)| Some(id) != of.as_ref() && workers.iter().all(|worker| worker.id != *id));
        Ok((workers, leads))
    };
    visit.respond(Section::Thread, loaded.await, |(workers, leads)| Page {
        title: "Change lead".into(),
        top: view! { <h1>"Change lead"</h1> }.draw(),
        content: if workers.is_empty() {
            view! {
                <EmptyState heading="No thread of yours is selected">
                    "Tick some on the " <a href="/">"board"</a> ", and press Change lead."
                </EmptyState>
            }
            .draw()
        } else {
            form(&workers, leads)
        },
        keys: &[],
    })
}

fn form(workers: &[Thread], leads: Vec<(ThreadId, String)>) -> Markup {
    let worker = |worker: &Thread| {
        view! {
            <label class="checkbox">
                <input type="checkbox" name=field!(TakeOver.selected).key(&worker.id) checked />
                <span>{worker.title.clone()}</span>
            </label>
        }
    };
    let options = leads.into_iter().map(|(id, title)| (id.to_string(), title)).collect();
    let fields = view! {
        <p class="muted">
            "The new lead is told what is wrong with their PRs now, and every report that the old one has not had."
        </p>
        {workers.iter().map(worker).collect_view()}
        <Field label="New lead">
            <Select name=field!(TakeOver.lead) label="New lead" first="Choose one" options />
        </Field>
        <div class="cluster">
            <Button look=Look::Primary label="Move them" />
            <a class="button ghost" href="/">
                "Cancel"
            </a>
        </div>
    }
    .draw();
    view! {
        <div class="card narrow">
            <ServerForm<TakeOver> class="card-body">{fields}</ServerForm<TakeOver>>
        </div>
    }
    .draw()
}
