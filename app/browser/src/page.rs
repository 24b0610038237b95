//! Fetching the page again.

use std::cell::Cell;

use crewdeck_model::live::{REDRAW_HEADER, REST_AFTER_REDRAW_MS};
use gloo_timers::future::TimeoutFuture;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{
    Document, DomParser, Element, Event, MouseEvent, RequestInit, Response, ScrollIntoViewOptions,
    ScrollLogicalPosition, SupportedType,
};

use crate::{
    ages, anchor, closest, diff, document, drafts, files, find, follows, forms, listen, morph, pointer,
    status, window,
};

thread_local! {
    static OUTDATED: Cell<bool> = const { Cell::new(false) };
    static CATCHING_UP: Cell<bool> = const { Cell::new(false) };
}

pub fn start() {
    listen(&document(), "visibilitychange", |_: Event| catch_up());
    // Such a link shows this same page at another address, so focus and scroll can stay.
    listen(&document(), "click", |event: MouseEvent| {
        let extends = event.shift_key() && closest(&event, ".ln").is_some();
        let is_plain = !(event.ctrl_key() || event.meta_key() || event.shift_key() || event.alt_key());
        let address = closest(&event, "a[data-in-place]").and_then(|link| link.get_attribute("href"));
        if (is_plain || extends)
            && let Some(address) = address
        {
            event.prevent_default();
            if opens_editor(&address) {
                drafts::hold_keys();
            }
            let row = closest(&event, "tr[data-row]");
            spawn_local(async move {
                follow_in_place(address, extends, row).await;
                drafts::release_keys();
            });
        }
    });
    watch_pending();
}

async fn follow_in_place(address: String, extends: bool, row: Option<Element>) {
    if !drafts::save().await {
        return status::show_error("Your draft is not saved. Save it or discard it first.");
    }
    set_address(&address, extends);
    if redraw().await.is_err() {
        status::show_error("That cannot be loaded just now. It is tried again by itself.");
        mark_outdated();
    }
    // In one column, the card may now cover the link.
    if let Some(row) = row {
        let options = ScrollIntoViewOptions::new();
        options.set_block(ScrollLogicalPosition::Nearest);
        row.scroll_into_view_with_scroll_into_view_options(&options);
    }
    if opens_editor(&address) {
        drafts::focus_editor();
    }
}

fn opens_editor(address: &str) -> bool {
    address.contains("edit=") && address.ends_with("#picked")
}

/// A page with `data-pending` waits for work that changes nothing in the store, so no update would announce its end.
fn watch_pending() {
    spawn_local(async {
        loop {
            TimeoutFuture::new(1_000).await;
            if find("[data-pending]").is_some() {
                mark_outdated();
            }
        }
    });
}

pub fn set_address(address: &str, extends_lines: bool) {
    let address = diff::merged_address(address, extends_lines);
    let _ = window()
        .history()
        .and_then(|history| history.replace_state_with_url(&JsValue::NULL, "", address.as_deref()));
}

/// The store's revision that the page shows.
pub fn revision() -> i64 {
    revision_of(find("#app"))
}

fn revision_of(app: Option<Element>) -> i64 {
    app.and_then(|app| app.get_attribute("data-revision")?.parse().ok()).unwrap_or_default()
}

/// A hidden tab waits until it is shown.
pub fn mark_outdated() {
    OUTDATED.set(true);
    catch_up();
}

fn catch_up() {
    if CATCHING_UP.replace(true) {
        return;
    }
    spawn_local(async {
        while !document().hidden() && OUTDATED.replace(false) {
            let pause = match redraw().await {
                Ok(()) => REST_AFTER_REDRAW_MS,
                Err(_) => {
                    OUTDATED.set(true);
                    10 * REST_AFTER_REDRAW_MS
                }
            };
            TimeoutFuture::new(pause).await;
        }
        CATCHING_UP.set(false);
    });
}

pub async fn redraw() -> Result<(), JsValue> {
    let location = window().location();
    let shown = revision();
    let address = location.href()?;
    // An address that names no commit would show a newer one after a push.
    let has_commit = location.search()?.contains("head=");
    let pinned = find("[data-address*='head=']").and_then(|diff| diff.get_attribute("data-address"));
    let fetched = fetch(if has_commit { &address } else { pinned.as_ref().unwrap_or(&address) }).await?;
    let (Some(old), Some(new)) = (find("#app"), fetched.get_element_by_id("app")) else {
        // Signed out.
        return reload_once();
    };
    if old.get_attribute("data-assets") != new.get_attribute("data-assets") {
        // The server was upgraded.
        return reload_once();
    }
    // The code that is being read stays, with any editor in it, while the server cannot fetch it.
    if find("#diff").is_some() && new.query_selector("#no-code")?.is_some() {
        return Err(JsValue::NULL);
    }
    // Of two fetches that overlap, the older may arrive last.
    if (revision() == shown || revision_of(Some(new.clone())) >= revision()) && location.href()? == address {
        bring_into_line(&old, &new);
        document().set_title(&fetched.title());
        follows::check();
        files::refresh().await;
    }
    Ok(())
}

pub async fn fetch(address: &str) -> Result<Document, JsValue> {
    let request = RequestInit::new();
    let headers = js_sys::Object::new();
    js_sys::Reflect::set(&headers, &REDRAW_HEADER.into(), &"1".into())?;
    request.set_headers(&headers);
    let response: Response =
        JsFuture::from(window().fetch_with_str_and_init(address, &request)).await?.unchecked_into();
    if response.status() >= 500 {
        return Err(JsValue::NULL);
    }
    let html = JsFuture::from(response.text()?).await?.as_string().unwrap_or_default();
    DomParser::new()?.parse_from_string(&html, SupportedType::TextHtml)
}

pub fn bring_into_line(old: &Element, new: &Element) {
    [old, new].into_iter().for_each(forms::drop_drawn_keys);
    ages::restart();
    pointer::guard(|| anchor::keeping_place(|| morph::morph(old, new)));
}

/// The socket and the consent check can both notice a sign-out, and a second reload would cut off the first.
fn reload_once() -> Result<(), JsValue> {
    thread_local! { static IS_RELOADING: Cell<bool> = const { Cell::new(false) }; }
    if IS_RELOADING.replace(true) { Ok(()) } else { window().location().reload() }
}
