//! The `work_steps` table: each thread's test, lint and build commands, and its edits.

use crewdeck_agents::work::Step;
use crewdeck_model::id::ThreadId;
use crewdeck_model::limits::{COMMAND_CHARS, OUTPUT_CHARS, PATH_BYTES};
use crewdeck_model::text::abridged;

use crate::Result;
use crate::store::{Sql, Tx};

/// A step that is known keeps its time, since a fork's copy can have a later one.
pub async fn store(tx: &mut Tx<'_>, thread: &ThreadId, key: &str, step: &Step) -> Result<()> {
    let (kind, subject, output, exit_code, rule) = match step {
        Step::Ran(run) => (
            Some(run.kind),
            abridged(&run.command, COMMAND_CHARS),
            abridged(&run.output, OUTPUT_CHARS),
            run.exit_code,
            run.rule.as_deref().map(|rule| abridged(rule, COMMAND_CHARS).into_owned()),
        ),
        Step::Edited { path, .. } => (None, abridged(path, PATH_BYTES), "".into(), None, None),
    };
    let seq = tx.next_seq();
    let upsert = sql!(
        "INSERT INTO work_steps (thread_id, step_key, seq, created_at, kind, subject, output, exit_code, rule) \
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (thread_id, step_key) DO UPDATE SET kind = excluded.kind, \
         subject = excluded.subject, rule = excluded.rule, \
         output = excluded.output, exit_code = excluded.exit_code, created_at = \
         CASE WHEN excluded.created_at < work_steps.created_at THEN excluded.created_at ELSE work_steps.created_at END",
        thread,
        key,
        seq,
        step.at(),
        kind,
        subject,
        output,
        exit_code,
        rule
    );
    tx.run(upsert).await.map(drop)
}

pub async fn delete_where(tx: &mut Tx<'_>, which: Sql) -> Result<()> {
    tx.run(sql!("DELETE FROM work_steps WHERE ").then(which)).await.map(drop)
}
