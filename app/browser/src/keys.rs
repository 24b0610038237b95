//! Keys. The page says what they do: `data-row` marks where `j` and `k` stop, and `data-key` the
//! control that a key presses in the row that has the focus, or else in the current row, or else on the page.

use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlDialogElement, HtmlElement, KeyboardEvent};

use crate::{document, find, find_all, listen};

const TYPING: &str = "input:not([type=checkbox]), textarea, select, dialog";

pub fn start() {
    listen(&document(), "keydown", |event: KeyboardEvent| {
        let focused = document().active_element();
        if event.key() == "Escape"
            && let Some(search) = within(focused.as_ref(), "input[type=search]")
        {
            // The browser would empty it.
            event.prevent_default();
            let _ = html(search).blur();
        }
        if event.ctrl_key()
            || event.meta_key()
            || event.alt_key()
            || within(focused.as_ref(), TYPING).is_some()
        {
            return;
        }
        // A key that is held down moves on, but acts only once.
        let is_held = event.repeat() && !["j", "k"].contains(&event.key().as_str());
        if !is_held && press(&event.key(), focused).is_some() {
            event.prevent_default();
        }
    });
}

/// `None` when the key means nothing here.
fn press(key: &str, focused: Option<Element>) -> Option<()> {
    let focused_row = within(focused.as_ref(), "[data-row]");
    let row = focused_row.clone().or_else(|| find("[data-row][aria-current]"));
    match key {
        "j" | "k" => {
            let rows = find_all("[data-row]");
            let next = match rows.iter().position(|each| Some(each) == row.as_ref()) {
                // The first press only takes the focus there, unless it comes from that row's card.
                Some(index)
                    if focused_row.is_none() && within(focused.as_ref(), "[data-shows-row]").is_none() =>
                {
                    index
                }
                Some(index) if key == "j" => index + 1,
                Some(index) => index.checked_sub(1)?,
                None => 0,
            };
            html(rows.get(next)?.query_selector("th a, a, button").ok()??).focus().ok()
        }
        "/" => html(find("input[type=search]")?).focus().ok(),
        "?" => find("#keys")?.unchecked_into::<HtmlDialogElement>().show_modal().ok(),
        _ if key.len() == 1 && key.bytes().all(|byte| byte.is_ascii_lowercase()) => {
            let control = match row {
                Some(row) => row.query_selector(&format!("[data-key={key}]")).ok()?,
                None => find(&format!("[data-key={key}]:not([data-row] *)")),
            };
            control.map(|control| html(control).click())
        }
        _ => None,
    }
}

fn within(element: Option<&Element>, selector: &str) -> Option<Element> {
    element?.closest(selector).ok()?
}

fn html(element: Element) -> HtmlElement {
    element.unchecked_into()
}
