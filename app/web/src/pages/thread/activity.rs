//! A thread's workers, and the notices to it or about it.

use crewdeck_engine::Page;
use crewdeck_engine::threads::ThreadDetail;
use crewdeck_model::person::Need;
use crewdeck_model::text::counted;
use crewdeck_model::thread::Thread;
use crewdeck_model::watch::Notice;
use leptos::prelude::*;

use crate::actions::agents::TellWorkers;
use crate::markup::{Draw, Markup};
use crate::parts::cause::CauseList;
use crate::parts::forms::{Hidden, ServerForm, SwitchButton};
use crate::parts::notice::headline;
use crate::parts::pr::{PrFacts, no_pr};
use crate::parts::watch::{CrewWatchButtons, WatchSwitch};
use crate::parts::{Age, Card, Hint, Tag, ThreadLink, agent, link_to};
use crate::site::Visit;

#[component]
pub fn WorkersCard<'a>(detail: &'a ThreadDetail, visit: &'a Visit) -> Option<Markup> {
    let row = |worker: &Thread| {
        let facts = worker.pr.as_ref().map(|pr| PrFacts::new(pr, &visit.overview));
        let states = facts
            .as_ref()
            .map_or([None, None, None], |facts| [Some(facts.checks()), Some(facts.review()), facts.merge()]);
        view! {
            <li id=worker.id.to_string() data-row>
                <span class="grow">
                    <ThreadLink id=&worker.id title=&worker.title />
                    {worker.archived.then(|| view! { <Tag icon="archive">"Archived"</Tag> }.draw())}
                </span>
                <span class="row-state">{agent::status(worker, visit.overview.now).view()}</span>
                <span class="row-state wide">
                    {facts.as_ref().map_or_else(|| no_pr(worker).view(), PrFacts::identity)}
                </span>
                {states
                    .map(|state| {
                        view! {
                            <span class="row-state wide">{state.map(|state| state.detail("").view())}</span>
                        }
                    })}
                <WatchSwitch thread=worker visit />
            </li>
        }
    };
    let lead = &detail.thread;
    (!detail.workers.is_empty()).then(|| {
        let beside = view! {
            <Hint text=counted(detail.workers.len() as u64, "thread") />
            <div class="push cluster">
                <CrewWatchButtons lead=&lead.id title=&lead.title visit />
                {visit
                    .may(Need::Owner(&lead.owner_id))
                    .then(|| {
                        view! {
                            <a class="button small ghost" href=link_to("/crew", &[("of", lead.id.as_str())])>
                                "Change lead"
                            </a>
                        }
                    })}
            </div>
        };
        view! {
            <Card id="workers" title="Workers" beside=beside.draw()>
                <ul class="rows">{detail.workers.iter().map(row).collect_view()}</ul>
                {routing(lead, visit)}
            </Card>
        }
        .draw()
    })
}

fn routing(lead: &Thread, visit: &Visit) -> Markup {
    const LABEL: &str = "Send bad news straight to the worker";
    let switch = view! {
        <SwitchButton
            name=field!(TellWorkers.wanted)
            on=lead.tells_workers
            label=LABEL
            enabled=visit.may(Need::Owner(&lead.owner_id)) && !lead.trashed
        />
    };
    view! {
        <ServerForm<TellWorkers> class="card-body routing">
            <Hidden name=field!(TellWorkers.lead) value=lead.id.as_str() />
            <div class="grow">
                <b>{LABEL}</b>
                <span class="detail">
                    "This lead then gets a quiet line. It needs " <a href="/settings/agents">"waking"</a>
                    " to be on, and keeps to its caps."
                </span>
            </div>
            {switch}
        </ServerForm<TellWorkers>>
    }
    .draw()
}

#[component]
pub fn NoticesCard<'a>(thread: &'a Thread, notices: &'a Page<Notice>, visit: &'a Visit) -> Option<Markup> {
    let row = |notice: &Notice| {
        let is_to_it = notice.to.id == thread.id;
        let other = match (notice.about.id == thread.id, is_to_it) {
            (true, true) => None,
            (true, false) => Some(view! {
                "to "
                <ThreadLink id=&notice.to.id title=&notice.to.title />
                ", "
            }),
            (false, _) => Some(view! {
                "about "
                <ThreadLink id=&notice.about.id title=&notice.about.title />
                ", "
            }),
        };
        // The line of a notice to this thread is in its history.
        let line = (!is_to_it).then(|| {
            view! {
                <p class="notice">
                    <code>{notice.text.clone()}</code>
                </p>
            }
        });
        view! {
            <li id=notice.id.to_string()>
                <div class="grow">
                    {headline(notice).view()}
                    {notice
                        .pr
                        .is_none()
                        .then(|| {
                            view! {
                                <CauseList
                                    causes=&notice.causes
                                    id=notice.id.as_str()
                                    is_current=true
                                    unfolded=0
                                />
                            }
                                .into_inner()
                        })}
                </div>
                <span class="hint">
                    {other} <Age since=notice.created_at now=visit.overview.now /> " ago"
                </span>
                {line}
            </li>
        }
    };
    let inbox = link_to("/inbox", &[("lead", notices.items.first()?.to.id.as_str())]);
    let older = notices.next.as_ref().map(|_| {
        view! {
            <a class="push" href=inbox>
                "Older ones in the inbox"
            </a>
        }
    });
    Some(
        view! {
            <Card id="notices" title="Notices" beside=older.draw()>
                <ul class="rows">{notices.items.iter().map(row).collect_view()}</ul>
            </Card>
        }
        .draw(),
    )
}
