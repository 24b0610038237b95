//! The chat webhook, which only admins see.

use crewdeck_engine::watch::ChatStatus;
use crewdeck_model::text::counted;
use leptos::prelude::*;

use crate::actions::settings::{RemoveChatWebhook, SetChatWebhook, TestChatWebhook};
use crate::parts::forms::{action, button, field, secret_input};
use crate::parts::{age, callout, card, hint};
use crate::site::Visit;

pub fn webhook(status: Option<ChatStatus>, visit: &Visit) -> AnyView {
    let label = if status.is_some() {
        "Replace its URL"
    } else {
        "URL of an incoming webhook; it is never shown again"
    };
    let present = status.map(|status| {
        let sent = status.sent_at.map(
            |at| view! { <span class="detail">"Last posted " {age(at, visit.overview.now)} " ago"</span> },
        );
        let waiting = if status.waiting > 0 {
            format!(" {} will be tried again.", counted(status.waiting, "notice"))
        } else {
            String::new()
        };
        view! {
            <div class="cluster">
                <p class="grow">"Posting to " <b>{status.host}</b> {sent}</p>
                {action::<TestChatWebhook>("", &[], button("small", None, "Send a test"))}
                {action::<RemoveChatWebhook>("", &[], button("small danger", None, "Remove webhook"))}
            </div>
            {status.error.map(|error| callout("warn slim", "warning", format!("{error}{waiting}")))}
        }
    });
    let form = (
        field(label, secret_input("url", "https://hooks.slack.com/services/…")),
        button("", None, "Save webhook"),
    );
    let body =
        view! { <div class="card-body">{present} {action::<SetChatWebhook>("inline-form", &[], form)}</div> };
    card(
        "chat",
        "Chat",
        hint("Posts to Slack, or any chat that takes its webhooks, when a watched PR breaks or finishes"),
        body,
    )
}
