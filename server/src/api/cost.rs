//! `/cost`, a thread's cost, budgets and prices.

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use crewdeck_api::{Cost, CostLine, CostReport, Problem};
use crewdeck_engine::cost::{self, CostFilter};
use crewdeck_engine::{Caller, Engine, Error};
use crewdeck_model::cost::{self as model, Sum};
use crewdeck_model::id::ThreadId;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Answer;
use super::extract::{Body, Path, Query, switch};
use crate::http::ApiError;

#[derive(Serialize, ToSchema)]
pub struct ThreadCost {
    own: Cost,
    /// Its own, and that of all workers below it.
    crew: Cost,
    /// How many of those are left out, since their evidence is not shared with the caller.
    withheld: usize,
}

/// What it has cost, with its subagents. 403 for whoever may not see its evidence.
#[utoipa::path(
    get,
    path = "/threads/{id}/cost",
    params(("id" = String, Path)),
    responses((status = OK, body = ThreadCost), (status = "4XX", body = Problem)),
)]
pub async fn get_thread_cost(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<ThreadId>,
) -> Answer<ThreadCost> {
    let cost = engine.thread_cost(&caller, &id).await?;
    Ok(Json(ThreadCost {
        own: Cost::from(&cost.own),
        crew: Cost::from(&cost.crew),
        withheld: cost.withheld.len(),
    }))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
pub struct Period {
    /// From 1 to 366, up to today. By default, 30.
    days: Option<u32>,
    /// Only the caller's own threads.
    #[serde(deserialize_with = "switch")]
    mine: bool,
    /// Only this thread, and the workers below it.
    crew: Option<String>,
}

/// What agents' work has cost, by day, thread, model and PR.
#[utoipa::path(get, path = "/cost", params(Period), responses((status = OK, body = CostReport), (status = "4XX", body = Problem)))]
pub async fn get_cost(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Query(period): Query<Period>,
) -> Answer<CostReport> {
    let days = period.days.unwrap_or(CostFilter::DEFAULT_DAYS);
    let filter = CostFilter { days, mine: period.mine, crew: period.crew.map(ThreadId::from) };
    Ok(Json(to_json(engine.cost_report(&caller, &filter).await?)))
}

/// The same lines, as a file that is safe to open in a spreadsheet.
#[utoipa::path(
    get,
    path = "/cost.csv",
    params(Period),
    responses((status = OK, body = String, content_type = "text/csv"), (status = "4XX", body = Problem)),
)]
pub async fn get_cost_as_csv(
    engine: State<Engine>,
    caller: Extension<Caller>,
    period: Query<Period>,
) -> Result<impl IntoResponse, ApiError> {
    let file = get_cost(engine, caller, period).await?.to_csv();
    let file =
        file.map_err(|error| Error::Unavailable(format!("The file could not be written: {error}.")))?;
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"crewdeck-cost.csv\""),
    ];
    Ok((headers, file))
}

pub fn to_json(report: cost::CostReport) -> CostReport {
    let total: Sum = report.lines.iter().map(|line| &line.sum).sum();
    let line = |line: cost::CostLine| CostLine {
        day: line.day.date_naive(),
        thread_id: line.thread_id.to_string(),
        title: line.title,
        owner: line.owner,
        repo: line.repo,
        model: line.model,
        pr_url: line.pr_url,
        outcome: line.outcome,
        cost: Cost::from(&line.sum),
    };
    CostReport {
        total: Cost::from(&total),
        lines: report.lines.into_iter().map(line).collect(),
        withheld: report.withheld,
    }
}

/// A cap that is null or left out is none.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Caps {
    per_day_usd: Option<f64>,
    per_pr_usd: Option<f64>,
}

#[derive(Serialize, ToSchema)]
pub struct Budget {
    #[serde(flatten)]
    caps: Caps,
    /// What the caller's runs cost in the last 24 hours.
    spent: Cost,
}

/// The caps on what the runs that Crewdeck starts for the caller may cost.
#[utoipa::path(get, path = "/me/budget", responses((status = OK, body = Budget), (status = "4XX", body = Problem)))]
pub async fn get_budget(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
) -> Answer<Budget> {
    let cost::BudgetStatus { budget, spent } = engine.budget(&caller).await?;
    Ok(Json(Budget {
        caps: Caps { per_day_usd: budget.per_day, per_pr_usd: budget.per_pr },
        spent: Cost::from(&spent),
    }))
}

#[utoipa::path(put, path = "/me/budget", request_body = Caps, responses((status = OK, body = Budget), (status = "4XX", body = Problem)))]
pub async fn set_budget(
    engine: State<Engine>,
    caller: Extension<Caller>,
    Body(caps): Body<Caps>,
) -> Answer<Budget> {
    engine
        .set_budget(&caller, model::budget::Budget { per_day: caps.per_day_usd, per_pr: caps.per_pr_usd })
        .await?;
    get_budget(engine, caller).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PriceChange {
    model: String,
    /// Null goes back to the built-in price, if there is one.
    #[schema(required)]
    #[serde(deserialize_with = "Option::deserialize")]
    price: Option<Price>,
}

/// Dollars for a million tokens.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Price {
    input: f64,
    output: f64,
    cache_read: f64,
    cache_write: f64,
}

/// Sets a model's price, for past work too. Admins only.
#[utoipa::path(put, path = "/prices", request_body = PriceChange, responses((status = NO_CONTENT), (status = "4XX", body = Problem)))]
pub async fn set_price(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Body(change): Body<PriceChange>,
) -> Result<StatusCode, ApiError> {
    let price = change
        .price
        .map(|price| model::Price::new([price.input, price.output, price.cache_read, price.cache_write]));
    engine.set_price(&caller, &change.model, price).await?;
    Ok(StatusCode::NO_CONTENT)
}
