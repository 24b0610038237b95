//! What runs in the browser. It draws nothing itself: after any change it fetches the page again,
//! and brings the document into line with it.

#![cfg(target_arch = "wasm32")]

mod ages;
mod alerts;
mod anchor;
mod consent;
mod copy;
mod diff;
mod drafts;
mod files;
mod follows;
mod forms;
mod keys;
mod morph;
mod page;
mod pointer;
mod selection;
mod socket;
mod status;

use gloo_events::{EventListener, EventListenerOptions};
use gloo_utils::{document, window};
use wasm_bindgen::JsCast;
use wasm_bindgen::prelude::wasm_bindgen;
use web_sys::{Element, Event, EventTarget};

/// `boot.js` calls this once the page has loaded.
#[wasm_bindgen]
pub fn start() {
    status::start();
    copy::start();
    // A page that stands alone has nothing to keep up to date.
    if find("#app").is_some() {
        page::start();
        pointer::start();
        forms::start();
        selection::start();
        consent::start();
        keys::start();
        drafts::start();
        diff::start();
        files::start();
        ages::start();
        alerts::start();
        socket::connect(0);
    }
    if let Some(root) = document().document_element() {
        root.set_class_name("scripted");
    }
}

/// Listens for as long as the page lives.
fn listen<E: JsCast>(target: &EventTarget, name: &'static str, mut handle: impl FnMut(E) + 'static) {
    let options = EventListenerOptions::enable_prevent_default();
    EventListener::new_with_options(target, name, options, move |event| {
        handle(event.clone().unchecked_into())
    })
    .forget();
}

/// What an event happened in.
fn closest(event: &Event, selector: &str) -> Option<Element> {
    event.target()?.dyn_into::<Element>().ok()?.closest(selector).ok()?
}

fn find(selector: &str) -> Option<Element> {
    document().query_selector(selector).ok()?
}

fn find_all(selector: &str) -> Vec<Element> {
    document().document_element().map(|root| find_all_in(&root, selector)).unwrap_or_default()
}

fn find_all_in(parent: &Element, selector: &str) -> Vec<Element> {
    let Ok(found) = parent.query_selector_all(selector) else { return Vec::new() };
    (0..found.length()).filter_map(|index| found.get(index)?.dyn_into().ok()).collect()
}
