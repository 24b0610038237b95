//! A GitHub that holds state. It executes the GraphQL that it is sent, charges for it by GitHub's
//! published formula, and has a switch for each way in which the real one fails.

mod checks;
mod cost;
mod discussion;
mod execute;
mod git;
mod jobs;
mod mutations;
mod oauth;
mod objects;
mod people;
mod world;
mod writes;

use std::io;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Map, Value, json};

pub use self::discussion::{Comment, Review, Thread};
pub use self::jobs::failed_log;
pub use self::oauth::{CLIENT_ID, CLIENT_SECRET, Visitor};
pub use self::people::token_of;
pub use self::world::{Check, Delay, Fault, Pr, Repo, Request, Run, World};
pub use self::writes::{Mishap, Writes};
use crate::{Loopback, lock};

/// The server's token, until a test changes [`World::token`]. Each person has one too, from [`token_of`].
pub const TOKEN: &str = "dummy-github-token";

/// GitHub ends a query that takes longer.
const LONGEST_QUERY: Duration = Duration::from_secs(10);

pub type SharedWorld = Arc<Mutex<World>>;

#[derive(Clone)]
pub struct GitHub {
    server: Arc<Loopback>,
    world: SharedWorld,
}

impl GitHub {
    pub async fn start() -> io::Result<Self> {
        Self::start_with(Router::new()).await
    }

    /// With more routes, through which another process can change the world.
    pub async fn start_with(routes: Router<SharedWorld>) -> io::Result<Self> {
        let world = SharedWorld::default();
        let router = routes
            .route("/graphql", post(graphql))
            .merge(oauth::routes())
            .merge(git::routes())
            .merge(jobs::routes())
            .merge(writes::routes())
            .with_state(world.clone());
        Ok(Self { server: Arc::new(Loopback::serve(router).await?), world })
    }

    /// What `--github-api-url` takes.
    pub fn url(&self) -> String {
        self.server.url()
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        lock(&self.world)
    }
}

#[derive(Deserialize)]
struct Call {
    query: String,
    #[serde(default)]
    variables: Map<String, Value>,
}

async fn graphql(State(world): State<SharedWorld>, headers: HeaderMap, Json(call): Json<Call>) -> Response {
    let _in_flight = InFlight::enter(&world);
    let (response, delay, delays) = {
        let mut world = lock(&world);
        let mut delay = world.delay;
        let response = answer(&mut world, &headers, &call, &mut delay);
        let quota = [
            ("x-ratelimit-limit", world.hourly_points),
            ("x-ratelimit-remaining", world.remaining()),
            ("x-ratelimit-reset", world.resets_at().timestamp()),
        ];
        let scopes = [("x-oauth-scopes", world.scopes.clone())];
        let response =
            (quota.map(|(name, value)| (name, value.to_string())), scopes, response).into_response();
        (response, delay, world.delays.clone())
    };
    if let Some(delays) = delays {
        let (_release, released) = tokio::sync::oneshot::channel();
        drop(delays.send(Delay { length: delay, _release }));
        let _ = released.await;
    } else if delay > Duration::ZERO {
        tokio::time::sleep(delay).await;
    }
    response
}

/// Adds the time that the answer's size takes to `delay`.
fn answer(world: &mut World, headers: &HeaderMap, call: &Call, delay: &mut Duration) -> Response {
    let refuse =
        |status: StatusCode, message: &str| (status, Json(json!({ "message": message }))).into_response();
    let error = |kind: &str, message: &str| {
        Json(json!({ "errors": [{ "type": kind, "message": message }] })).into_response()
    };
    let document = match graphql_parser::parse_query::<String>(&call.query) {
        Ok(document) => execute::Document::new(document, &call.variables),
        Err(problem) => {
            return Json(json!({ "errors": [{ "message": problem.to_string() }] })).into_response();
        }
    };
    let listed = |name: &str| -> Vec<String> {
        let ids = call.variables.get(name).and_then(Value::as_array).into_iter().flatten();
        ids.filter_map(|id| Some(id.as_str()?.to_owned())).collect()
    };
    let cost = cost::points(&document);
    let ids = listed("ids");
    let details = listed("details");
    let any = |ids: &[String], is_slow: fn(&Pr) -> bool| {
        ids.iter().any(|id| world.by_id(id).is_some_and(|(_, pr)| is_slow(pr)))
    };
    let too_slow = ids.len() > world.times_out_above
        || any(&ids, |pr| pr.times_out)
        || any(&details, |pr| pr.details_time_out);
    let fingerprints = [listed("fingerprints"), listed("withRows")].concat();
    world.requests.push(Request {
        query: call.query.clone(),
        ids,
        fingerprints,
        details,
        cost,
        at: world.now(),
    });

    if !headers.contains_key(header::USER_AGENT) {
        return refuse(StatusCode::FORBIDDEN, "A User-Agent header is required");
    }
    let Some(viewer) = people::login(world, headers) else {
        return refuse(StatusCode::UNAUTHORIZED, "Bad credentials");
    };
    world.viewer = viewer;
    let fault =
        world.faults.pop_front().flatten().or(world.lasting_fault).or(too_slow.then_some(world.timeout));
    match fault {
        Some(Fault::Status(code)) => {
            refuse(StatusCode::from_u16(code).unwrap_or(StatusCode::BAD_GATEWAY), "Something went wrong")
        }
        Some(Fault::RetryAfter(seconds)) => (
            [(header::RETRY_AFTER, seconds.to_string())],
            refuse(StatusCode::FORBIDDEN, "You have exceeded a secondary rate limit"),
        )
            .into_response(),
        Some(Fault::RateLimited) => error("RATE_LIMITED", "API rate limit exceeded"),
        Some(Fault::ResourceLimits) => {
            error("RESOURCE_LIMITS_EXCEEDED", "Resource limits for this query exceeded")
        }
        Some(Fault::InternalError) => {
            let message = "Something went wrong while executing your query on 2026-01-05T10:00:00Z. \
                Please include `0400:1F2E` when reporting this issue.";
            Json(json!({ "data": null, "errors": [{ "message": message }] })).into_response()
        }
        Some(Fault::SecondaryLimit(seconds)) => {
            let errors = json!({ "errors": [{ "message": "You have exceeded a secondary rate limit." }] });
            ([(header::RETRY_AFTER, seconds.to_string())], Json(errors)).into_response()
        }
        Some(Fault::Garbage) => "<html>Unicorn!</html>".into_response(),
        None if !world.charge(cost) => error("RATE_LIMIT", "API rate limit already exceeded"),
        None if document.is_mutation => mutations::run(world, &document),
        None => {
            let answer = execute::run(world, &document, cost);
            let work = world.delay_per_object * count_objects(&answer);
            *delay += work.min(LONGEST_QUERY);
            if work > LONGEST_QUERY {
                return refuse(StatusCode::BAD_GATEWAY, "We couldn't respond to your request in time");
            }
            Json(answer).into_response()
        }
    }
}

fn count_objects(value: &Value) -> u32 {
    match value {
        Value::Array(items) => items.iter().map(count_objects).sum(),
        Value::Object(fields) => 1 + fields.values().map(count_objects).sum::<u32>(),
        _ => 0,
    }
}

/// Counts a request for as long as it lives, also when its client hangs up.
struct InFlight<'a>(&'a SharedWorld);

impl<'a> InFlight<'a> {
    fn enter(shared: &'a SharedWorld) -> Self {
        let mut world = lock(shared);
        world.in_flight += 1;
        world.most_in_flight = world.most_in_flight.max(world.in_flight);
        Self(shared)
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        lock(self.0).in_flight -= 1;
    }
}
