//! The keys, and whether live updates are on.

use leptos::prelude::*;

use crate::Site;
use crate::markup::{Draw, Markup};
use crate::parts::{Icon, Prose};

type Keys = &'static [(&'static str, &'static str)];

#[component]
pub fn PageFooter<'a>(site: &'a Site, keys: Keys) -> Markup {
    let live = if site.has_browser_code {
        view! { <LiveStatus /> }.draw()
    } else {
        view! {
            <Prose text="Live updates are off: this build has no browser code. Run `rustup target add \
            wasm32-unknown-unknown`, and build again." />
        }
        .draw()
    };
    let hints = keys
        .iter()
        .chain(&[("?", "all keys")])
        .map(|(keys, meaning)| view! { <span class="keys">{key_caps(keys)} {*meaning}</span> });
    view! {
        <footer class="page-foot" id="foot">
            {hints.collect_view()}
            <div class="push">{live}</div>
        </footer>
    }
    .draw()
}

#[component]
pub fn KeyList(keys: Keys) -> Markup {
    let opens = keys.contains(&("j k", "move")).then_some(&("Enter", "open"));
    let all = keys.iter().chain(opens).chain(&[("?", "this list"), ("Esc", "close it")]);
    view! {
        <dialog id="keys" class="card" aria-labelledby="keys-title">
            <div class="card-head">
                <h2 id="keys-title">"Keys on this page"</h2>
            </div>
            <form method="dialog" class="card-body">
                <dl class="pairs">
                    {all
                        .map(|(keys, meaning)| {
                            view! {
                                <dt>{key_caps(keys)}</dt>
                                <dd>{*meaning}</dd>
                            }
                        })
                        .collect_view()}
                </dl>
                <button class="button">"Close"</button>
            </form>
        </dialog>
    }
    .draw()
}

fn key_caps(keys: &'static str) -> Markup {
    keys.split(' ')
        .map(|key| {
            view! {
                <kbd>{key}</kbd>
                " "
            }
        })
        .collect_view()
        .draw()
}

/// The browser code keeps these up to date.
#[component]
fn LiveStatus() -> Markup {
    view! {
        <div data-browser-state>
            <span id="connection" class="state quiet" role="status">
                <Icon name="dash" />
                <span>"Live updates off"</span>
            </span>
            <Toast />
        </div>
    }
    .draw()
}

/// The browser code says here how the last action went.
#[component]
pub fn Toast() -> Markup {
    view! {
        <div class="toast" role="alert">
            <p id="toast" class="callout good" hidden>
                <span class="grow"></span>
                <button type="button" class="button small ghost">
                    "Dismiss"
                </button>
            </p>
        </div>
    }
    .draw()
}
