//! Calls that only one server can answer: the one that a host is connected to, or the one that polls. Any
//! other server leaves the call in the store, and waits for the answer there.

use std::sync::Arc;
use std::time::Duration;

use crewdeck_model::id::CallId;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::Instant;

use crate::ids::new_id;
use crate::services::Services;
use crate::store::{Channel, Json, Store, tables};
use crate::{Error, Result};

const LOOK_FOR_CALLS_EVERY: Duration = Duration::from_secs(5);
const LOOK_FOR_ANSWER_EVERY: Duration = Duration::from_secs(1);

enum Progress {
    Answered(Result<Value>),
    Waiting,
    /// The other server is down, or has cleared the call away.
    Lost,
}

/// Returns `None` when that server has been gone for `grace` without answering.
pub async fn ask<T: DeserializeOwned>(
    services: &Arc<Services>,
    server: i64,
    call: impl Serialize,
    grace: Duration,
) -> Result<Option<T>> {
    let store = &services.store;
    let id: CallId = new_id()?;
    let mut answered = store.subscribe(Channel::Answer(id.clone()));
    let mut tx = store.write().await?;
    tables::forwarded_calls::insert(&mut tx, &id, server, store.server, to_json(call)?.to_string()).await?;
    tx.commit().await?;
    let services = services.clone();
    // The row is cleared away whatever becomes of the caller.
    let answer = run_to_the_end(async move {
        let mut seen_at = Instant::now();
        let answer = loop {
            match progress(&services.store, &id, server).await {
                Ok(Progress::Answered(answer)) => break Some(answer),
                Ok(Progress::Waiting) => seen_at = Instant::now(),
                _ if seen_at.elapsed() >= grace => break None,
                _ => {}
            }
            answered.wait(LOOK_FOR_ANSWER_EVERY).await;
        };
        let mut tx = services.store.write().await?;
        tables::forwarded_calls::delete_where(&mut tx, sql!("id = ?", id)).await?;
        tx.commit().await?;
        answer.transpose()
    });
    answer.await?.map(|answer| serde_json::from_value(answer).map_err(mismatch)).transpose()
}

async fn progress(store: &Store, id: &CallId, server: i64) -> Result<Progress> {
    let mut db = store.read().await?;
    let is_up = db.live_servers().await?.contains(&server);
    Ok(match db.value(sql!("SELECT answer FROM errands WHERE id = ?", id)).await? {
        Some(Some(Json(answer))) => Progress::Answered(answer),
        Some(None) if is_up => Progress::Waiting,
        _ => Progress::Lost,
    })
}

/// Answers the calls that other servers leave for this one. On SQLite there are none, and it returns at once.
pub async fn serve<Call, Work>(services: &Arc<Services>, answer: impl Fn(Call) -> Work)
where
    Call: DeserializeOwned,
    Work: Future<Output = Result<Value>> + Send + 'static,
{
    let store = &services.store;
    let mut asked = store.subscribe(Channel::Calls(store.server));
    while store.is_shared() {
        for (id, request) in services.tasks.step("errands", take_calls(store)).await.unwrap_or_default() {
            let work = serde_json::from_str(&request).map(&answer).map_err(mismatch);
            let services = services.clone();
            tokio::spawn(async move {
                let outcome = match async { work?.await }.await {
                    // The database's own error cannot be stored.
                    Err(error @ Error::Store(_)) => Json(Err(Error::Unavailable(error.report()))),
                    outcome => Json(outcome),
                };
                // Whoever asked waits for as long as this server lives.
                while store_answer(&services.store, &id, &outcome).await.is_err() {
                    tokio::time::sleep(LOOK_FOR_ANSWER_EVERY).await;
                }
            });
        }
        asked.wait(LOOK_FOR_CALLS_EVERY).await;
    }
}

async fn take_calls(store: &Store) -> Result<Vec<(CallId, String)>> {
    if !store
        .read()
        .await?
        .exists(sql!("SELECT 1 FROM errands WHERE server = ? AND taken = 0", store.server))
        .await?
    {
        return Ok(Vec::new());
    }
    let mut tx = store.write().await?;
    let taken = tables::forwarded_calls::take(&mut tx, store.server).await?;
    tx.commit().await?;
    Ok(taken)
}

async fn store_answer(store: &Store, id: &CallId, answer: &Json<Result<Value>>) -> Result<()> {
    let mut tx = store.write().await?;
    tables::forwarded_calls::set_answer(&mut tx, id, answer).await?;
    tx.commit().await
}

/// Runs the work in a task of its own, so that a caller who hangs up does not cut it short.
pub async fn run_to_the_end<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    tokio::spawn(tracing::Instrument::in_current_span(work)).await.map_err(|error| {
        Error::Unavailable(format!("That broke off: {error}. The next pass finishes it or rolls it back."))
    })?
}

pub fn to_json(value: impl Serialize) -> Result<Value> {
    serde_json::to_value(value).map_err(mismatch)
}

fn mismatch(error: serde_json::Error) -> Error {
    Error::Unavailable(format!(
        "Two servers did not understand each other ({error}). Run the same release on all."
    ))
}
