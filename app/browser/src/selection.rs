//! Selecting every row of a table.

use wasm_bindgen::JsCast;
use web_sys::{Event, HtmlInputElement};

use crate::{closest, document, find_all, listen};

const ROWS: &str = "td input[form=selection]";

pub fn start() {
    listen(&document(), "click", |event: Event| {
        if let Some(control) = closest(&event, "[data-select-all]") {
            // The button only selects, and the box also clears.
            let is_wanted = control.dyn_ref().is_none_or(HtmlInputElement::checked);
            boxes(ROWS).for_each(|row| row.set_checked(is_wanted));
        }
        if closest(&event, &format!("[data-select-all], {ROWS}")).is_some() {
            let are_all_selected = boxes(ROWS).all(|row| row.checked());
            boxes("input[data-select-all]").for_each(|all| all.set_checked(are_all_selected));
        }
    });
}

fn boxes(selector: &str) -> impl Iterator<Item = HtmlInputElement> + use<> {
    find_all(selector).into_iter().map(JsCast::unchecked_into)
}
