//! Pages that stand alone, with no sidebar and no script.

use axum::http::StatusCode;
use axum::response::Response;
use crewdeck_engine::people::{Invitation, RecoveryLink};
use leptos::prelude::*;

use crate::Site;
use crate::outcome::Secret;
use crate::parts::forms::{button, field, hidden, secret_input};
use crate::parts::{callout, icon, link_to, prose};

impl Site {
    /// `next` is the path to go to once signed in.
    pub fn sign_in_page(&self, problem: Option<&str>, next: &str) -> Response {
        self.bare(StatusCode::UNAUTHORIZED, "Sign in", || {

            view! {
                {problem.map(|problem| callout("bad", "warning", prose(problem)))}
                {self.has_github_sign_in.then(|| view! { <a class="button primary" href=link_to("/sign-in/github", &[("next", next)])>"Sign in with GitHub"</a> })}
                <p>{prose("Open your invitation, or the link that `crewdeck serve` or `crewdeck sign-in-link` printed on the server. Or paste a token. If you have neither, ask an admin for a recovery link.")}</p>
                <form method="post" action="/sign-in" class="inline-form">
                    {hidden(&[("next", next)])} {field("Token", secret_input("token", "cdk_…"))} {button(if self.has_github_sign_in { "" } else { "primary" }, None, "Sign in")}
                </form>
            }
            .into_any()
        })
    }

    pub fn join_page(&self, invitation: &Invitation, code: &str, signed_in_as: Option<String>) -> Response {
        let Invitation { name, role, invited_by, .. } = invitation;
        self.bare(StatusCode::OK, "Join the team", || {
            view! {
                <p>{format!("{invited_by} invited you as ")} <b>{name.clone()}</b> {format!(", with the role {role}.")}</p>
                {signed_in_as.map(|name| callout("warn", "warning", format!("This browser is signed in as {name}. Joining signs that out, and uses the link up.")))}
                <p class="muted">"To sign in again later, make a token or connect GitHub in settings once you are in."</p>
                <form method="post" action="/join">{hidden(&[("code", code)])} {button("primary", None, "Join and sign in")}</form>
            }
            .into_any()
        })
    }

    pub fn recovery_page(&self, link: &RecoveryLink, code: &str, signed_in_as: Option<String>) -> Response {
        let RecoveryLink { person, made_by, .. } = link;
        self.bare(StatusCode::OK, "Sign in again", || {
            view! {
                <p>{format!("{made_by} made this link for ")} <b>{person.clone()}</b> ", who is told each time that such a link is used."</p>
                {signed_in_as.map(|name| callout("warn", "warning", format!("This browser is signed in as {name}. Going on signs that out, and uses the link up.")))}
                <form method="post" action="/recover">{hidden(&[("code", code)])} {button("primary", None, &format!("Sign in as {person}"))}</form>
            }
            .into_any()
        })
    }

    pub(crate) fn secret_page(&self, secret: Secret, back: Option<String>) -> Response {
        self.bare(StatusCode::OK, &secret.title, || {
            view! {
                <pre class="secret">{secret.text}</pre>
                <p class="muted">{prose(&secret.advice)}</p>
                <p><a class="button" href=back.unwrap_or("/".into())>"Done"</a></p>
            }
            .into_any()
        })
    }

    pub fn problem_page(&self, status: StatusCode, detail: &str) -> Response {
        self.bare(status, heading(status), || {
            view! {
                {callout("bad", "warning", prose(detail))}
                <p class="muted">"Your browser’s Back button keeps what you typed. " <a href="/">"Go to the board"</a></p>
            }
            .into_any()
        })
    }

    fn bare(&self, status: StatusCode, title: &str, content: impl FnOnce() -> AnyView) -> Response {
        self.document(status, false, || {
            let body = view! {
                <main class="bare stack">
                    <p class="brand">{icon("logo")} "Crewdeck"</p>
                    <div class="card"><div class="card-body"><h1>{title.to_owned()}</h1> {content()}</div></div>
                </main>
            };
            (title.to_owned(), body.into_any())
        })
    }
}

pub fn heading(status: StatusCode) -> &'static str {
    match status.as_u16() {
        403 => "Not allowed",
        404 => "Not found",
        500.. => "Something failed",
        _ => "That did not work",
    }
}
