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
use self::rows::BoardTable;
use self::summary::BoardFigures;
use crate::actions::crews::TakeOver;
use crate::actions::threads::WatchSelection;
use crate::markup::{Draw, FieldName, Markup};
use crate::parts::forms::{FilterSelect, Filters, Hidden, PressKey, SearchBox};
use crate::parts::pr::PrFacts;
use crate::parts::{EmptyState, Follows, Hint, Icon, NoMatch, Pager, Prose, Tag, ThreadLink};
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

fn top(board: &Board, query: &BoardQuery, visit: &Visit) -> Markup {
    let controls = view! {
        <SearchBox label="Title, PR or what was said" value=&query.q />
        <FilterSelect
            name="repo"
            label="Repository"
            first="All repos"
            values=board.repos.iter().collect()
            chosen=&query.repo
        />
        <FilterSelect
            name="person"
            label="Person"
            first="Everyone"
            values=board.people.iter().collect()
            chosen=&query.person
        />
        {query
            .show
            .map(|show| view! { <Hidden name=FieldName::unchecked("show") value=show.as_str() /> }.draw())}
    };
    let new = visit.may(Need::Member).then(|| {
        view! {
            <a class="button" href="/threads/new">
                <Icon name="plus" />
                <span class="wide-only">"New thread"</span>
            </a>
        }
    });
    view! {
        <h1>"Board"</h1>
        <Filters path="/">{controls}</Filters>
        {new}
    }
    .draw()
}

fn content(board: &Board, query: &BoardQuery, visit: &Visit) -> Markup {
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
        let way_back = if query.narrows() { "Show all that match" } else { "Show the whole board" };
        view! {
            <p class="muted" id="shown">
                {format!("Showing only threads {what} ({}). ", number(board.matching))}
                <a href=query.link(None, "")>{way_back}</a>
            </p>
        }
    });
    let trash = (counts.trashed > 0 && query.show != Some(Show::Trash)).then(|| {
        view! {
            <a class="hint push" href=query.link(Some(Show::Trash), "")>
                {format!("{} in the trash", counted(counts.trashed, "thread"))}
            </a>
        }
    });
    let listed =
        board.groups.iter().flat_map(|group| group.lead.iter().map(|crew| &crew.lead).chain(&group.threads));
    // A search can come to find any thread.
    let followed =
        query.q.trim().is_empty().then(|| {
            view! { <Follows threads=listed.chain(&board.settled).map(|thread| &thread.id) /> }.draw()
        });
    let pager = view! {
        <Pager
            page=board.page
            pages=board.matching.div_ceil(PAGE_ROWS)
            link=|page| query.link(query.show, page)
        />
    }
    .into_inner();
    view! {
        <BoardFigures counts query />
        {shown}
        <div class="table-frame" id="threads">
            {if board.groups.is_empty() {
                nothing_to_show(board, query, visit)
            } else {
                view! { <BoardTable board query visit /> }.draw()
            }}
            {(query.show.is_none() && counts.settled > 0).then(|| settled(board, query, visit))}
        </div>
        {(pager.is_some() || trash.is_some())
            .then(|| {
                view! {
                    <div class="cluster" id="more">
                        {pager}
                        {trash}
                    </div>
                }
            })}
        {visit.may(Need::Member).then(selection_bar)}
        {followed}
    }
    .draw()
}

fn nothing_to_show(board: &Board, query: &BoardQuery, visit: &Visit) -> Markup {
    let counts = &board.counts;
    if query.narrows() || query.show.is_some() {
        let heading = if query.show.is_none() && counts.settled > 0 {
            "Only settled threads match"
        } else {
            "No thread on the board matches"
        };
        view! { <NoMatch heading path="/" search=&query.q /> }.draw()
    } else if counts.settled > 0 {
        view! {
            <EmptyState heading="Everything has settled">
                "A new worktree or pull request shows here on the next pass."
            </EmptyState>
        }
        .draw()
    } else if visit.overview.has_repos {
        view! {
            <EmptyState heading="No threads yet">
                <Prose text="Each linked worktree becomes a thread. Start an agent in one, or run `git \
                worktree add ../NAME`; it shows here on the next pass." />
            </EmptyState>
        }
        .draw()
    } else {
        view! {
            <EmptyState heading="No repository is scanned yet">
                <a href="/settings#repositories">"Add one in settings"</a>
                <Prose text=", or start Crewdeck inside one, or with `--repo PATH`." />
            </EmptyState>
        }
        .draw()
    }
}

fn settled(board: &Board, query: &BoardQuery, visit: &Visit) -> Markup {
    let item = |thread: &crewdeck_model::thread::Thread| {
        view! {
            <li id=format!("settled-{}", thread.id)>
                <span class="grow">
                    <ThreadLink id=&thread.id title=&thread.title />
                    {thread.archived.then(|| view! { <Tag icon="archive">"Archived"</Tag> }.draw())}
                </span>
                {thread
                    .pr
                    .as_ref()
                    .map(|pr| {
                        view! {
                            <span class="settled-pr">{PrFacts::new(pr, &visit.overview).identity()}</span>
                        }
                    })}
            </li>
        }
    };
    let total = number(board.counts.settled);
    view! {
        <details class="fold settled" id="settled" open=!query.q.is_empty()>
            <summary>
                <Icon name="chevron" />
                <span>
                    <b>{format!("Settled ({total})")}</b>
                    " "
                    <Hint text="Finished, archived, or quiet for three days" />
                </span>
            </summary>
            <ul>
                {board.settled.iter().map(item).collect_view()} <li>
                    <a href=query.link(Some(Show::Settled), "")>{format!("Show all {total}")}</a>
                </li>
            </ul>
        </details>
    }
    .draw()
}

/// The rows' boxes belong to this form, and the style sheet shows it while any is ticked.
fn selection_bar() -> Markup {
    view! {
        <form
            method="post"
            action=WatchSelection::PATH
            id="selection"
            class="selection-bar"
            aria-label="Selected threads"
        >
            <PressKey />
            <b class="selection-count">" selected"</b>
            <button
                type="submit"
                class="button primary"
                name=field!(WatchSelection.watched).as_str()
                value="true"
            >
                "Watch"
            </button>
            <button type="submit" class="button" name=field!(WatchSelection.watched).as_str() value="false">
                "Unwatch"
            </button>
            <button type="submit" class="button" formaction=TakeOver::PATH>
                "Change lead"
            </button>
            <button type="reset" class="button ghost">
                "Clear"
            </button>
        </form>
    }
    .draw()
}
