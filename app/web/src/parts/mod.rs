//! Pieces that several pages share.

pub mod agent;
pub mod chart;
pub mod consent;
pub mod forms;
pub mod markdown;
pub mod notice;
pub mod pr;
pub mod recovery;
pub mod state;
pub mod watch;
pub mod worktree;

use crewdeck_model::Time;
use crewdeck_model::id::ThreadId;
use crewdeck_model::text;
use leptos::prelude::*;

/// A symbol of `style/icons.svg`.
pub fn icon(name: &str) -> AnyView {
    view! { <svg class="icon" aria-hidden="true"><use href=format!("#i-{name}") /></svg> }.into_any()
}

/// `12 s`, which the browser keeps counting.
pub fn age(then: Time, now: Time) -> AnyView {
    let seconds = (now - then).num_seconds();
    let exact = then.format("%Y-%m-%d %H:%M:%SZ").to_string();
    view! { <time datetime=exact.clone() title=exact.replace('Z', " UTC") data-age=seconds>{text::age(seconds)}</time> }.into_any()
}

pub fn thread_link(id: &ThreadId, title: &str) -> AnyView {
    view! { <a class="title" href=format!("/threads/{id}")>{title.to_owned()}</a> }.into_any()
}

pub fn tag(tone: &str, icon_name: Option<&str>, word: &str) -> AnyView {
    view! { " " <span class=format!("tag {tone}")>{icon_name.map(icon)} {word.to_owned()}</span> }.into_any()
}

pub fn callout(tone: &str, icon_name: &str, content: impl IntoView + 'static) -> AnyView {
    view! { <div class=format!("callout {tone}")>{icon(icon_name)} <div class="grow">{content}</div></div> }
        .into_any()
}

/// A message, with whatever stands between backticks set as code.
pub fn prose(message: &str) -> AnyView {
    let piece = |(index, text): (usize, &str)| match index % 2 {
        0 => text.to_owned().into_any(),
        _ => view! { <code>{text.to_owned()}</code> }.into_any(),
    };
    message.split('`').enumerate().filter(|(_, text)| !text.is_empty()).map(piece).collect_view().into_any()
}

/// A card, whose heading has the id `id`.
pub fn card(
    id: &'static str,
    title: &'static str,
    beside: impl IntoView + 'static,
    body: impl IntoView + 'static,
) -> AnyView {
    view! {
        <section class="card" id=format!("{id}-card") aria-labelledby=id>
            <div class="card-head"><h2 id=id>{title}</h2> {beside}</div>
            {body}
        </section>
    }
    .into_any()
}

/// `label` says in words what the bar shows.
pub fn meter(value: u64, most: u64, label: &str) -> AnyView {
    view! { <meter class="meter" max=most value=value aria-label=label.to_owned()></meter> }.into_any()
}

pub fn fold(
    class: &'static str,
    id: String,
    summary: impl IntoView + 'static,
    body: impl IntoView + 'static,
) -> AnyView {
    view! { <details class=format!("fold {class}") id=id><summary>{icon("chevron")} {summary}</summary> {body}</details> }.into_any()
}

pub fn hint(text: impl Into<String>) -> AnyView {
    view! { <span class="hint">{text.into()}</span> }.into_any()
}

/// What a list says when it has nothing to show, and what to do next.
pub fn empty(heading: &'static str, advice: impl IntoView + 'static) -> AnyView {
    view! { <div class="empty"><h2>{heading}</h2><p class="muted">{advice}</p></div> }.into_any()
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
pub fn pager(page: u64, pages: u64, link: impl Fn(&str) -> String) -> Option<AnyView> {
    let step = |number: u64, word: &'static str| view! { <a class="button small" href=link(&number.to_string())>{word}</a> };
    (pages > 1).then(|| {
        view! {
            <nav class="cluster" aria-label="Pages">
                {(page > 0).then(|| step(page, "Previous"))}
                <span class="hint">{format!("Page {} of {}", page + 1, text::number(pages))}</span>
                {(page + 1 < pages).then(|| step(page + 2, "Next"))}
            </nav>
        }
        .into_any()
    })
}
