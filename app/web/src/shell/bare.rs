//! Pages that stand alone, with no sidebar and no live updates.

use axum::http::StatusCode;
use axum::response::Response;
use crewdeck_engine::people::{Invitation, RecoveryLink};
use crewdeck_model::live::ShownOnce;
use leptos::prelude::*;

use super::footer::Toast;
use crate::Site;
use crate::markup::{Draw, FieldName, Markup};
use crate::parts::forms::{Button, Field, Hidden, Look, SecretInput};
use crate::parts::state::Tone;
use crate::parts::{Callout, Copyable, Icon, Prose, link_to};

impl Site {
    /// `next` is the path to go to once signed in.
    pub fn sign_in_page(&self, problem: Option<&str>, next: &str) -> Response {
        self.bare(StatusCode::UNAUTHORIZED, "Sign in", || {
            view! {
                {problem
                    .map(|problem| {
                        view! {
                            <Callout tone=Tone::Bad icon="warning">
                                <Prose text=problem />
                            </Callout>
                        }
                            .draw()
                    })}
                {self
                    .has_github_sign_in
                    .then(|| {
                        view! {
                            <a class="button primary" href=link_to("/sign-in/github", &[("next", next)])>
                                "Sign in with GitHub"
                            </a>
                        }
                    })}
                <p>
                    <Prose text="Open your invitation, or the link that `crewdeck serve` or `crewdeck \
                    sign-in-link` printed on the server. Or paste a token. If you have neither, ask \
                    an admin for a recovery link." />
                </p>
                <form method="post" action="/sign-in" class="inline-form">
                    <Hidden name=FieldName::unchecked("next") value=next />
                    <Field label="Token">
                        <SecretInput name=FieldName::unchecked("token") placeholder="cdk_…" />
                    </Field>
                    <Button
                        look=if self.has_github_sign_in { Look::Plain } else { Look::Primary }
                        label="Sign in"
                    />
                </form>
            }
            .draw()
        })
    }

    pub fn join_page(&self, invitation: &Invitation, code: &str, signed_in_as: Option<String>) -> Response {
        let Invitation { name, role, invited_by, .. } = invitation;
        self.bare(StatusCode::OK, "Join the team", || {
            view! {
                <p>
                    {format!("{invited_by} invited you as ")} <b>{name.clone()}</b>
                    {format!(", with the role {role}.")}
                </p>
                {signed_in_as
                    .map(|name| {
                        view! {
                            <Callout tone=Tone::Warn icon="warning">
                                {format!(
                                    "This browser is signed in as {name}. Joining signs that out, and \
                                     uses the link up.",
                                )}
                            </Callout>
                        }
                            .draw()
                    })}
                <p class="muted">
                    "To sign in again later, make a token or connect GitHub in settings once you are in."
                </p>
                <form method="post" action="/join">
                    <Hidden name=FieldName::unchecked("code") value=code />
                    <Button look=Look::Primary label="Join and sign in" />
                </form>
            }
            .draw()
        })
    }

    pub fn recovery_page(&self, link: &RecoveryLink, code: &str, signed_in_as: Option<String>) -> Response {
        let RecoveryLink { person, made_by, .. } = link;
        self.bare(StatusCode::OK, "Sign in again", || {
            view! {
                <p>
                    {format!("{made_by} made this link for ")} <b>{person.clone()}</b>
                    ", who is told each time that such a link is used."
                </p>
                {signed_in_as
                    .map(|name| {
                        view! {
                            <Callout tone=Tone::Warn icon="warning">
                                {format!(
                                    "This browser is signed in as {name}. Going on signs that out, and \
                                     uses the link up.",
                                )}
                            </Callout>
                        }
                            .draw()
                    })}
                <form method="post" action="/recover">
                    <Hidden name=FieldName::unchecked("code") value=code />
                    <Button look=Look::Primary label=format!("Sign in as {person}") />
                </form>
            }
            .draw()
        })
    }

    /// With `is_only_local`, the text has an address that no other machine can reach.
    pub(crate) fn secret_page(
        &self,
        secret: ShownOnce,
        is_only_local: bool,
        back: Option<String>,
    ) -> Response {
        let done = view! {
            <p>
                <a class="button" href=back.unwrap_or("/".into())>
                    "Done"
                </a>
            </p>
        }
        .draw();
        let Some(text) = secret.text else {
            let words = "It was made when you first sent this form, and has not changed. It is not shown again. \
                If you have lost it, make a new one.";
            return self
                .bare(StatusCode::OK, "That was made already", || (view! { <p>{words}</p> }, done).draw());
        };
        let advice = "This address works only on the server’s own machine, so a teammate cannot use it. Put Crewdeck \
            behind an HTTPS proxy, start it with `--public-url https://YOUR-NAME`, and make a new one. \
            The manual’s page on deployment has the steps.";
        let warning = is_only_local.then(|| {
            view! {
                <Callout tone=Tone::Warn icon="warning">
                    <Prose text=advice />
                </Callout>
            }
            .draw()
        });
        let content = view! {
            <Copyable id="secret" text />
            {warning}
            <p class="muted">
                <Prose text=&secret.advice />
            </p>
            {done}
            <Toast />
        };
        self.document(StatusCode::OK, true, &secret.title, framed(&secret.title, content.draw()))
    }

    pub fn problem_page(&self, status: StatusCode, detail: &str) -> Response {
        self.bare(status, heading(status), || {
            view! {
                <Callout tone=Tone::Bad icon="warning">
                    <Prose text=detail />
                </Callout>
                <p class="muted">
                    "If you typed something, your browser’s Back button keeps it. "
                    <a href="/">"Go to the board"</a>
                </p>
            }
            .draw()
        })
    }

    fn bare(&self, status: StatusCode, title: &str, content: impl FnOnce() -> Markup) -> Response {
        self.document(status, false, title, framed(title, content()))
    }
}

fn framed(title: &str, content: Markup) -> Markup {
    view! {
        <main class="bare stack">
            <p class="brand">
                <Icon name="logo" />
                "Crewdeck"
            </p>
            <div class="card">
                <div class="card-body">
                    <h1>{title}</h1>
                    {content}
                </div>
            </div>
        </main>
    }
    .draw()
}

pub fn heading(status: StatusCode) -> &'static str {
    match status.as_u16() {
        403 => "Not allowed",
        404 => "Not found",
        500.. => "Something failed",
        _ => "That did not work",
    }
}
