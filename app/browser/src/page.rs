//! Fetching the page again.

use std::cell::Cell;

use crewdeck_model::live::{REDRAW_HEADER, REST_AFTER_REDRAW_MS};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{
    DomParser, Event, MouseEvent, RequestInit, Response, ScrollIntoViewOptions, ScrollLogicalPosition,
    SupportedType,
};

use crate::{ages, closest, document, find, forms, listen, morph, pointer, window};

thread_local! {
    static OUTDATED: Cell<bool> = const { Cell::new(false) };
    static CATCHING_UP: Cell<bool> = const { Cell::new(false) };
}

pub fn start() {
    listen(&document(), "visibilitychange", |_: Event| catch_up());
    // Such a link shows this same page at another address, so focus and scroll can stay.
    listen(&document(), "click", |event: MouseEvent| {
        let is_plain = !(event.ctrl_key() || event.meta_key() || event.shift_key() || event.alt_key());
        let address = closest(&event, "a[data-in-place]").and_then(|link| link.get_attribute("href"));
        if is_plain && let Some(address) = address {
            event.prevent_default();
            set_address(&address);
            spawn_local(async move {
                if redraw().await.is_err() {
                    mark_outdated();
                }
                // In one column, the card may now cover the link.
                if let Some(link) = closest(&event, "[data-row]") {
                    let options = ScrollIntoViewOptions::new();
                    options.set_block(ScrollLogicalPosition::Nearest);
                    link.scroll_into_view_with_scroll_into_view_options(&options);
                }
            });
        }
    });
}

pub fn set_address(address: &str) {
    let _ = window()
        .history()
        .and_then(|history| history.replace_state_with_url(&JsValue::NULL, "", Some(address)));
}

/// The store's revision that the page shows.
pub fn revision() -> i64 {
    revision_of(find("#app"))
}

fn revision_of(app: Option<web_sys::Element>) -> i64 {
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
            sleep(pause).await;
        }
        CATCHING_UP.set(false);
    });
}

pub async fn redraw() -> Result<(), JsValue> {
    let location = window().location();
    let shown = revision();
    let address = location.href()?;
    let request = RequestInit::new();
    let headers = js_sys::Object::new();
    js_sys::Reflect::set(&headers, &REDRAW_HEADER.into(), &"1".into())?;
    request.set_headers(&headers);
    let response: Response =
        JsFuture::from(window().fetch_with_str_and_init(&address, &request)).await?.unchecked_into();
    if response.status() >= 500 {
        return Err(JsValue::NULL);
    }
    let html = JsFuture::from(response.text()?).await?.as_string().unwrap_or_default();
    let fetched = DomParser::new()?.parse_from_string(&html, SupportedType::TextHtml)?;
    let (Some(old), Some(new)) = (find("#app"), fetched.get_element_by_id("app")) else {
        // Signed out.
        return reload_once();
    };
    if old.get_attribute("data-assets") != new.get_attribute("data-assets") {
        // The server was upgraded.
        return reload_once();
    }
    // Of two fetches that overlap, the older may arrive last.
    if (revision() == shown || revision_of(Some(new.clone())) >= revision()) && location.href()? == address {
        [&old, &new].into_iter().for_each(forms::drop_drawn_keys);
        pointer::guard(|| morph::morph(&old, &new));
        document().set_title(&fetched.title());
        ages::restart();
    }
    Ok(())
}

pub async fn sleep(milliseconds: i32) {
    let timer = js_sys::Promise::new(&mut |resolve, _| {
        let _ = window().set_timeout_with_callback_and_timeout_and_arguments_0(&resolve, milliseconds);
    });
    let _ = JsFuture::from(timer).await;
}

/// The socket and the consent check can both notice a sign-out, and a second reload would cut off the first.
fn reload_once() -> Result<(), JsValue> {
    thread_local! { static IS_RELOADING: Cell<bool> = const { Cell::new(false) }; }
    if IS_RELOADING.replace(true) { Ok(()) } else { window().location().reload() }
}
