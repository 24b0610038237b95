//! Browser notifications, which are off until a person turns them on in this browser.

use crewdeck_model::live::Alert;
use leptos::prelude::{RwSignal, Set, window};
use leptos::task::spawn_local;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Event, Notification, NotificationOptions, NotificationPermission, Storage};

use super::listen;

/// Holds `mine` or `all`.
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

pub fn show_choice(shown: RwSignal<String>, obstacle: RwSignal<Option<&'static str>>) {
    shown.set(choice().unwrap_or("off".into()));
    obstacle.set(match permission() {
        None => Some("This browser offers notifications only over HTTPS or on localhost."),
        Some(NotificationPermission::Denied) => {
            Some("This browser blocks Crewdeck’s notifications. Allow them in its site settings, and reload.")
        }
        Some(_) => None,
    });
}

pub fn choose(value: &'static str, shown: RwSignal<String>, obstacle: RwSignal<Option<&'static str>>) {
    spawn_local(async move {
        if value != "off"
            && let Ok(asking) = Notification::request_permission()
        {
            let _ = JsFuture::from(asking).await;
        }
        let _ = storage().map(|storage| {
            if value == "off" { storage.remove_item(CHOICE) } else { storage.set_item(CHOICE, value) }
        });
        show_choice(shown, obstacle);
    });
}

fn choice() -> Option<String> {
    storage()?.get_item(CHOICE).ok()?.filter(|_| permission() == Some(NotificationPermission::Granted))
}

fn permission() -> Option<NotificationPermission> {
    (window().is_secure_context() && window().get("Notification").is_some()).then(Notification::permission)
}

fn storage() -> Option<Storage> {
    window().local_storage().ok()?
}
