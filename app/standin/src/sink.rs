//! The far end of an outgoing webhook.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::Value;

use crate::{Loopback, lock};

pub struct Sink {
    server: Loopback,
    state: Arc<Mutex<Received>>,
}

#[derive(Default)]
pub struct Received {
    /// How many of the next posts get a 500.
    pub refuse_next: usize,
    /// The status and the body that the next posts get, as Slack words them. A 429 says to wait 90 s.
    pub refusals: VecDeque<(u16, &'static str)>,
    /// A post with this in it is an invalid payload. So is one of over 2,000 characters, as on Discord.
    pub invalid_text: Option<&'static str>,
    pub attempts: usize,
    pub accepted: Vec<Value>,
}

impl Sink {
    pub async fn start() -> io::Result<Self> {
        let state = Arc::<Mutex<Received>>::default();
        let router = Router::new().fallback(receive).with_state(state.clone());
        Ok(Self { server: Loopback::serve(router).await?, state })
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    pub fn received(&self) -> MutexGuard<'_, Received> {
        lock(&self.state)
    }
}

async fn receive(State(state): State<Arc<Mutex<Received>>>, Json(body): Json<Value>) -> Response {
    let mut received = lock(&state);
    received.attempts += 1;
    if received.refuse_next > 0 {
        received.refuse_next -= 1;
        return StatusCode::INTERNAL_SERVER_ERROR.into_response();
    }
    if let Some((status, cause)) = received.refusals.pop_front() {
        let wait = (status == 429).then_some([(header::RETRY_AFTER, "90")]);
        return (StatusCode::from_u16(status).unwrap_or_default(), wait, cause).into_response();
    }
    let text = body["text"].as_str().unwrap_or_default();
    if text.chars().count() > 2_000 || received.invalid_text.is_some_and(|invalid| text.contains(invalid)) {
        return (StatusCode::BAD_REQUEST, "invalid_payload").into_response();
    }
    received.accepted.push(body);
    "ok".into_response()
}
