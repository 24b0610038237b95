//! The inbox: every notice, newest first.

use axum::response::Response;
use crewdeck_engine::PageRequest;
use crewdeck_engine::watch::NoticeFilter;
use crewdeck_model::id::ThreadId;
use crewdeck_model::pr::PrRef;
use crewdeck_model::watch::Notice;
use leptos::prelude::*;
use serde::Deserialize;

use super::given;
use crate::actions::notices::{MarkAllRead, MarkRead};
use crate::parts::forms::{action, button, filters, select};
use crate::parts::notice::headline;
use crate::parts::{age, empty, link_to, tag, thread_link};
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
    let (engine, caller) = (&visit.site.engine, &visit.caller);
    let loaded = async {
        let query: InboxQuery = visit.query()?;
        let filter = NoticeFilter {
            to: given(&query.lead).map(ThreadId::from),
            unread_only: query.show == "unread",
            newest_first: true,
            ..NoticeFilter::default()
        };
        let notices =
            engine.notices(caller, &filter, PageRequest::new(Some(PAGE_ROWS), Some(&query.cursor))?).await?;
        Ok((notices, engine.recipients(caller).await?, query))
    };
    visit.respond(Section::Inbox, loaded.await, |(notices, recipients, query)| {
        let has_unread = recipients.iter().any(|(id, _, unread)| *unread > 0 && (query.lead.is_empty() || query.lead == id.as_str()));
        let leads = recipients.into_iter().map(|(id, title, unread)| (id.to_string(), if unread > 0 { format!("{title} ({unread})") } else { title }));
        let controls = (select("lead", "Lead", "All leads", leads, &query.lead), select("show", "Show", "Read and unread", [("unread".into(), "Unread".into())], &query.show));
        let mark_all = notices.items.first().filter(|_| has_unread).map(|newest| {
            action::<MarkAllRead>("", &[("lead", &query.lead), ("through", &newest.seq.to_string())], button("", Some("check"), "Mark all read"))
        });
        let page_link = |cursor: &str, word: &'static str| view! { <a class="button small" href=link_to("/inbox", &[("lead", &query.lead), ("show", &query.show), ("cursor", cursor)])>{word}</a> };
        let (newest, older) = ((!query.cursor.is_empty()).then(|| page_link("", "Newest")), notices.next.as_ref().map(|next| page_link(next, "Older")));
        let content = view! {
            <div class="table-frame" id="notices">{if notices.items.is_empty() { nothing(&query) } else { table(&notices.items, &visit) }}</div>
            {(newest.is_some() || older.is_some()).then(|| view! { <nav class="cluster" aria-label="Pages">{newest} {older}</nav> })}
        };
        Page {
            title: "Inbox".into(),
            top: view! { <h1>"Inbox"</h1> {filters("/inbox", controls)} {mark_all} }.into_any(),
            content: content.into_any(),
            keys: &[("j k", "move"), ("e", "mark read")],
        }
    })
}

fn nothing(query: &InboxQuery) -> AnyView {
    match query.lead.is_empty() && query.show.is_empty() {
        true => empty(
            "No notices yet",
            view! { "Switch on a watch on the " <a href="/">"board"</a> ". When that PR breaks or finishes, it shows here, once." },
        ),
        false => empty("Nothing here", view! { "No notice matches. " <a href="/inbox">"Show them all"</a> }),
    }
}

fn table(notices: &[Notice], visit: &Visit) -> AnyView {
    view! {
        <table class="table cards inbox">
            <caption class="visually-hidden">"Notices, newest first"</caption>
            <thead>
                <tr>
                    <th scope="col">"Thread"</th>
                    <th scope="col">"What happened"</th>
                    <th scope="col">"Told to"</th>
                    <th scope="col" class="number">"Age"</th>
                    <th scope="col" class="action"><span class="visually-hidden">"Action"</span></th>
                </tr>
            </thead>
            <tbody>{notices.iter().map(|notice| row(notice, visit)).collect_view()}</tbody>
        </table>
    }
    .into_any()
}

fn row(notice: &Notice, visit: &Visit) -> AnyView {
    let mark = (!notice.read).then(|| {
        let button = view! { <button type="submit" class="button small" data-key="e">"Mark read" <span class="visually-hidden">{format!(": {}", notice.about.title)}</span></button> };
        action::<MarkRead>("", &[("notice", notice.id.as_str())], button)
    });
    let recipient = if notice.to.id == notice.about.id {
        view! { <span class="muted">"Itself"</span> }.into_any()
    } else {
        thread_link(&notice.to.id, &notice.to.title)
    };
    view! {
        <tr id=notice.id.to_string() class=if notice.read { "read" } else { "unread" } data-row>
            <th scope="row">
                {thread_link(&notice.about.id, &notice.about.title)} {(!notice.read).then(|| tag("live", None, "New"))}
                " " <span class="detail"><a href=notice.pr_url.clone()>{PrRef::from_url(&notice.pr_url).map_or(notice.pr_url.clone(), |pr| pr.to_string())}</a></span>
            </th>
            <td class="cell-news">{headline(notice).view()}</td>
            <td class="cell-to" data-label="Told to">{recipient}</td>
            <td class="number muted">{age(notice.created_at, visit.overview.now)}</td>
            <td class="action">{mark}</td>
        </tr>
    }
    .into_any()
}
