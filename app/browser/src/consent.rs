//! Measuring, and keeping this tab to the gate's verdict. The server writes the verdict into a cookie,
//! which all tabs share and which goes when site data is cleared. No event says that a cookie changed,
//! so it is read before every send, and a few times a second.

use crewdeck_model::consent::Decision;
use crewdeck_model::usage::{Event, Feature};
use gloo_timers::future::TimeoutFuture;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::spawn_local;
use web_sys::HtmlDocument;

use crate::{document, find, page, window};

const LOOK_EVERY_MS: u32 = 200;

pub fn start() {
    if let Some(name) = of_page("data-page").and_then(|name| name.parse().ok()) {
        // A page that was opened in the background did not keep anyone waiting.
        let timer = if document().hidden() { None } else { window().performance() };
        send(Event::Page { name, milliseconds: timer.map(|timer| timer.now() as u32) });
    }
    spawn_local(async {
        let mut acted_on = of_page("data-consent");
        while of_page("data-consent-cookie").is_some() {
            let decision = decision();
            // Also in a hidden tab, so that it is right the moment that it is shown.
            if decision != acted_on && (decision == of_page("data-consent") || page::redraw().await.is_ok()) {
                acted_on = decision;
            }
            TimeoutFuture::new(LOOK_EVERY_MS).await;
        }
    });
}

pub fn note_action(path: &str) {
    if let Some(name) = path.strip_prefix("/actions/").and_then(Feature::of_action) {
        send(Event::Feature { name });
    }
}

fn send(event: Event) {
    if decision().is_some_and(|word| Decision::word_measures(&word))
        && let Ok(body) = serde_json::to_string(&event)
    {
        let _ = window().navigator().send_beacon_with_opt_str("/usage", Some(&body));
    }
}

fn decision() -> Option<String> {
    let name = of_page("data-consent-cookie")?;
    let cookies = document().unchecked_into::<HtmlDocument>().cookie().ok()?;
    cookies.split("; ").find_map(|cookie| Some(cookie.strip_prefix(&name)?.strip_prefix('=')?.to_owned()))
}

fn of_page(attribute: &str) -> Option<String> {
    find("#app")?.get_attribute(attribute)
}
