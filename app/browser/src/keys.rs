//! Keys. The page says what they do: `data-row` marks where `j` and `k` stop, and `data-key` the
//! control that a key presses: beside the line that has the focus, or else in its row or the current one, or else on
//! the page. A control with `data-focus-only` does what cannot be undone, so its key only takes the focus there.

use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlDialogElement, HtmlElement, KeyboardEvent};

use crate::{diff, document, drafts, find, find_all, listen};

const TYPING: &str = "input:not([type=checkbox]), textarea, select, dialog";

pub fn start() {
    listen(&document(), "keydown", |event: KeyboardEvent| {
        let focused = document().active_element();
        if !(event.ctrl_key() || event.meta_key()) && drafts::hold(&event.key()) {
            return event.prevent_default();
        }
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
        let is_held =
            event.repeat() && !["j", "k", "n", "p", "ArrowDown", "ArrowUp"].contains(&event.key().as_str());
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
        "n" | "p" => diff::step("[data-change]", key == "n", focused.as_ref()),
        "ArrowDown" | "ArrowUp" if within(focused.as_ref(), ".ln").is_some() => {
            diff::step("[data-line]", key == "ArrowDown", focused.as_ref())
        }
        "/" => html(find("input[type=search]")?).focus().ok(),
        "?" => find("#keys")?.unchecked_into::<HtmlDialogElement>().show_modal().ok(),
        _ if key.len() == 1 && key.bytes().all(|byte| byte.is_ascii_lowercase()) => {
            let selector = format!("[data-key={key}]");
            let around = within(focused.as_ref(), ".ln").into_iter().chain(row);
            let control = around.filter_map(|part| part.query_selector(&selector).ok()?).next();
            let control = html(control.or_else(|| find(&format!("{selector}:not([data-row] *)")))?);
            if control.has_attribute("data-focus-only") {
                return control.focus().ok();
            }
            control.click();
            Some(())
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
