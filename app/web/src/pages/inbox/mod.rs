//! The inbox: every notice, newest first.

mod away;
mod personal;

use std::collections::HashMap;

use axum::response::Response;
use crewdeck_engine::PageRequest;
use crewdeck_engine::watch::NoticeFilter;
use crewdeck_model::id::{PrId, ThreadId};
use crewdeck_model::pr::PrRef;
use crewdeck_model::watch::{Notice, NoticeState, Routing};
use leptos::prelude::*;
use serde::Deserialize;

use self::away::AwayCard;
use self::personal::PersonalNotices;
use super::given;
use crate::actions::notices::{MarkAllRead, MarkRead};
use crate::markup::{Draw, FieldName, Markup};
use crate::parts::cause::{CauseList, SendFailureButton};
use crate::parts::forms::{Button, Filters, Hidden, Select, ServerForm};
use crate::parts::notice::headline;
use crate::parts::state::Tone;
use crate::parts::{Age, EmptyState, Tag, ThreadLink, link_to};
use crate::shell::{Page, Section};
use crate::site::Visit;

const PAGE_ROWS: usize = 50;

#[derive(Default, Deserialize)]
#[serde(default)]
struct InboxQuery {
    lead: String,
    /// `unread`, or empty for all.
    show: String,
    cursor: String,
}

pub async fn inbox(visit: Visit) -> Response {
    let engine = &visit.site.engine;
    let caller = &visit.caller;
    let loaded = async {
        let query: InboxQuery = visit.query()?;
        let filter = NoticeFilter {
            to: given(&query.lead).map(ThreadId::from),
            unread_only: query.show == "unread",
            newest_first: true,
            without_copies: true,
            ..NoticeFilter::default()
        };
        let listed = async {
            let page = PageRequest::new(Some(PAGE_ROWS), Some(&query.cursor))?;
            let notices = engine.notices(caller, &filter, page).await?;
            let open_faults = notices.items.iter().filter(|notice| is_open_fault(notice));
            let mut broken: Vec<_> =
                open_faults.filter_map(|notice| Some(notice.pr.as_ref()?.id.clone())).collect();
            broken.dedup();
            Ok((notices, engine.stuck_workers(caller, &broken).await?))
        };
        let unread = NoticeFilter { unread_only: true, ..filter.clone() };
        let away = async {
            if query.cursor.is_empty() { engine.since_away(caller).await.map(Some) } else { Ok(None) }
        };
        let (listed, mut unread, recipients, personal, bots, away) = tokio::try_join!(
            listed,
            engine.notices(caller, &unread, PageRequest::new(Some(1), None)?),
            engine.recipients(caller),
            engine.personal_notices(caller),
            engine.bot_offers(caller),
            away,
        )?;
        Ok((listed, unread.items.pop(), recipients, (personal, bots, away), query))
    };
    visit.respond(
        Section::Inbox,
        loaded.await,
        |((notices, stuck), newest_unread, recipients, (personal, bots, away), query)| {
            let mark_all = newest_unread.map(|newest| mark_all_read(&query, &newest));
            let newest = (!query.cursor.is_empty()).then(|| page_link(&query, "", "Newest"));
            let older = notices.next.as_ref().map(|next| page_link(&query, next, "Older"));
            let content = view! {
                {away.map(|away| view! { <AwayCard away lead=&query.lead visit=&visit /> }.draw())}
                <PersonalNotices notices=&personal bots=&bots visit=&visit />
                <div class="table-frame" id="notices">
                    {if notices.items.is_empty() {
                        nothing(&query)
                    } else {
                        table(&notices.items, stuck, &visit)
                    }}
                </div>
                {(newest.is_some() || older.is_some())
                    .then(|| {
                        view! {
                            <nav class="cluster" aria-label="Pages">
                                {newest}
                                {older}
                            </nav>
                        }
                    })}
            };
            Page {
                title: "Inbox".into(),
                top: (view! { <h1>"Inbox"</h1> }, filters(&query, recipients), mark_all).draw(),
                content: content.draw(),
                keys: &[("j k", "move"), ("e", "mark read")],
            }
        },
    )
}

/// Each recipient comes with its title and its number of unread notices.
fn filters(query: &InboxQuery, recipients: Vec<(ThreadId, String, u64)>) -> Markup {
    let mut leads = Vec::new();
    for (id, title, unread) in recipients {
        leads.push((id.to_string(), if unread > 0 { format!("{title} ({unread})") } else { title }));
    }
    view! {
        <Filters path="/inbox">
            <Select
                name=FieldName::unchecked("lead")
                label="Lead"
                first="All leads"
                options=leads
                chosen=&query.lead
            />
            <Select
                name=FieldName::unchecked("show")
                label="Show"
                first="Read and unread"
                options=vec![("unread".into(), "Unread".into())]
                chosen=&query.show
            />
        </Filters>
    }
    .draw()
}

fn mark_all_read(query: &InboxQuery, newest: &Notice) -> Markup {
    view! {
        <ServerForm<MarkAllRead>>
            <Hidden name=field!(MarkAllRead.lead) value=&query.lead />
            <Hidden name=field!(MarkAllRead.through) value=newest.seq.to_string() />
            <Button icon="check" label="Mark all read" />
        </ServerForm<MarkAllRead>>
    }
    .draw()
}

fn page_link(query: &InboxQuery, cursor: &str, label: &'static str) -> Markup {
    let href = link_to("/inbox", &[("lead", &query.lead), ("show", &query.show), ("cursor", cursor)]);
    view! {
        <a class="button small" href=href>
            {label}
        </a>
    }
    .draw()
}

fn nothing(query: &InboxQuery) -> Markup {
    if query.lead.is_empty() && query.show.is_empty() {
        view! {
            <EmptyState heading="No notices yet">
                "Switch on a watch on the " <a href="/">"board"</a>
                ". When that PR breaks or finishes, it shows here, once."
            </EmptyState>
        }
        .draw()
    } else {
        view! {
            <EmptyState heading="Nothing here">
                "No notice matches. " <a href="/inbox">"Show them all"</a>
            </EmptyState>
        }
        .draw()
    }
}

fn is_open_fault(notice: &Notice) -> bool {
    notice.wakes() && notice.state != NoticeState::Stale && !notice.is_dealt_with
}

/// Of a stuck PR's notices, the newest one gets the button.
fn table(notices: &[Notice], mut stuck: HashMap<PrId, ThreadId>, visit: &Visit) -> Markup {
    let rows = notices.iter().map(|notice| {
        let worker = notice.pr.as_ref().filter(|_| is_open_fault(notice)).and_then(|pr| stuck.remove(&pr.id));
        row(notice, worker, visit)
    });
    view! {
        <table class="table cards inbox">
            <caption class="visually-hidden">"Notices, newest first"</caption>
            <thead>
                <tr>
                    <th scope="col">"Thread"</th>
                    <th scope="col">"What happened"</th>
                    <th scope="col">"Told to"</th>
                    <th scope="col" class="number">
                        "Age"
                    </th>
                    <th scope="col" class="action">
                        <span class="visually-hidden">"Action"</span>
                    </th>
                </tr>
            </thead>
            <tbody>{rows.collect_view()}</tbody>
        </table>
    }
    .draw()
}

fn row(notice: &Notice, stuck_worker: Option<ThreadId>, visit: &Visit) -> Markup {
    let send = stuck_worker.zip(notice.pr.as_ref()).map(|(worker, pr)| {
        view! { <SendFailureButton worker=&worker pr=&pr.id subject=&notice.about.title /> }.draw()
    });
    let mark = (!notice.read).then(|| {
        let button = view! {
            <button type="submit" class="button small" data-key="e">
                "Mark read"
                <span class="visually-hidden">{format!(": {}", notice.about.title)}</span>
            </button>
        };
        view! {
            <ServerForm<MarkRead>>
                <Hidden name=field!(MarkRead.notice) value=notice.id.as_str() />
                {button}
            </ServerForm<MarkRead>>
        }
        .draw()
    });
    let recipient = if notice.routing == Routing::Direct {
        view! { <span class="muted">"The worker"</span> }.draw()
    } else if notice.to.id == notice.about.id {
        view! { <span class="muted">{if notice.pr.is_some() { "Itself" } else { "The inbox" }}</span> }.draw()
    } else {
        view! { <ThreadLink id=&notice.to.id title=&notice.to.title /> }.draw()
    };
    view! {
        <tr id=notice.id.to_string() class=if notice.read { "read" } else { "unread" } data-row>
            <th scope="row">
                <ThreadLink id=&notice.about.id title=&notice.about.title />
                {(!notice.read).then(|| view! { <Tag tone=Tone::Live>"New"</Tag> }.draw())}
                " "
                <span class="detail">
                    {notice
                        .pr
                        .as_ref()
                        .map(|pr| {
                            view! {
                                <a href=pr
                                    .url
                                    .clone()>
                                    {PrRef::from_url(&pr.url).map_or(pr.url.clone(), |pr| pr.to_string())}
                                </a>
                            }
                        })}
                </span>
            </th>
            <td class="cell-news">
                {headline(notice).view()}
                <CauseList
                    causes=&notice.causes
                    id=notice.id.as_str()
                    is_current=notice.state != NoticeState::Stale && !notice.is_dealt_with
                    unfolded=0
                />
            </td>
            <td class="cell-to" data-label="Told to">
                {recipient}
            </td>
            <td class="number muted">
                <Age since=notice.created_at now=visit.overview.now />
            </td>
            <td class="action">
                <div class="row-actions">{send} {mark}</div>
            </td>
        </tr>
    }
    .draw()
}
