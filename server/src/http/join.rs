//! `/join`: accepting an invitation. It takes a button, since chat programs open every link that is pasted.

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use tower_sessions::Session;

use super::Server;
use super::sign_in::{Fields, start};

pub async fn show(State(server): State<Server>, uri: Uri) -> Response {
    let code = Fields::in_query(&uri).code;
    match server.site.engine.invitation_by_code(&code).await {
        Ok(invitation) => server.site.join_page(&invitation, &code),
        Err(error) => server.problem_page(&error.into()),
    }
}

pub async fn accept(
    State(server): State<Server>,
    session: Session,
    headers: HeaderMap,
    body: Body,
) -> Response {
    let outcome = async {
        let caller = server.site.engine.accept_invitation(&Fields::in_form(body).await.code).await?;
        start(&session, &caller, &headers, "/").await
    };
    outcome.await.unwrap_or_else(|problem| server.problem_page(&problem))
}
