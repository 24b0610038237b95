//! `/healthz` and `/metrics`.

use std::fmt::Write;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use crewdeck_engine::Caller;
use crewdeck_engine::health::Task;
use serde_json::json;

use super::{ApiError, Server};

pub async fn healthz(State(server): State<Server>) -> impl IntoResponse {
    match server.site.engine.health_problems().await {
        health_problems if health_problems.is_empty() => (StatusCode::OK, Json(json!({ "status": "ok" }))),
        health_problems => (
            StatusCode::SERVICE_UNAVAILABLE,
            Json(json!({ "status": "failing", "failing": health_problems })),
        ),
    }
}

/// In Prometheus's text format.
pub async fn metrics(
    State(server): State<Server>,
    Extension(caller): Extension<Caller>,
) -> Result<impl IntoResponse, ApiError> {
    let engine = &server.site.engine;
    let figures = engine.figures(&caller).await?;
    let tasks = engine.tasks();
    let mut text = String::new();
    let mut write = |name: &str, help: &str, samples: Vec<(String, u64)>| {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        let _ = writeln!(text, "# HELP crewdeck_{name} {help}\n# TYPE crewdeck_{name} {kind}");
        samples.iter().for_each(|(labels, value)| _ = writeln!(text, "crewdeck_{name}{labels} {value}"));
    };
    let by_task = |figure: fn(&Task) -> u64| {
        tasks.iter().map(|(name, task)| (format!("{{task=\"{name}\"}}"), figure(task))).collect()
    };
    write(
        "task_up",
        "0 while a background task keeps failing or is stuck.",
        by_task(|task| task.is_well().into()),
    );
    write("task_steps_total", "Steps that a background task has taken.", by_task(|task| task.steps));
    write("task_failures_total", "Those that failed.", by_task(|task| task.failures));
    for (name, help, value) in [
        ("poller", "1 on the server that polls.", figures.is_poller.into()),
        (
            "refreshed_timestamp_seconds",
            "When the last whole pass ended.",
            figures.refreshed_at.map_or(0, |at| at.timestamp().unsigned_abs()),
        ),
        ("threads", "Threads that are not in the trash.", figures.threads),
        ("open_prs", "Open pull requests.", figures.open_prs),
        ("unreadable_prs", "Unfinished pull requests whose last reading failed.", figures.unreadable_prs),
        ("pending_notices", "Notices that no agent has had yet.", figures.pending_notices),
        ("running_runs", "Runs under way.", figures.running_runs),
        ("hosts_online", "Hosts that are linked to a server.", figures.hosts_online),
        ("hosts_offline", "Hosts that were, and are not.", figures.hosts_offline),
        ("streams", "Tabs and AG-UI runs that are connected to this server.", server.streams.count()),
        ("statements_total", "SQL statements that this server has run.", engine.statements_run()),
    ] {
        write(name, help, vec![(String::new(), value)]);
    }
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text))
}
