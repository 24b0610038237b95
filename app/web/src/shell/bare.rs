//! Pages that show nothing of the store, and so need no sign-in.

use axum::http::StatusCode;
use axum::response::Response;
use leptos::prelude::*;

use crate::Site;
use crate::parts::forms::{button, field, hidden, secret_input};
use crate::parts::{callout, icon, prose};

impl Site {
    /// `next` is the path to go to once signed in.
    pub fn sign_in_page(&self, problem: Option<&str>, next: &str) -> Response {
        self.bare(StatusCode::UNAUTHORIZED, "Sign in", || {

            view! {
                {problem.map(|problem| callout("bad", "warning", prose(problem)))}
                <p>{prose("Open the link that `crewdeck serve` printed when it started. Or paste a token, which `crewdeck token create` prints.")}</p>
                <form method="post" action="/sign-in" class="inline-form">
                    {hidden(&[("next", next)])} {field("Token", secret_input("token", "cdk_…"))} {button("primary", None, "Sign in")}
                </form>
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

    fn bare(&self, status: StatusCode, title: &'static str, content: impl FnOnce() -> AnyView) -> Response {
        self.document(status, false, || {
            let body = view! {
                <main class="bare stack">
                    <p class="brand">{icon("logo")} "Crewdeck"</p>
                    <div class="card"><div class="card-body"><h1>{title}</h1> {content()}</div></div>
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
