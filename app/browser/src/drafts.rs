//! A comment's editor. Its text is saved at each pause in typing, and before anything else is done.

use gloo_timers::future::TimeoutFuture;
use std::cell::{Cell, RefCell};

use crewdeck_model::live::PRESS_FIELD;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::spawn_local;
use web_sys::{Event, HtmlFormElement, HtmlTextAreaElement, KeyboardEvent, UrlSearchParams};

use crate::{closest, document, find, forms, listen, page, window};

const EDITOR: &str = "form[data-autosave]";
const PAUSE_MS: u32 = 400;
const RETRY_MS: u32 = 2_000;

thread_local! {
    /// The form whose text the server does not have yet.
    static UNSAVED: RefCell<Option<HtmlFormElement>> = const { RefCell::new(None) };
    static IS_SAVING: Cell<bool> = const { Cell::new(false) };
    static KEYSTROKES: Cell<u32> = const { Cell::new(0) };
    /// What was typed while an editor is on its way.
    static HELD: RefCell<Option<String>> = const { RefCell::new(None) };
}

pub fn start() {
    listen(&document(), "input", |event: Event| {
        if let Some(form) = closest(&event, EDITOR) {
            note_typing(form.unchecked_into());
        }
    });
    listen(&document(), "keydown", |event: KeyboardEvent| {
        let is_submit = event.key() == "Enter" && (event.ctrl_key() || event.meta_key());
        let is_escape = event.key() == "Escape" && !event.is_composing();
        if (is_submit || is_escape)
            && let Some(form) = closest(&event, EDITOR)
        {
            event.prevent_default();
            if is_escape && let Some(text) = text_box().filter(|text| text.has_attribute("data-key")) {
                let _ = text.blur();
            }
            // Escape only saves. The main button may do more, unless that cannot be undone.
            let button = if is_submit {
                form.query_selector(".primary:not([data-focus-only])").ok().flatten()
            } else {
                None
            };
            let _ = form
                .unchecked_into::<HtmlFormElement>()
                .request_submit_with_submitter(button.map(JsCast::unchecked_into).as_ref());
        }
    });
    listen(&window(), "blur", |_: Event| spawn_local(async { _ = save().await }));
    listen(&window(), "focus", |_: Event| spawn_local(take_up_stored_text()));
    listen(&window(), "beforeunload", |event: Event| {
        if find("[data-saved].bad").is_some() {
            event.prevent_default();
        }
    });
    // Only a beacon outlives its page.
    listen(&window(), "pagehide", |_: Event| {
        if let Some(form) = UNSAVED.take()
            && let Some((action, fields)) = request_of(&form)
        {
            let _ = window().navigator().send_beacon_with_opt_url_search_params(&action, Some(&fields));
        }
    });
}

fn note_typing(form: HtmlFormElement) {
    UNSAVED.set(Some(form));
    KEYSTROKES.set(KEYSTROKES.get().wrapping_add(1));
    let keystroke = KEYSTROKES.get();
    spawn_local(async move {
        TimeoutFuture::new(PAUSE_MS).await;
        while KEYSTROKES.get() == keystroke && !save().await {
            TimeoutFuture::new(RETRY_MS).await;
        }
    });
}

/// The draft may have been written on in another tab, and typing on here would overwrite that.
async fn take_up_stored_text() {
    let keystroke = KEYSTROKES.get();
    if find(EDITOR).is_some()
        && save().await
        && page::redraw().await.is_ok()
        && KEYSTROKES.get() == keystroke
        && let Some(text) = text_box()
        && let Ok(stored) = text.default_value()
        && !stored.is_empty()
        && stored != text.value()
    {
        text.set_value(&stored);
    }
}

fn text_box() -> Option<HtmlTextAreaElement> {
    find("form[data-autosave] textarea").map(JsCast::unchecked_into)
}

/// Returns false if there is no editor. A box that has a key of its own waits for that, or it would swallow the page's keys.
pub fn focus_editor() -> bool {
    let Some(text) = text_box().filter(|text| !text.has_attribute("data-key")) else { return false };
    let _ = text.focus();
    let _ = text.set_selection_range(u32::MAX, u32::MAX);
    true
}

/// From now until [`release_keys`], what is typed is meant for an editor that has not come yet. It is no shortcut.
pub fn hold_keys() {
    HELD.set(Some(String::new()));
}

/// Returns whether the key was held.
pub fn hold(key: &str) -> bool {
    HELD.with_borrow_mut(|held| {
        let Some(held) = held else { return false };
        match key {
            "Backspace" => _ = held.pop(),
            "Enter" => held.push('\n'),
            _ if key.chars().count() == 1 => held.push_str(key),
            _ => {}
        }
        true
    })
}

pub fn release_keys() {
    if let Some(held) = HELD.take().filter(|held| !held.is_empty())
        && let Some(text) = text_box()
    {
        text.set_value(&(text.value() + &held));
        text.form().into_iter().for_each(note_typing);
    }
}

/// Returns false if typed text is still not on the server. Its editor then says why.
pub async fn save() -> bool {
    while IS_SAVING.get() {
        TimeoutFuture::new(20).await;
    }
    let Some(form) = UNSAVED.take() else { return true };
    let Some((action, fields)) = request_of(&form) else { return true };
    IS_SAVING.set(true);
    let refusal = match forms::post(&action, &fields).await {
        Ok(answer) => answer.err(),
        Err(_) => Some("The server did not answer.".into()),
    };
    IS_SAVING.set(false);
    if let Ok(Some(status)) = form.query_selector("[data-saved]") {
        status.set_text_content(Some(
            &refusal.as_ref().map_or("Saved".into(), |why| format!("Not saved. {why}")),
        ));
        let _ = status.class_list().toggle_with_force("bad", refusal.is_some());
    }
    // Nobody could save or discard an editor that is no longer on the page.
    if !form.is_connected() {
        return true;
    }
    if refusal.is_some() {
        UNSAVED.with_borrow_mut(|unsaved| _ = unsaved.get_or_insert(form));
    }
    refusal.is_none()
}

/// A form that is sent by its own button carries its text itself.
pub async fn forget(form: &HtmlFormElement) {
    while IS_SAVING.get() {
        TimeoutFuture::new(20).await;
    }
    UNSAVED.with_borrow_mut(|unsaved| unsaved.take_if(|unsaved| unsaved == form));
}

/// Saving twice does no harm, so it goes without the key of a press.
fn request_of(form: &HtmlFormElement) -> Option<(String, UrlSearchParams)> {
    let fields = forms::fields_of(form).ok()?;
    fields.delete(PRESS_FIELD);
    Some((form.get_attribute("action")?, fields))
}
