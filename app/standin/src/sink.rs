//! The far end of an outgoing webhook.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::State;
use axum::http::StatusCode;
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

async fn receive(State(state): State<Arc<Mutex<Received>>>, Json(body): Json<Value>) -> StatusCode {
    let mut received = lock(&state);
    received.attempts += 1;
    if received.refuse_next > 0 {
        received.refuse_next -= 1;
        return StatusCode::INTERNAL_SERVER_ERROR;
    }
    received.accepted.push(body);
    StatusCode::OK
}
