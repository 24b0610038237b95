//! Server functions. Each is a thin adapter over one use case, and the action of a plain form.

pub mod agents;
pub mod code;
pub mod comments;
pub mod cost;
pub mod crews;
pub mod github;
pub mod history;
pub mod hosts;
pub mod notices;
pub mod review;
mod routes;
pub mod settings;
pub mod team;
pub mod threads;
pub mod worktrees;

use crewdeck_engine::{Caller, Engine};
use crewdeck_model::live::Done;
use crewdeck_model::text::quoted;
use leptos::server_fn::codec::JsonEncoding;
use leptos::server_fn::error::{FromServerFnError, ServerFnErrorErr};
use serde::{Deserialize, Serialize};

pub use self::routes::routes;
use crate::status_of;

/// This stands for the server's address in a text that is shown once.
const ORIGIN: &str = "{origin}";

tokio::task_local! {
    static REQUEST_CONTEXT: (Engine, Caller);
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ActionError {
    status: u16,
    detail: String,
}

fn request_context() -> Result<(Engine, Caller), ActionError> {
    REQUEST_CONTEXT.try_with(Clone::clone).map_err(|_| ActionError {
        status: 401,
        detail: "You are signed out. Reload the page to sign in.".into(),
    })
}

/// `address` names the commit that the page showed, so that no answer swaps the code under its reader.
fn back_to(address: &str) -> Done {
    Done { show: crewdeck_http::path_on_this_server(address).map(str::to_owned), ..Done::default() }
}

/// An empty field means none.
fn filled(field: String) -> Option<String> {
    Some(field).filter(|text| !text.trim().is_empty())
}

/// Reads a number that a person typed into the field with this label.
fn whole_number(field: &str, label: &str) -> Result<u32, ActionError> {
    field.trim().parse().map_err(|_| ActionError {
        status: 422,
        detail: format!(
            "{label} must be a whole number that is not negative or huge, and {} is not.",
            quoted(field, 40)
        ),
    })
}

/// One of a form's fixed choices, or none.
fn chosen<T: std::str::FromStr<Err: std::fmt::Display>>(field: String) -> Result<Option<T>, ActionError> {
    let refusal = |error| ActionError {
        status: 422,
        detail: format!("That is not one of the form's choices: {error}."),
    };
    filled(field).map(|word| word.parse()).transpose().map_err(refusal)
}

impl From<crewdeck_engine::Error> for ActionError {
    fn from(error: crewdeck_engine::Error) -> Self {
        Self { status: status_of(&error).as_u16(), detail: error.report() }
    }
}

impl FromServerFnError for ActionError {
    type Encoder = JsonEncoding;

    fn from_server_fn_error(_: ServerFnErrorErr) -> Self {
        // Whatever people type is taken as text, so only a page from another release gets here.
        let detail =
            "The form does not have the fields that this action takes. Reload the page, and try again.";
        Self { status: 400, detail: detail.into() }
    }
}
