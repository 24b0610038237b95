//! Replying to a thread on GitHub, and resolving it.

use crewdeck_model::discussion::{AGENTS_ANSWER, Subject, Topic};
use crewdeck_model::person::Need;
use leptos::prelude::*;

use super::shown::ShownDiff;
use crate::actions::github::{ReplyOnGithub, ResolveOnGithub};
use crate::markup::{Draw, Markup};
use crate::parts::Icon;
use crate::parts::forms::{Button, Hidden, Look, ServerForm, for_textarea};
use crate::site::Visit;

/// `answer` is the agent's to the comment that the thread repeats, until it has been posted.
#[component]
pub fn TopicActions<'a>(
    diff: &'a ShownDiff,
    topic: &'a Topic,
    answer: Option<&'a str>,
    back: &'a str,
    visit: &'a Visit,
) -> Option<Markup> {
    let summary = diff
        .summary()
        .filter(|_| matches!(topic.subject, Subject::Code { .. }) && visit.may(Need::Member))?;
    let thread = &topic.remarks.first()?.id;
    let Some(login) = &summary.connected_as else {
        return Some(
            view! {
                <div class="say-actions">
                    <a class="hint" href="/settings/github">
                        "Connect GitHub to reply or resolve there"
                    </a>
                </div>
            }
            .draw(),
        );
    };
    let fields = || {
        view! {
            <Hidden name=field!(ReplyOnGithub.pr) value=summary.pr.id.as_str() />
            <Hidden name=field!(ReplyOnGithub.thread) value=thread />
            <Hidden name=field!(ResolveOnGithub.back) value=back />
        }
        .draw()
    };
    let reply = |kind: &str, label: &'static str, text: String| {
        let content = view! {
            {fields()}
            <textarea
                class="input"
                name=field!(ReplyOnGithub.body).as_str()
                rows="3"
                required
                aria-label="Reply"
                inner_html=for_textarea(&text)
            ></textarea>
            <div class="editor-actions">
                <Button small=true look=Look::Primary label=format!("Reply as {login}") />
            </div>
        }
        .draw();
        view! {
            <details class="fold github-reply" id=format!("{kind}-{thread}")>
                <summary>
                    <Icon name="chevron" />
                    {label}
                </summary>
                <ServerForm<ReplyOnGithub> class="editor">{content}</ServerForm<ReplyOnGithub>>
            </details>
        }
        .draw()
    };
    let resolve = (fields(), view! { <Button small=true icon="check" label="Resolve on GitHub" /> }).draw();
    Some(
        view! {
            <div class="say-actions" id=format!("actions-{thread}")>
                <ServerForm<ResolveOnGithub>>{resolve}</ServerForm<ResolveOnGithub>>
                {answer
                    .map(|answer| reply(
                        "answer",
                        "Post the agent’s answer on GitHub",
                        format!("{AGENTS_ANSWER}\n\n{answer}"),
                    ))}
                {reply("reply", "Reply on GitHub", String::new())}
            </div>
        }
        .draw(),
    )
}
