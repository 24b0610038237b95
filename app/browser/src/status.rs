//! The two things that the footer says for the browser: whether live updates work, and how the last action went.

use gloo_timers::future::TimeoutFuture;
use std::cell::Cell;

use web_sys::Event;

use crate::{closest, document, find, listen};

const MESSAGE_STAYS_MS: u32 = 5_000;

thread_local! {
    /// This counts the toasts, so that the timer of one does not hide the next.
    static TOASTS_SHOWN: Cell<u32> = const { Cell::new(0) };
}

pub fn start() {
    listen(&document(), "click", |event: Event| {
        if closest(&event, "#toast button").is_some() {
            hide_toast();
        }
    });
}

pub fn show_connected() {
    show_connection("state good", "#i-check", "Live updates on");
}

pub fn show_disconnected() {
    show_connection(
        "state warn offline",
        "#i-warning",
        "Not connected, so this page may be out of date. Trying again…",
    );
}

/// The error stays until it is dismissed.
pub fn show_error(text: &str) {
    show_toast("callout bad", text);
}

pub fn show_briefly(text: &str) {
    let number = show_toast("callout good", text);
    wasm_bindgen_futures::spawn_local(async move {
        TimeoutFuture::new(MESSAGE_STAYS_MS).await;
        if TOASTS_SHOWN.get() == number {
            hide_toast();
        }
    });
}

pub fn hide_toast() {
    set_attribute("#toast", "hidden", "");
    set_text("#toast .grow", "");
}

fn show_connection(class: &str, icon: &str, text: &str) {
    set_attribute("#connection", "class", class);
    set_attribute("#connection use", "href", icon);
    set_text("#connection span", text);
}

/// Returns the toast's number.
fn show_toast(class: &str, text: &str) -> u32 {
    set_attribute("#toast", "class", class);
    set_text("#toast .grow", text);
    if let Some(toast) = find("#toast") {
        let _ = toast.remove_attribute("hidden");
    }
    TOASTS_SHOWN.set(TOASTS_SHOWN.get() + 1);
    TOASTS_SHOWN.get()
}

fn set_attribute(selector: &str, name: &str, value: &str) {
    if let Some(element) = find(selector) {
        let _ = element.set_attribute(name, value);
    }
}

/// Leaves a text that is the same alone, since a screen reader would say it again.
pub fn set_text(selector: &str, text: &str) {
    if let Some(element) = find(selector)
        && element.text_content().as_deref() != Some(text)
    {
        element.set_text_content(Some(text));
    }
}
