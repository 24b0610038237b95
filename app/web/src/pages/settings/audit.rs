//! Who did what.

use axum::response::Response;
use crewdeck_engine::PageRequest;
use crewdeck_engine::audit::{AuditEntry, TOPICS};
use leptos::prelude::*;
use serde::Deserialize;

use crate::markup::{Draw, FieldName};
use crate::pages::given;
use crate::parts::forms::{Button, Select};
use crate::parts::{Age, Card, EmptyState, link_to};
use crate::shell::Section;
use crate::site::Visit;

const PATH: &str = "/settings/audit";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Query {
    topic: String,
    before: String,
}

pub async fn audit(visit: Visit) -> Response {
    let loaded = async {
        let query: Query = visit.query()?;
        let page = PageRequest::new(None, Some(&query.before))?;
        Ok((visit.site.engine.audit(&visit.caller, given(&query.topic), page).await?, query.topic))
    };
    visit.respond(Section::Settings, loaded.await, |(entries, topic)| {
        let row = |entry: &AuditEntry| {
            view! {
                <li id=format!("audit-{}", entry.seq)>
                    <p class="grow">
                        <b>{entry.person.clone().unwrap_or("Crewdeck".into())}</b>
                        " "
                        {entry.words.clone()}
                    </p>
                    <span class="hint">
                        <Age since=entry.created_at now=visit.overview.now />
                        " ago"
                    </span>
                </li>
            }
        };
        let topics = view! {
            <Select
                name=FieldName::unchecked("topic")
                label="Topic"
                first="All topics"
                options=TOPICS.map(|topic| (topic.to_owned(), topic.to_owned())).to_vec()
                chosen=&topic
            />
        }
        .draw();
        let filter = view! {
            <form class="cluster push" action=PATH>
                {topics}
                <Button label="Apply" />
            </form>
        };
        let older = entries.next.as_ref().map(|next| {
            view! {
                <p class="card-body">
                    <a href=link_to(PATH, &[("topic", &topic), ("before", next)])>"Older entries"</a>
                </p>
            }
        });
        let body = if entries.items.is_empty() {
            view! {
                <EmptyState heading="Nothing yet">
                    "An entry shows here when someone switches a watch, reclaims, shares or invites."
                </EmptyState>
            }
            .draw()
        } else {
            view! {
                <ul class="rows">{entries.items.iter().map(row).collect_view()}</ul>
                {older}
            }
            .draw()
        };
        super::page(
            "Audit trail",
            view! {
                <Card id="audit" title="Who did what" beside=filter.draw()>
                    {body}
                </Card>
            }
            .draw(),
            &visit,
        )
    })
}
