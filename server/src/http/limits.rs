//! Limits that need a memory: failed sign-ins by address, and open streams by person.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{ConnectInfo, Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use crewdeck_model::id::PersonId;
use crewdeck_model::limits::{SIGN_IN_FAILURES_A_MINUTE, STREAMS_PER_PERSON};
use parking_lot::Mutex;

use super::{ApiError, Server};

const MINUTE: Duration = Duration::from_secs(60);
const ADDRESSES_KEPT: usize = 10_000;

/// How many failures, and when the first of them was.
type Streak = (u32, Instant);

#[derive(Clone, Default)]
pub struct Failures(Arc<Mutex<HashMap<Option<IpAddr>, Streak>>>);

/// For the routes that take a secret from someone who is not signed in.
pub async fn throttle_attempts(State(server): State<Server>, request: Request, next: Next) -> Response {
    if request.method() == Method::GET && !request.uri().query().is_some_and(|query| query.contains("code="))
    {
        return next.run(request).await;
    }
    let address = address_of(&request);
    let failures = &server.failures.0;
    if failures
        .lock()
        .get(&address)
        .is_some_and(|(count, since)| *count >= SIGN_IN_FAILURES_A_MINUTE && since.elapsed() < MINUTE)
    {
        let detail = format!(
            "Signing in from your address has failed {SIGN_IN_FAILURES_A_MINUTE} times. Wait a minute, \
             and try again."
        );
        let mut refusal = server.refuse(&request, ApiError::new(StatusCode::TOO_MANY_REQUESTS, detail));
        refusal.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from(60));
        return refusal;
    }
    let response = next.run(request).await;
    if response.status().is_client_error() {
        let mut failures = failures.lock();
        failures.retain(|_, (_, since)| since.elapsed() < MINUTE);
        if failures.len() < ADDRESSES_KEPT {
            failures.entry(address).or_insert((0, Instant::now())).0 += 1;
        }
    }
    response
}

/// Behind a proxy on this machine, it is the one that the proxy added last.
fn address_of(request: &Request) -> Option<IpAddr> {
    let peer = request.extensions().get::<ConnectInfo<SocketAddr>>()?.ip();
    let forwarded = || {
        request
            .headers()
            .get_all("x-forwarded-for")
            .iter()
            .next_back()?
            .to_str()
            .ok()?
            .rsplit(',')
            .next()?
            .trim()
            .parse()
            .ok()
    };
    peer.is_loopback().then(forwarded).flatten().or(Some(peer))
}

#[derive(Clone, Default)]
pub struct Streams(Arc<Mutex<HashMap<PersonId, usize>>>);

/// Counts until it is dropped.
pub struct OpenStream(Streams, PersonId);

impl Streams {
    pub fn open(&self, person: &PersonId) -> Result<OpenStream, ApiError> {
        let mut all = self.0.lock();
        let open = all.entry(person.clone()).or_default();
        if *open >= STREAMS_PER_PERSON {
            return Err(ApiError::new(
                StatusCode::TOO_MANY_REQUESTS,
                format!(
                    "You have {STREAMS_PER_PERSON} tabs and streams open, which is the limit. Close some."
                ),
            ));
        }
        *open += 1;
        Ok(OpenStream(self.clone(), person.clone()))
    }

    pub fn count(&self) -> u64 {
        self.0.lock().values().sum::<usize>() as u64
    }
}

impl Drop for OpenStream {
    fn drop(&mut self) {
        self.0.0.lock().entry(self.1.clone()).and_modify(|open| *open -= 1);
    }
}
