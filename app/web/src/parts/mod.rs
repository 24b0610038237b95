//! The components that several pages share.

pub mod agent;
pub mod bot;
pub mod cause;
pub mod chart;
pub mod consent;
pub mod evidence;
pub mod forms;
pub mod github;
pub mod markdown;
pub mod notice;
pub mod pr;
pub mod recovery;
pub mod state;
pub mod watch;
pub mod worktree;

use crewdeck_model::id::ThreadId;
use crewdeck_model::{Time, text};
use leptos::prelude::*;

use self::state::Tone;
use crate::markup::{Content, Draw, Markup};

/// Draws a symbol of `style/icons.svg`.
#[component]
pub fn Icon<'a>(name: &'a str) -> Markup {
    view! {
        <svg class="icon" aria-hidden="true">
            <use href=format!("#i-{name}") />
        </svg>
    }
    .draw()
}

/// Draws an age such as `12 s`, which the browser keeps counting.
#[component]
pub fn Age(since: Time, now: Time) -> Markup {
    let seconds = (now - since).num_seconds();
    let exact = since.format("%Y-%m-%d %H:%M:%SZ").to_string();
    view! {
        <time datetime=exact.clone() title=exact.replace('Z', " UTC") data-age=seconds>
            {text::age(seconds)}
        </time>
    }
    .draw()
}

#[component]
pub fn ThreadLink<'a>(id: &'a ThreadId, title: &'a str) -> Markup {
    view! {
        <a class="title" href=format!("/threads/{id}")>
            {title}
        </a>
    }
    .draw()
}

#[component]
pub fn Tag(
    #[prop(optional)] tone: Tone,
    #[prop(optional)] icon: Option<&'static str>,
    children: Content,
) -> Markup {
    view! {
        " "
        <span class=format!(
            "tag {}",
            tone.class(),
        )>{icon.map(|name| view! { <Icon name /> })} {children}</span>
    }
    .draw()
}

#[component]
pub fn Callout(
    #[prop(optional)] tone: Tone,
    #[prop(optional)] slim: bool,
    icon: &'static str,
    children: Content,
) -> Markup {
    let class = format!("callout {}{}", tone.class(), if slim { " slim" } else { "" });
    view! {
        <div class=class>
            <Icon name=icon />
            <div class="grow">{children}</div>
        </div>
    }
    .draw()
}

/// Draws a message, with whatever stands between backticks set as code.
#[component]
pub fn Prose(#[prop(into)] text: String) -> Markup {
    let piece = |(index, text): (usize, &str)| {
        if index % 2 == 0 { text.draw() } else { view! { <code>{text}</code> }.draw() }
    };
    text.split('`').enumerate().filter(|(_, text)| !text.is_empty()).map(piece).collect_view().draw()
}

/// `id` is that of the card's heading, and `beside` stands next to that.
#[component]
pub fn Card(
    id: &'static str,
    title: &'static str,
    #[prop(optional)] beside: Option<Markup>,
    children: Content,
) -> Markup {
    view! {
        <section class="card" id=format!("{id}-card") aria-labelledby=id>
            <div class="card-head">
                <h2 id=id>{title}</h2>
                {beside}
            </div>
            {children}
        </section>
    }
    .draw()
}

/// `label` says in words what the bar shows.
#[component]
pub fn Meter(value: u64, max: u64, #[prop(into)] label: String) -> Markup {
    view! { <meter class="meter" max=max value=value aria-label=label></meter> }.draw()
}

#[component]
pub fn Fold(#[prop(optional)] class: &'static str, id: String, summary: Markup, children: Content) -> Markup {
    view! {
        <details class=format!("fold {class}") id=id>
            <summary>
                <Icon name="chevron" />
                {summary}
            </summary>
            {children}
        </details>
    }
    .draw()
}

/// A link, a token or a command, with a button that copies it.
#[component]
pub fn Copyable(id: &'static str, #[prop(into)] text: String) -> Markup {
    view! {
        <div class="copyable">
            <pre class="secret" id=id>
                {text}
            </pre>
            <CopyButton source=id />
        </div>
    }
    .draw()
}

/// `source` is the id of the element whose text it copies.
#[component]
pub fn CopyButton(source: &'static str) -> Markup {
    view! {
        <button type="button" class="button" data-copy=source>
            <Icon name="copy" />
            "Copy"
        </button>
    }
    .draw()
}

/// Spares a page the redraws for what other threads say, run and spend. A lead stands for its whole crew.
#[component]
pub fn Follows<'a>(threads: impl IntoIterator<Item = &'a ThreadId>) -> Markup {
    let ids: Vec<_> = threads.into_iter().map(ThreadId::as_str).collect();
    view! { <span id="follows" hidden data-follows=ids.join(" ")></span> }.draw()
}

#[component]
pub fn Hint(#[prop(into)] text: String) -> Markup {
    view! { <span class="hint">{text}</span> }.draw()
}

/// Says that a list has nothing to show. The children say what to do next.
#[component]
pub fn EmptyState(heading: &'static str, children: Content) -> Markup {
    view! {
        <div class="empty">
            <h2>{heading}</h2>
            <p class="muted">{children}</p>
        </div>
    }
    .draw()
}

/// Says that a page's search or filters leave nothing. `path` is that page without them.
#[component]
pub fn NoMatch<'a>(heading: &'static str, path: &'static str, search: &'a str) -> Markup {
    let advice = if search.trim().is_empty() { "Look elsewhere, or " } else { "Try fewer words, or " };
    view! { <EmptyState heading>{advice} <a href=path>"clear the filters"</a> "."</EmptyState> }.draw()
}

/// A path with those of the parameters that have a value.
pub fn link_to(path: &str, parameters: &[(&str, &str)]) -> String {
    let given: Vec<_> = parameters.iter().filter(|(_, value)| !value.is_empty()).collect();
    match serde_urlencoded::to_string(given) {
        Ok(query) if !query.is_empty() => format!("{path}?{query}"),
        _ => path.to_owned(),
    }
}

/// `page` counts from 0, and `link` is given a page's number as people count.
#[component]
pub fn Pager(page: u64, pages: u64, link: impl Fn(&str) -> String) -> Option<Markup> {
    let step = |number: u64, word: &'static str| {
        view! {
            <a class="button small" href=link(&number.to_string())>
                {word}
            </a>
        }
    };
    (pages > 1).then(|| {
        view! {
            <nav class="cluster" aria-label="Pages">
                {(page > 0).then(|| step(page, "Previous"))}
                <span class="hint">{format!("Page {} of {}", page + 1, text::number(pages))}</span>
                {(page + 1 < pages).then(|| step(page + 2, "Next"))}
            </nav>
        }
        .draw()
    })
}
