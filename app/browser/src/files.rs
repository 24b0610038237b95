//! Fetching the bodies of a diff's files: those that come near the window, and those that have changed.
//!
//! A body has the address of its content in `data-source`, a hash of that content in `data-version`, and the hash
//! of what it shows in `data-drawn`.

use std::cell::Cell;

use wasm_bindgen::JsValue;
use wasm_bindgen_futures::spawn_local;
use web_sys::{Element, Event};

use crate::{find, find_all, listen, page, window};

/// A body is fetched once it is within this many windows' heights.
const NEAR: f64 = 2.0;

thread_local! {
    static IS_LOADING: Cell<bool> = const { Cell::new(false) };
}

pub fn start() {
    listen(&window(), "scroll", |_: Event| load_more());
    listen(&window(), "resize", |_: Event| load_more());
    load_more();
}

/// Says whether a redraw is to leave a body's lines as they are, since the new page only names them.
pub fn keeps(old: &Element, new: &Element) -> bool {
    if !(old.has_attribute("data-drawn") && new.has_attribute("data-later")) {
        return false;
    }
    for name in ["data-source", "data-version"] {
        let _ = old.set_attribute(name, &new.get_attribute(name).unwrap_or_default());
    }
    true
}

/// Call it after a redraw. It returns once the bodies that are drawn are up to date.
pub async fn refresh() {
    for body in find_all("[data-source][data-drawn]") {
        if body.get_attribute("data-drawn") != body.get_attribute("data-version") {
            let _ = load(&body).await;
        }
    }
    load_more();
}

fn load_more() {
    if IS_LOADING.replace(true) {
        return;
    }
    spawn_local(async {
        // One that fails keeps its link, and is tried again after the next scroll.
        let mut tried = Vec::new();
        while let Some(body) = next_wanted(&tried) {
            let _ = load(&body).await;
            tried.push(body);
        }
        IS_LOADING.set(false);
    });
}

fn next_wanted(tried: &[Element]) -> Option<Element> {
    let height = window().inner_height().ok()?.as_f64()?;
    let distance = |body: &Element| {
        let edges = body.get_bounding_client_rect();
        (edges.top() - height).max(-edges.bottom()).max(0.0) / height
    };
    let waiting = find_all("[data-later]").into_iter().filter(|body| !tried.contains(body));
    let (distance, nearest) =
        waiting.map(|body| (distance(&body), body)).min_by(|a, b| a.0.total_cmp(&b.0))?;
    (distance < NEAR || find("[data-loads-all]").is_some()).then_some(nearest)
}

async fn load(body: &Element) -> Result<(), JsValue> {
    let version = body.get_attribute("data-version");
    let fetched = page::fetch(&body.get_attribute("data-source").unwrap_or_default()).await?;
    // A redraw that came meanwhile knows better.
    if let Some(new) = fetched.get_element_by_id(&body.id())
        && body.get_attribute("data-version") == version
    {
        page::bring_into_line(body, &new);
    }
    Ok(())
}
