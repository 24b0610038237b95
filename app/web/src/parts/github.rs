//! Connecting a browser to GitHub, and the buttons that keep a PR moving there.

use crewdeck_engine::code_review::PrSummary;
use crewdeck_engine::github_writes::Connections;
use crewdeck_model::person::Need;
use crewdeck_model::pr::Obstacle;
use leptos::prelude::*;

use super::forms::{Button, Field, Hidden, Look, SecretInput, ServerForm};
use super::link_to;
use super::state::{State, Tone};
use crate::actions::github::{MarkReady, RerunJobs, UpdateBranch};
use crate::markup::{Draw, FieldName, Markup};
use crate::site::Visit;

/// `next` is the page to come back to.
#[component]
pub fn ConnectGitHub<'a>(
    host: &'a str,
    connections: &'a Connections,
    next: &'a str,
    visit: &'a Visit,
) -> Markup {
    if !visit.may(Need::Member) {
        return view! {
            <p class="card-body muted">
                "Only members and admins write to GitHub from here. Ask an admin for that role."
            </p>
        }
        .draw();
    }
    let fields = || {
        view! {
            <Hidden name=FieldName::unchecked("host") value=host />
            <Hidden name=FieldName::unchecked("next") value=next />
        }
        .draw()
    };
    let sign_in_host = visit.site.github_sign_in_host.as_ref().unwrap_or(&connections.usual_host);
    let oauth = (visit.site.has_github_sign_in && sign_in_host == host).then(|| {
        view! {
            <a class="button primary" href=link_to("/sign-in/github", &[("write", "1"), ("next", next)])>
                "Connect with GitHub"
            </a>
        }
    });
    let gh = connections.may_use_gh.then(|| {
        let look = if oauth.is_some() { Look::Plain } else { Look::Primary };
        view! {
            <form method="post" action="/github/connect">
                {fields()}
                <Button look label="Use this machine’s gh login" />
            </form>
        }
    });
    view! {
        <div class="card-body">
            <p>
                {format!("Connect this browser to {host}, to review and merge under your own name. ")}
                "Only your clicks use the token. It is sealed with a key that stays in this browser, and ends when you sign out."
            </p>
            <div class="cluster">{oauth} {gh}</div>
            <form method="post" action="/github/connect" class="inline-form">
                {fields()}
                <Field label="A personal access token">
                    <SecretInput name=FieldName::unchecked("token") placeholder="github_pat_…" />
                </Field>
                <Button label="Connect" />
            </form>
            <p class="hint">
                "A classic token needs the scope " <code>"repo"</code>
                ". A fine-grained one needs write access to Pull requests, to Contents for merging and resolving, and to Actions for re-runs."
            </p>
        </div>
    }
    .draw()
}

#[component]
pub fn UnansweredWrite<'a>(summary: &'a PrSummary) -> Option<Markup> {
    let write = summary.unanswered_writes.first()?.in_words("this PR");
    let words = format!(
        "You asked GitHub to {write}, and no answer came. It may have arrived: reload, and Crewdeck looks."
    );
    Some(State::new(Tone::Warn, "unknown", words).view())
}

/// Draws those of Re-run, Mark ready and Update branch that would help, if the page shows the PR's newest commit.
#[component]
pub fn UpkeepButtons<'a>(
    summary: &'a PrSummary,
    head: &'a str,
    back: &'a str,
    visit: &'a Visit,
) -> Option<Markup> {
    summary.connected_as.as_ref().filter(|_| visit.may(Need::Member))?;
    let status = summary.pr.current().filter(|status| status.is_open() && status.head == head)?;
    // The three actions take the same fields.
    let fields = || {
        view! {
            <Hidden name=field!(RerunJobs.pr) value=summary.pr.id.as_str() />
            <Hidden name=field!(MarkReady.head) value=head />
            <Hidden name=field!(UpdateBranch.back) value=back />
        }
        .draw()
    };
    let rerun = (!summary.failed_runs.is_empty()).then(|| {
        let content = (fields(), view! { <Button icon="refresh" label="Re-run failed jobs" /> }).draw();
        view! { <ServerForm<RerunJobs> id="rerun">{content}</ServerForm<RerunJobs>> }.draw()
    });
    let ready = status.draft.then(|| {
        let content = (fields(), view! { <Button icon="open" label="Mark ready" /> }).draw();
        view! { <ServerForm<MarkReady> id="mark-ready">{content}</ServerForm<MarkReady>> }.draw()
    });
    let update = (status.obstacle == Some(Obstacle::Behind)).then(|| {
        let content = (fields(), view! { <Button icon="changes" label="Update branch" /> }).draw();
        view! { <ServerForm<UpdateBranch> id="update-branch">{content}</ServerForm<UpdateBranch>> }.draw()
    });
    Some((rerun, ready, update).draw())
}
