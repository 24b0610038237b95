//! A click acts on what the person saw. A button that has just been pressed, or has just come under the
//! pointer, takes no click for a moment.

use gloo_timers::future::TimeoutFuture;
use std::cell::Cell;

use wasm_bindgen_futures::spawn_local;
use web_sys::{Element, MouseEvent};

use crate::{closest, document, find_all_in, listen};

/// The style sheet lets clicks pass through a button that has this.
pub const RESTING: &str = "data-resting";
/// This is the usual limit for the two halves of a double click.
const REST_MS: u32 = 500;
const ACTS: &str = "button[type=submit]";

thread_local! {
    static POSITION: Cell<Option<(f32, f32)>> = const { Cell::new(None) };
}

pub fn start() {
    for name in ["pointermove", "pointerdown"] {
        listen(&document(), name, |event: MouseEvent| {
            POSITION.set(Some((event.client_x() as f32, event.client_y() as f32)))
        });
    }
    listen(&document(), "click", |event: MouseEvent| {
        if event.detail() > 1 && closest(&event, ACTS).is_some() {
            event.prevent_default();
        }
    });
}

/// Runs a change of the page. If that puts another action under the pointer, its button rests.
pub fn guard(change: impl FnOnce()) {
    let before = button_under_pointer().map(|button| meaning(&button));
    change();
    if let Some(button) = button_under_pointer()
        && Some(meaning(&button)) != before
    {
        rest(&button);
    }
}

pub fn rest(button: &Element) {
    let button = button.clone();
    let _ = button.set_attribute(RESTING, "");
    spawn_local(async move {
        TimeoutFuture::new(REST_MS).await;
        let _ = button.remove_attribute(RESTING);
    });
}

fn button_under_pointer() -> Option<Element> {
    let (x, y) = POSITION.get()?;
    document().element_from_point(x, y)?.closest(ACTS).ok()?
}

/// Returns what tells one button's action from another's.
fn meaning(button: &Element) -> Vec<Option<String>> {
    let mut parts = vec![button.get_attribute("value"), button.text_content()];
    if let Ok(Some(form)) = button.closest("form") {
        parts.push(form.get_attribute("action"));
        parts.extend(
            find_all_in(&form, "input[type=hidden]").iter().map(|input| input.get_attribute("value")),
        );
    }
    parts
}
