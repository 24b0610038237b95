//! The board: what needs me, who is working, who will be told, and how fresh is this?

mod query;
mod rows;
mod summary;

use axum::response::Response;
use crewdeck_engine::board::{Board, PAGE_ROWS};
use crewdeck_model::board::Show;
use crewdeck_model::person::Need;
use crewdeck_model::text::{counted, number};
use leptos::prelude::*;
use leptos::server_fn::ServerFn;

use self::query::BoardQuery;
use crate::actions::threads::WatchSelection;
use crate::parts::forms::{filter, filters, hidden, search_box};
use crate::parts::pr::PrFacts;
use crate::parts::{empty, hint, icon, pager, prose, tag, thread_link};
use crate::shell::{Page, Section};
use crate::site::Visit;

pub async fn board(visit: Visit) -> Response {
    let loaded = async {
        let query: BoardQuery = visit.query()?;
        Ok((visit.site.engine.board(&visit.caller, &query.filter()).await?, query))
    };
    visit.respond(Section::Board, loaded.await, |(board, query)| Page {
        title: "Board".into(),
        top: top(&board, &query, &visit),
        content: content(&board, &query, &visit),
        keys: &[("j k", "move"), ("w", "watch"), ("x", "select"), ("/", "search")],
    })
}

fn top(board: &Board, query: &BoardQuery, visit: &Visit) -> AnyView {
    let controls = view! {
        {search_box("Title, PR or what was said", &query.q)}
        {filter("repo", "Repository", "All repos", board.repos.iter(), &query.repo)}
        {filter("person", "Person", "Everyone", board.people.iter(), &query.person)}
        {query.show.map(|show| hidden(&[("show", show.as_str())]))}
    };
    let new = visit.may(Need::Member).then(|| view! { <a class="button" href="/threads/new">{icon("plus")} <span class="wide-only">"New thread"</span></a> });
    view! { <h1>"Board"</h1> {filters("/", controls)} {new} }.into_any()
}

fn content(board: &Board, query: &BoardQuery, visit: &Visit) -> AnyView {
    let counts = &board.counts;
    let shown = query.show.map(|show| {
        let what = match show {
            Show::Attention => "that need attention",
            Show::Review => "that are ready for review",
            Show::Merge => "that are ready to merge",
            Show::Running => "that are running",
            Show::Settled => "that are settled or archived",
            Show::Trash => "in the trash",
        };
        view! { <p class="muted" id="shown">{format!("Showing only threads {what} ({}). ", number(board.matching))} <a href=query.link(None, "")>"Show the whole board"</a></p> }
    });
    let trash = (counts.trashed > 0 && query.show != Some(Show::Trash))
        .then(|| view! { <a class="hint push" href=query.link(Some(Show::Trash), "")>{format!("{} in the trash", counted(counts.trashed, "thread"))}</a> });
    let pager = pager(board.page, board.matching.div_ceil(PAGE_ROWS), |page| query.link(query.show, page));
    view! {
        {summary::summary(counts, query)}
        {shown}
        <div class="table-frame" id="threads">
            {if board.groups.is_empty() { nothing_to_show(board, query, visit) } else { rows::table(board, query, visit) }}
            {(query.show.is_none() && counts.settled > 0).then(|| settled(board, query, visit))}
        </div>
        {(pager.is_some() || trash.is_some()).then(|| view! { <div class="cluster" id="more">{pager} {trash}</div> })}
        {visit.may(Need::Member).then(selection_bar)}
    }
    .into_any()
}

fn nothing_to_show(board: &Board, query: &BoardQuery, visit: &Visit) -> AnyView {
    let counts = &board.counts;
    if query.narrows() || query.show.is_some() {
        empty(
            "No thread on the board matches",
            view! { "Try fewer words, or " <a href="/">"clear the filters"</a> "." },
        )
    } else if counts.settled > 0 {
        empty("Everything has settled", "A new worktree or pull request shows here on the next pass.")
    } else if visit.overview.has_repos {
        empty(
            "No threads yet",
            prose(
                "Each linked worktree becomes a thread. Start an agent in one, or run `git worktree add ../NAME`; it shows here on the next pass.",
            ),
        )
    } else {
        empty(
            "No repository is scanned yet",
            view! { <a href="/settings#repositories">"Add one in settings"</a> {prose(", or start Crewdeck inside one, or with `--repo PATH`.")} },
        )
    }
}

fn settled(board: &Board, query: &BoardQuery, visit: &Visit) -> AnyView {
    let item = |thread: &crewdeck_model::thread::Thread| {
        view! {
            <li id=format!("settled-{}", thread.id)>
                <span class="grow">{thread_link(&thread.id, &thread.title)} {thread.archived.then(|| tag("", Some("archive"), "Archived"))}</span>
                {thread.pr.as_ref().map(|pr| view! { <span class="settled-pr">{PrFacts::new(pr, &visit.overview).identity()}</span> })}
            </li>
        }
    };
    let total = number(board.counts.settled);
    view! {
        <details class="fold settled" id="settled" open=!query.q.is_empty()>
            <summary>{icon("chevron")} <span><b>{format!("Settled ({total})")}</b> " " {hint("Finished, archived, or quiet for three days")}</span></summary>
            <ul>
                {board.settled.iter().map(item).collect_view()}
                <li><a href=query.link(Some(Show::Settled), "")>{format!("Show all {total}")}</a></li>
            </ul>
        </details>
    }
    .into_any()
}

/// The rows' boxes belong to this form, and the style sheet shows it while any is ticked.
fn selection_bar() -> AnyView {
    view! {
        <form method="post" action=WatchSelection::PATH id="selection" class="selection-bar" aria-label="Selected threads">
            <b class="selection-count">" selected"</b>
            <button type="submit" class="button primary" name="watched" value="true">"Watch"</button>
            <button type="submit" class="button" name="watched" value="false">"Unwatch"</button>
            <button type="reset" class="button ghost">"Clear"</button>
        </form>
    }
    .into_any()
}
