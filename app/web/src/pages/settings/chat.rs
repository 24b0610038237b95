//! The chat webhook, which only admins see.

use crewdeck_engine::watch::ChatStatus;
use crewdeck_model::text::counted;
use leptos::prelude::*;

use crate::actions::settings::{RemoveChatWebhook, SetChatWebhook, TestChatWebhook};
use crate::markup::{Draw, Markup};
use crate::parts::forms::{Button, Field, Look, SecretInput, ServerForm};
use crate::parts::state::Tone;
use crate::parts::{Age, Callout, Card, Hint};
use crate::site::Visit;

#[component]
pub fn ChatWebhook<'a>(status: Option<ChatStatus>, visit: &'a Visit) -> Markup {
    let label = if status.is_some() {
        "Replace its URL"
    } else {
        "URL of an incoming webhook; it is never shown again"
    };
    let present = status.map(|status| {
        let sent = status.sent_at.map(
            |at| view! { <span class="detail">"Last posted " <Age since=at now=visit.overview.now /> " ago"</span> },
        );
        let waiting = if status.waiting > 0 {
            format!(" {} will be tried again.", counted(status.waiting, "notice"))
        } else {
            String::new()
        };
        view! {
            <div class="cluster">
                <p class="grow">"Posting to " <b>{status.host}</b> {sent}</p>
                <ServerForm<TestChatWebhook>>
                    <Button small=true label="Send a test" />
                </ServerForm<TestChatWebhook>>
                <ServerForm<RemoveChatWebhook>>
                    <Button small=true look=Look::Danger label="Remove webhook" />
                </ServerForm<RemoveChatWebhook>>
            </div>
            {status
                .error
                .map(|error| {
                    view! {
                        <Callout tone=Tone::Warn slim=true icon="warning">
                            {format!("{error}{waiting}")}
                        </Callout>
                    }
                        .draw()
                })}
        }
    });
    let form = (
        view! {
            <Field label>
                <SecretInput
                    name=field!(SetChatWebhook.url)
                    placeholder="https://hooks.slack.com/services/…"
                />
            </Field>
        }
        .draw(),
        view! { <Button label="Save webhook" /> }.draw(),
    );
    let body = view! {
        <div class="card-body">
            {present} <ServerForm<SetChatWebhook> class="inline-form">{form}</ServerForm<SetChatWebhook>>
        </div>
    };
    view! {
        <Card
            id="chat"
            title="Chat"
            beside=view! {
                <Hint text="Posts to Slack, or any chat that takes its webhooks, when a watched PR breaks \
                or finishes" />
            }
                .draw()
        >
            {body}
        </Card>
    }
    .draw()
}
