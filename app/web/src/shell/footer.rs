//! The keys, and whether live updates are on.

use leptos::prelude::*;

use crate::Site;
use crate::islands::Live;
use crate::parts::prose;

type Keys = &'static [(&'static str, &'static str)];

pub fn footer(site: &Site, keys: Keys) -> AnyView {
    let live = match site.has_browser_code {
        true => view! { <Live /> }.into_any(),
        false => prose(
            "Live updates are off: this build has no browser code. Run `rustup target add wasm32-unknown-unknown`, and build again.",
        ),
    };
    let hints = keys
        .iter()
        .chain(&[("?", "all keys")])
        .map(|(keys, meaning)| view! { <span class="keys">{key_caps(keys)} {*meaning}</span> });
    view! { <footer class="page-foot" id="foot">{hints.collect_view()} <div class="push">{live}</div></footer> }.into_any()
}

pub fn key_list(keys: Keys) -> AnyView {
    let opens = keys.iter().any(|(keys, _)| keys.starts_with('j')).then_some(&("Enter", "open"));
    let all = keys.iter().chain(opens).chain(&[("?", "this list"), ("Esc", "close it")]);
    view! {
        <dialog id="keys" class="card" aria-labelledby="keys-title">
            <div class="card-head"><h2 id="keys-title">"Keys on this page"</h2></div>
            <form method="dialog" class="card-body">
                <dl class="pairs">{all.map(|(keys, meaning)| view! { <dt>{key_caps(keys)}</dt><dd>{*meaning}</dd> }).collect_view()}</dl>
                <button class="button">"Close"</button>
            </form>
        </dialog>
    }
    .into_any()
}

fn key_caps(keys: &'static str) -> AnyView {
    keys.split(' ').map(|key| view! { <kbd>{key}</kbd> " " }).collect_view().into_any()
}
