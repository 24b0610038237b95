//! `/notices`.

use axum::Extension;
use axum::extract::State;
use chrono::{DateTime, Utc};
use crewdeck_api::{Cause, Problem};
use crewdeck_engine::watch::{NoticeFilter, NoticeKind};
use crewdeck_engine::{Caller, Engine};
use crewdeck_model::id::ThreadId;
use crewdeck_model::watch::{self, NoticeState, SignalKind};
use serde::{Deserialize, Serialize};
use utoipa::openapi::{ArrayBuilder, ObjectBuilder};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Paging, Query};
use super::{Answer, List, one_of};

#[derive(Serialize, ToSchema)]
pub struct Notice {
    id: String,
    /// The thread that is told.
    to: String,
    /// The watched thread.
    about: String,
    /// Null only for a worker's report, which is listed only when `kind` asks for it.
    #[schema(required)]
    pr_url: Option<String>,
    text: String,
    created_at: DateTime<Utc>,
    #[schema(schema_with = signals)]
    signals: Vec<SignalKind>,
    /// Empty for whoever may not see the repository's code, or for a report the worker's conversation.
    causes: Vec<Cause>,
    /// It is bad news that the worker can fix.
    wakes: bool,
    #[schema(schema_with = states)]
    state: NoticeState,
    /// Why it woke no agent, though waking is on.
    #[schema(required)]
    held: Option<String>,
}

fn signals() -> ArrayBuilder {
    ArrayBuilder::new().items(one_of(SignalKind::WORDS))
}

fn states() -> ObjectBuilder {
    one_of(NoticeState::WORDS)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// The recipient thread.
    to: Option<String>,
    /// `pending`, `delivered` or `stale`.
    #[param(value_type = Option<String>)]
    state: Option<NoticeState>,
    /// `pr`, which is the default, `worker` or `all`.
    #[param(value_type = Option<String>)]
    kind: Option<NoticeKind>,
}

/// Every notice, oldest first.
#[utoipa::path(
    get,
    path = "/notices",
    params(Filter, Paging),
    responses((status = OK, body = List<Notice>), (status = "4XX", body = Problem)),
)]
pub async fn list_notices(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Query(filter): Query<Filter>,
    Query(paging): Query<Paging>,
) -> Answer<List<Notice>> {
    let filter = NoticeFilter {
        to: filter.to.map(ThreadId::from),
        state: filter.state,
        kind: filter.kind.unwrap_or(NoticeKind::Pr),
        ..NoticeFilter::default()
    };
    Ok(super::list(engine.notices(&caller, &filter, paging.request()?).await?, Notice::from))
}

impl From<watch::Notice> for Notice {
    fn from(notice: watch::Notice) -> Self {
        let mut signals: Vec<_> = notice.signals.iter().map(watch::Signal::kind).collect();
        signals.dedup();
        Self {
            id: notice.id.to_string(),
            to: notice.to.id.to_string(),
            about: notice.about.id.to_string(),
            wakes: notice.wakes(),
            pr_url: notice.pr.map(|pr| pr.url),
            text: notice.text,
            created_at: notice.created_at,
            signals,
            causes: notice.causes.into_iter().map(Cause::from).collect(),
            state: notice.state,
            held: notice.held,
        }
    }
}
