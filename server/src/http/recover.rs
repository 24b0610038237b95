//! `/recover`: signing in by an admin's link. It takes a button, since chat programs open every link that is pasted.

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::response::Response;
use secrecy::ExposeSecret;
use tower_sessions::Session;

use super::Server;
use super::auth::Credential;
use super::sign_in::{Fields, start};

pub async fn show(State(server): State<Server>, session: Session, request: Request) -> Response {
    let fields = Fields::in_query(request.uri());
    let code = fields.code.expose_secret();
    let credential = Credential::of(&request, &session);
    let engine = &server.site.engine;
    match tokio::try_join!(engine.recovery_link_by_code(code), credential.caller(engine)) {
        Ok((link, caller)) => {
            server.site.recovery_page(&link, code, caller.map(|caller| caller.name.clone()))
        }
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
        let caller =
            server.site.engine.use_recovery_link(Fields::in_form(body).await.code.expose_secret()).await?;
        start(&session, &caller, &headers, "/").await
    };
    outcome.await.unwrap_or_else(|problem| server.problem_page(&problem))
}
