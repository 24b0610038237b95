//! The two parts of a page that hold state in the browser.

use leptos::prelude::*;

#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "ssr", expect(dead_code, reason = "only the browser connects"))]
pub enum Connection {
    NotStarted,
    Open,
    Lost,
}

/// A few words about the last action.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Toast {
    pub text: String,
    pub is_error: bool,
}

/// Starts everything that JavaScript adds to a page, and shows how that is going.
#[island]
pub fn Live() -> impl IntoView {
    let connection = RwSignal::new(Connection::NotStarted);
    let toast = RwSignal::new(Toast::default());
    #[cfg(feature = "hydrate")]
    Effect::new(move || crate::browser::start(connection, toast));

    let look = move || match connection.get() {
        Connection::NotStarted => ("state quiet", "#i-dash", "Live updates off"),
        Connection::Open => ("state good", "#i-check", "Live updates on"),
        Connection::Lost => (
            "state warn offline",
            "#i-warning",
            "Not connected, so this page may be out of date. Trying again…",
        ),
    };
    view! {
        <span class=move || look().0 role="status">
            <svg class="icon" aria-hidden="true"><use href=move || look().1 /></svg>
            {move || look().2}
        </span>
        <div class="toast" role="alert">
            <p class=move || if toast.get().is_error { "callout bad" } else { "callout good" } hidden=move || toast.get().text.is_empty()>
                <span class="grow">{move || toast.get().text}</span>
                <button type="button" class="button small ghost" on:click=move |_| toast.set(Toast::default())>"Dismiss"</button>
            </p>
        </div>
    }
}

/// Browser notifications are chosen for each browser, since each has to allow them.
#[island]
pub fn NotificationChoice() -> impl IntoView {
    let choice = RwSignal::new(String::from("off"));
    let obstacle = RwSignal::new(Some("Browser notifications need JavaScript."));
    #[cfg(feature = "hydrate")]
    Effect::new(move || crate::browser::alerts::show_choice(choice, obstacle));

    let option = move |value: &'static str, label: &'static str| {
        let choose = move |_| {
            #[cfg(feature = "hydrate")]
            crate::browser::alerts::choose(value, choice, obstacle);
        };
        view! {
            <button type="button" class="button" aria-pressed=move || (choice.get() == value).to_string() disabled=move || obstacle.get().is_some() on:click=choose>
                {label}
            </button>
        }
    };
    view! {
        <div class="cluster" role="group" aria-label="Browser notifications">
            {option("off", "Off")}
            {option("mine", "My threads")}
            {option("all", "Everyone’s")}
        </div>
        <p class="hint">{move || obstacle.get().unwrap_or("When a watched PR breaks or finishes, while a Crewdeck tab is open in this browser.")}</p>
    }
}
