//! What a PR's agent was asked, ran, edited and spent. That is its thread's evidence, and its owner's to share.

use std::ops::RangeInclusive;

use crewdeck_model::Time;
use crewdeck_model::comment::PersonalNews;
use crewdeck_model::cost::Sum;
use crewdeck_model::evidence::{CommandKind, CommandRun};
use crewdeck_model::id::{PrId, ThreadId};
use crewdeck_model::limits::EVIDENCE_ROWS;
use crewdeck_model::pr::PullRequest;
use crewdeck_model::thread::Thread;

use crate::code_review::PrSummary;
pub use crate::steps::reader::Gist;
use crate::steps::reader::{self, Audience};
use crate::steps::spending::{self, PrsOfThreads};
use crate::store::tables::personal_notices;
use crate::store::{Db, Sql};
use crate::{Caller, Engine, Result, boxed};

pub enum Evidence {
    /// No session of it is known here, as for a cloud agent's PR.
    NoSession,
    /// Its thread's host keeps its evidence to itself.
    NotSent,
    NotShared {
        has_asked: bool,
    },
    Shown(Work),
}

pub struct Work {
    pub gist: Gist,
    /// The test, lint and build runs, oldest first.
    pub commands: Vec<CommandRun>,
    /// When the last test run began, if one was seen.
    pub tested_at: Option<Time>,
    /// The files that were edited after that, within the worktree, each with its last edit's time.
    pub edited_since: Vec<(String, Time)>,
    pub cost: Sum,
    /// Some of its transcripts have not been read to their end yet.
    pub is_partial: bool,
}

impl Engine {
    #[boxed]
    pub async fn evidence(&self, caller: &Caller, summary: &PrSummary) -> Result<Evidence> {
        let Some(first) = summary.recipient() else { return Ok(Evidence::NoSession) };
        let mut db = self.read().await?;
        let Some(reader) = Audience::of_evidence(first, caller) else {
            let asked = sql!(
                "SELECT 1 FROM personal_notices WHERE person_id = ? AND pr_id = ? AND from_id = ? AND news = ?",
                first.owner_id,
                summary.pr.id,
                caller.id,
                PersonalNews::AskedForEvidence
            );
            return Ok(Evidence::NotShared { has_asked: db.exists(asked).await? });
        };
        if !first.host_shares_evidence {
            return Ok(Evidence::NotSent);
        }
        // Anyone can attach the PR to a thread of their own, so only its owner's work on its branch counts.
        let is_its_work = |thread: &&Thread| {
            thread.owner_id == first.owner_id
                && thread.branch() == first.branch()
                && thread.shows_evidence_to(&caller.id)
        };
        let threads: Vec<_> = summary.threads.iter().filter(is_its_work).collect();
        let ids: Vec<_> = threads.iter().map(|thread| thread.id.clone()).collect();
        let sessions = sql!(
            "SELECT work_pending FROM agent_sessions WHERE thread_id IN (?) UNION ALL SELECT 1 FROM agent_sessions s \
             JOIN agent_sessions r ON r.id = s.root_id WHERE s.work_pending = 1 AND COALESCE(s.work_thread_id, r.thread_id) IN (?)",
            ids,
            ids
        );
        let pending: Vec<bool> = db.column(sessions).await?;

        let span = span(&summary.pr, PrsOfThreads::load(&mut db, vec![&first.id]).await?.of(&first.id));
        let mut commands = commands(&mut db, steps_of(&ids, &span), reader).await?;
        if threads.iter().any(|thread| !thread.is_readable_by(&caller.id)) {
            commands = commands.into_iter().map(CommandRun::for_evidence_alone).collect();
        }
        let last_test = sql!("SELECT created_at, seq")
            .then(steps_of(&ids, &span))
            .then(sql!(" AND kind = ? ORDER BY created_at DESC, seq DESC LIMIT 1", CommandKind::Test));
        let last_test: Option<(Time, i64)> = db.optional(last_test).await?;
        let edited_since = match last_test {
            Some((at, seq)) => {
                edits(
                    &mut db,
                    steps_of(&ids, &span).then(sql!(" AND (created_at, seq) > (?, ?)", at, seq)),
                    &threads,
                )
                .await?
            }
            None => Vec::new(),
        };
        let cost = spending::for_pr(&mut db, Some(&summary.pr.id), sql!("s.thread_id IN (?)", ids)).await?;
        if pending.is_empty() && commands.is_empty() && cost.is_empty() {
            return Ok(Evidence::NoSession);
        }
        Ok(Evidence::Shown(Work {
            gist: reader::gist(&mut db, &first.id, reader).await?,
            commands,
            tested_at: last_test.map(|(at, _)| at),
            edited_since,
            cost,
            is_partial: pending.contains(&true),
        }))
    }

    /// Tells the owner of the PR's thread, once.
    #[boxed]
    pub async fn ask_for_evidence(&self, caller: &Caller, id: &PrId) -> Result<()> {
        let summary = self.pr_summary(caller, id).await?;
        let Some(thread) = summary.recipient().filter(|thread| !thread.shows_evidence_to(&caller.id)) else {
            return Ok(());
        };
        let mut tx = self.write().await?;
        personal_notices::insert(
            &mut tx,
            &thread.owner_id,
            id,
            PersonalNews::AskedForEvidence,
            Some(&caller.id),
        )
        .await?;
        tx.commit().await
    }
}

/// Returns the time in which work was for this PR: after the thread's earlier ones ended, and before a later one took over.
fn span(pr: &PullRequest, all: &[PullRequest]) -> RangeInclusive<Time> {
    let Some(own) = pr.last_known() else { return Time::UNIX_EPOCH..=Time::MAX_UTC };
    let others = || all.iter().filter(|other| other.id != pr.id).filter_map(PullRequest::last_known);
    let ends = others().filter(|other| !other.is_open()).filter_map(|other| other.finished_at);
    let start = ends.filter(|end| *end <= own.created_at).max();
    let has_successor = !own.is_open() && others().any(|other| other.created_at > own.created_at);
    let end = if has_successor { own.finished_at } else { None };
    start.unwrap_or(Time::UNIX_EPOCH)..=end.unwrap_or(Time::MAX_UTC)
}

fn steps_of(threads: &[ThreadId], span: &RangeInclusive<Time>) -> Sql {
    sql!(
        " FROM work_steps WHERE thread_id IN (?) AND created_at BETWEEN ? AND ?",
        threads,
        span.start(),
        span.end()
    )
}

async fn commands(db: &mut Db<'_>, steps: Sql, reader: Audience) -> Result<Vec<CommandRun>> {
    let select = sql!("SELECT kind, subject, created_at, output, exit_code, rule")
        .then(steps)
        .then(sql!(" AND kind IS NOT NULL ORDER BY created_at DESC, seq DESC LIMIT ?", EVIDENCE_ROWS));
    let run = |(kind, command, at, output, exit_code, rule)| CommandRun {
        kind,
        command: reader.sees(command),
        at,
        output: reader.sees(output),
        exit_code,
        rule,
    };
    Ok(db.all(select).await?.into_iter().rev().map(run).collect())
}

async fn edits(db: &mut Db<'_>, steps: Sql, threads: &[&Thread]) -> Result<Vec<(String, Time)>> {
    let select = sql!("SELECT subject, MAX(created_at)")
        .then(steps)
        .then(sql!(" AND kind IS NULL GROUP BY subject ORDER BY 2 DESC LIMIT ?", EVIDENCE_ROWS));
    let edits: Vec<(String, Time)> = db.all(select).await?;
    let folders: Vec<_> =
        threads.iter().filter_map(|thread| Some(format!("{}/", thread.worktree.as_ref()?.path))).collect();
    let within = |(path, at): (String, Time)| {
        Some((folders.iter().find_map(|folder| path.strip_prefix(folder))?.to_owned(), at))
    };
    let mut edits: Vec<_> = edits.into_iter().filter_map(within).collect();
    edits.sort();
    Ok(edits)
}
