//! The buttons that copy. `data-copy` is the id of the element whose text they take.

use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{Element, Event};

use crate::{closest, document, listen, status, window};

pub fn start() {
    listen(&document(), "click", move |event: Event| {
        let source = closest(&event, "[data-copy]").and_then(|button| button.get_attribute("data-copy"));
        if let Some(source) = source.and_then(|id| document().get_element_by_id(&id)) {
            spawn_local(copy(source));
        }
    });
}

/// The clipboard exists only over HTTPS and on localhost. Elsewhere the text is selected instead.
async fn copy(source: Element) {
    let text = source.text_content().unwrap_or_default();
    let copied = window().is_secure_context()
        && JsFuture::from(window().navigator().clipboard().write_text(&text)).await.is_ok();
    if let (false, Ok(Some(selection))) = (copied, window().get_selection()) {
        let _ = selection.select_all_children(&source);
    }
    let text = if copied { "Copied." } else { "Selected. Copy it with your keyboard." };
    status::show_briefly(text);
}
