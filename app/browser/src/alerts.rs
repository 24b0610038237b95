//! Browser notifications, which are off until a person turns them on in this browser.

use crewdeck_model::live::Alert;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{Event, Notification, NotificationOptions, NotificationPermission, Storage};

use crate::{closest, document, find_all, listen, status, window};

const BUTTONS: &str = "#notification-choice button";
/// This key of the local storage holds `mine` or `all`.
const CHOICE: &str = "crewdeck.notifications";

pub fn show(alert: &Alert) {
    if !choice().is_some_and(|choice| choice == "all" || alert.mine) {
        return;
    }
    let options = NotificationOptions::new();
    options.set_body(&alert.body);
    options.set_tag(&alert.tag);
    if let Ok(notification) = Notification::new_with_options(&alert.title, &options) {
        let link = alert.link.clone();
        listen(&notification, "click", move |_: Event| {
            let _ = window().focus().and_then(|()| window().location().assign(&link));
        });
    }
}

pub fn start() {
    show_choice();
    listen(&document(), "click", |event: Event| {
        if let Some(value) = closest(&event, BUTTONS).and_then(|button| button.get_attribute("value")) {
            spawn_local(choose(value));
        }
    });
}

fn show_choice() {
    let chosen = choice().unwrap_or("off".into());
    let obstacle = match permission() {
        None => Some("This browser offers notifications only over HTTPS or on localhost."),
        Some(NotificationPermission::Denied) => {
            Some("This browser blocks Crewdeck’s notifications. Allow them in its site settings, and reload.")
        }
        Some(_) => None,
    };
    for button in find_all(BUTTONS) {
        let is_chosen = button.get_attribute("value").as_ref() == Some(&chosen);
        let _ = button.set_attribute("aria-pressed", &is_chosen.to_string());
        let _ = button.toggle_attribute_with_force("disabled", obstacle.is_some());
    }
    let hint = obstacle
        .unwrap_or("When a watched PR breaks or finishes, while a Crewdeck tab is open in this browser.");
    status::set_text("#notification-choice .hint", hint);
}

async fn choose(value: String) {
    if value != "off"
        && let Ok(asking) = Notification::request_permission()
    {
        let _ = JsFuture::from(asking).await;
    }
    if let Some(storage) = storage() {
        let _ = if value == "off" { storage.remove_item(CHOICE) } else { storage.set_item(CHOICE, &value) };
    }
    show_choice();
}

fn choice() -> Option<String> {
    if permission() == Some(NotificationPermission::Granted) {
        storage()?.get_item(CHOICE).ok()?
    } else {
        None
    }
}

fn permission() -> Option<NotificationPermission> {
    (window().is_secure_context() && window().get("Notification").is_some()).then(Notification::permission)
}

fn storage() -> Option<Storage> {
    window().local_storage().ok()?
}
