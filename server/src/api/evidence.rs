//! `/prs/{id}/evidence`.

use axum::extract::State;
use axum::{Extension, Json};
use chrono::{DateTime, Utc};
use crewdeck_api::{Cost, Problem};
use crewdeck_engine::code_review::Scope;
use crewdeck_engine::{Caller, Engine, Error, evidence};
use crewdeck_model::diff::lossy;
use crewdeck_model::evidence as model;
use crewdeck_model::id::PrId;
use serde::Serialize;
use utoipa::ToSchema;

use super::Answer;
use super::extract::Path;

/// A part that the caller may not see, or that cannot be had, is null. It is never empty for that reason.
#[derive(Default, Serialize, ToSchema)]
pub struct Evidence {
    /// The test, lint and build runs, oldest first. It has the newest 500.
    #[schema(required)]
    commands: Option<Vec<Command>>,
    /// The files that were edited after the last test run, relative to the worktree.
    #[schema(required)]
    edited_since: Option<Vec<String>>,
    #[schema(required)]
    test_changes: Option<Vec<TestChange>>,
    #[schema(required)]
    task: Option<String>,
    #[schema(required)]
    last_answer: Option<String>,
    #[schema(required)]
    cost: Option<Cost>,
    /// Why each part that is null or incomplete is so.
    missing: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct Command {
    /// `test`, `lint` or `build`.
    kind: &'static str,
    command: String,
    at: DateTime<Utc>,
    /// The end of what it printed.
    output: String,
    /// Null where it is unknown, or where a pipe, `;` or `||` could hide it.
    #[schema(required)]
    exit_code: Option<i64>,
}

#[derive(Serialize, ToSchema)]
struct TestChange {
    /// `skipped`, `removed` or `weakened`.
    kind: &'static str,
    path: String,
    line: u32,
    /// `old` if the line is counted on the base, and else `new`.
    side: &'static str,
    text: String,
}

/// What its agent ran, and what it does to the tests. 403 for whoever may see neither its thread's evidence nor its code.
#[utoipa::path(
    get,
    path = "/prs/{id}/evidence",
    params(("id" = String, Path)),
    responses((status = OK, body = Evidence), (status = "4XX", body = Problem)),
)]
pub async fn get_evidence(
    State(engine): State<Engine>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<PrId>,
) -> Answer<Evidence> {
    let summary = engine.pr_summary(&caller, &id).await?;
    let owner = summary.threads.first().map_or("Its owner", |thread| &thread.owner);
    let not_shared =
        format!("{owner} has not shared its thread's evidence. Ask for it on the pull request's page.");
    let mut answer = Evidence::default();
    match engine.evidence(&caller, &summary).await? {
        evidence::Evidence::Shown(work) => {
            let command = |model::CommandRun { kind, command, at, output, exit_code, .. }| Command {
                kind: kind.as_str(),
                command,
                at,
                output,
                exit_code,
            };
            if work.is_partial {
                answer.missing.push("Its transcripts have not been read to their end yet.".into());
            }
            answer.commands = Some(work.commands.into_iter().map(command).collect());
            answer.edited_since = Some(work.edited_since.into_iter().map(|(path, _)| path).collect());
            (answer.task, answer.last_answer, answer.cost) =
                (work.gist.task, work.gist.answer, Some(Cost::from(&work.cost)));
        }
        evidence::Evidence::NoSession => {
            (answer.commands, answer.edited_since) = (Some(Vec::new()), Some(Vec::new()));
            answer.missing.push("No session of its agent is known here.".into());
        }
        evidence::Evidence::NotSent => {
            answer.missing.push("Its host was started without --share-evidence.".into())
        }
        evidence::Evidence::NotShared { .. } if summary.access.is_refused() => {
            return Err(Error::Forbidden(not_shared).into());
        }
        evidence::Evidence::NotShared { .. } => answer.missing.push(not_shared),
    }
    match async { engine.comparison(&summary, &Scope::default()).await?.test_changes().await }.await {
        Ok(tests) => {
            let change = |model::TestChange { kind, path, side, line, text }| TestChange {
                kind: kind.as_str(),
                path: lossy(&path),
                line,
                side: side.as_str(),
                text,
            };
            if tests.unread_files > 0 {
                let files = crewdeck_model::text::counted(tests.unread_files as u64, "file");
                answer.missing.push(format!("Too large to look into for changes to tests: {files}."));
            }
            answer.test_changes = Some(tests.changes.into_iter().map(change).collect());
        }
        Err(error) => answer.missing.push(error.report()),
    }
    Ok(Json(answer))
}
