//! Copying a whole store: from SQLite into PostgreSQL, and from either into a backup.

use std::path::Path;
use std::sync::Arc;

use crewdeck_system::{SystemClock, private};
use futures_util::TryStreamExt;
use sha2::{Digest, Sha256};

use super::column::Value;
use super::examine::Contents;
use super::{Database, Db, Row, Sql, Store, Tx};
use crate::{Error, Result};

/// Each table comes after the tables that it refers to. A test compares this list with the schema.
const TABLES: &[&str] = &[
    "store_state",
    "people",
    "tokens",
    "sign_in_links",
    "sessions",
    "invitations",
    "recovery_links",
    "github_accounts",
    "audit",
    "usage_events",
    "hosts",
    "repos",
    "repo_paths",
    "worktrees",
    "deeds",
    "prs",
    "threads",
    "thread_prs",
    "leases",
    "board_rows",
    "board_counts",
    "pr_verdicts",
    "pr_counts",
    "required_checks",
    "github_hosts",
    "notices",
    "notice_reads",
    "agent_sessions",
    "history",
    "history_words",
    "purged_entries",
    "presses",
    "repo_rules",
    "base_branches",
    "chat_webhook",
    "chat_outbox",
    "pr_details",
    "claims",
    "snoozes",
    "merge_trials",
    "review_days",
    "agents",
    "runs",
    "digests",
    "wakes",
    "errands",
    "pr_pushes",
    "code_access",
    "reviewed_heads",
    "viewed_files",
    "comments",
    "comment_replies",
    "allowed_reviewers",
    "personal_notices",
    "findings",
    "flakes",
    "discussions",
    "bot_offers",
    "responses",
    "spending",
    "prices",
    "work_steps",
    "test_changes",
    "github_connections",
    "github_writes",
    "review_summaries",
    "pr_readings",
    "worktree_rows",
    "worktree_counts",
];
const BATCH_VALUES: usize = 10_000;
const BATCH_BYTES: usize = 4 << 20;

/// A table's rows: how many, and a digest that does not depend on their order.
#[derive(Debug, Default, PartialEq)]
struct Tally {
    rows: u64,
    digest: u128,
}

struct Table {
    name: &'static str,
    /// Each column's name, and whether it holds text.
    columns: Vec<(String, bool)>,
}

/// Returns how many rows it copied. `to` must be empty, and stays so unless every table reads back the same.
/// `from` is never migrated, so the release that wrote it can still open it.
pub async fn copy(from: &Database, to: &Database) -> Result<u64> {
    let mut source = from.clone();
    let folder = private::draft_folder(&std::env::temp_dir())
        .map_err(|error| Error::Unavailable(format!("There is no temporary folder: {error}.")))?;
    let contents = filled(from).await?;
    from.require_whole().await?;
    if !contents.is_current {
        let (Database::Sqlite(_), draft) = (from, folder.path().join("copy.db")) else {
            return Err(Error::Conflict(
                "The database in PostgreSQL is of another release. Use that release, or pg_dump.".into(),
            ));
        };
        from.snapshot_into(&draft).await?;
        source = Database::Sqlite(draft);
        Store::open(&source, Arc::new(SystemClock)).await?.close().await;
    }
    let source = Store::as_it_is(&source, Arc::new(SystemClock)).await?;
    let target = Store::open(to, Arc::new(SystemClock)).await?;
    let copied = copy_rows(&source, &target).await;
    tokio::join!(source.close(), target.close());
    let rows = copied?;
    to.make_one_file().await?;
    Ok(rows)
}

/// Writes one SQLite file, whichever the store is. It appears only when it is whole, and no part of
/// it is ever open to other users.
pub async fn back_up(from: &Database, file: &Path) -> Result<()> {
    let failed =
        |error: std::io::Error| Error::Unavailable(format!("{} cannot be written: {error}.", file.display()));
    let file = std::path::absolute(file).map_err(failed)?;
    if file.symlink_metadata().is_ok() {
        return Err(Error::Conflict(format!("{} exists already. Name a new file.", file.display())));
    }
    let folder =
        private::draft_folder(file.parent().unwrap_or(&file)).map_err(|error| failed(error.kind().into()))?;
    let draft = folder.path().join("backup.db");
    match from {
        Database::Postgres(_) => copy(from, &Database::Sqlite(draft.clone())).await.map(drop)?,
        Database::Sqlite(_) => filled(from).await.map(|_| from.snapshot_into(&draft))?.await?,
    }
    if let Some(damage) = Database::Sqlite(draft.clone()).damage().await? {
        return Err(Error::Unavailable(format!(
            "The backup does not read back whole ({damage}), so it was not kept."
        )));
    }
    std::fs::File::open(&draft).and_then(|draft| draft.sync_all()).map_err(failed)?;
    std::fs::rename(draft, &file).map_err(failed)
}

async fn filled(database: &Database) -> Result<Contents> {
    let cause = match database {
        Database::Sqlite(path) if !path.exists() => ": there is no such file",
        _ => "",
    };
    let missing =
        format!("There is no data in {database}{cause}. Name the store with --data-dir or --database-url.");
    database.contents().await?.filter(|contents| contents.has_people).ok_or(Error::NotFound(missing))
}

async fn copy_rows(source: &Store, target: &Store) -> Result<u64> {
    let begin = if source.is_sqlite { "BEGIN" } else { "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" };
    let mut snapshot = source.transaction(begin).await?;
    let mut tx = target.write().await?;
    for db in [&mut snapshot, &mut *tx].into_iter().filter(|db| db.store.is_shared()) {
        db.all::<()>(sql!("SET LOCAL idle_in_transaction_session_timeout = 0")).await?;
    }
    if tx.exists(sql!("SELECT 1 FROM people")).await? {
        return Err(Error::Conflict(
            "The target database has data in it already. Name an empty one; nothing was changed.".into(),
        ));
    }
    tx.run_quietly(sql!("DELETE FROM store_state")).await?;
    let mut total = 0;
    for name in TABLES {
        let table = Table::of(name, &mut tx).await?;
        let sent = table.copy(&mut snapshot, &mut tx).await?;
        if table.tally(&mut tx).await? != sent {
            return Err(Error::Unavailable(format!(
                "The table {name} does not read back as it was written, so nothing was kept."
            )));
        }
        total += sent.rows;
    }
    tx.commit_as_it_is().await?;
    Ok(total)
}

impl Table {
    async fn of(name: &'static str, db: &mut Db<'_>) -> Result<Self> {
        let columns: Vec<(String, String)> = db.all(if db.store.is_sqlite { sql!("SELECT name, type FROM pragma_table_info(?)", name) } else { sql!(
            "SELECT CAST(column_name AS TEXT), CAST(data_type AS TEXT) FROM information_schema.columns \
             WHERE table_schema = current_schema() AND table_name = ? ORDER BY ordinal_position",
            name
        ) }).await?;
        Ok(Self {
            name,
            columns: columns
                .into_iter()
                .map(|(name, kind)| (name, kind.eq_ignore_ascii_case("text")))
                .collect(),
        })
    }

    fn in_sql(&self) -> Sql {
        Sql::new(self.name, Vec::new())
    }

    fn values(&self, row: &Row) -> Result<Vec<Value>> {
        let value = |(name, is_text): &(String, bool)| {
            if *is_text {
                row.get(name.as_str()).map(Value::Text)
            } else {
                row.get(name.as_str()).map(Value::Int)
            }
        };
        self.columns.iter().map(value).collect()
    }

    async fn copy(&self, source: &mut Db<'_>, tx: &mut Tx<'_>) -> Result<Tally> {
        // A lead can be younger than its worker, so leads are set once every thread is there.
        let lead = self
            .columns
            .iter()
            .position(|(column, _)| (self.name, column.as_str()) == ("threads", "lead_id"));
        let mut tally = Tally::default();
        let mut batch = Vec::new();
        let mut bytes = 0;
        let mut rows =
            sql!("SELECT * FROM ").then(self.in_sql()).into_query().fetch(source.connection().await?);
        while let Some(row) = rows.try_next().await? {
            let mut values = self.values(&Row::new(row, Default::default()))?;
            bytes += tally.add(&values);
            if let Some(lead) = lead {
                values[lead] = Value::Text(None);
            }
            batch.push(values);
            if batch.len() * self.columns.len() >= BATCH_VALUES || bytes >= BATCH_BYTES {
                self.insert(std::mem::take(&mut batch), tx).await?;
                bytes = 0;
            }
        }
        drop(rows);
        self.insert(batch, tx).await?;
        if lead.is_some() {
            for (id, lead) in source
                .all::<(String, String)>(sql!("SELECT id, lead_id FROM threads WHERE lead_id IS NOT NULL"))
                .await?
            {
                tx.run_quietly(sql!("UPDATE threads SET lead_id = ? WHERE id = ?", lead, id)).await?;
            }
        }
        Ok(tally)
    }

    /// The values are in the order of the target's own columns.
    async fn insert(&self, rows: Vec<Vec<Value>>, tx: &mut Tx<'_>) -> Result<()> {
        if !rows.is_empty() {
            let rows = Sql::list(rows.into_iter().map(|values| Sql::new("(?)", vec![values])));
            tx.run_quietly(sql!("INSERT INTO ").then(self.in_sql()).then(sql!(" VALUES ")).then(rows))
                .await?;
        }
        Ok(())
    }

    async fn tally(&self, db: &mut Db<'_>) -> Result<Tally> {
        let mut tally = Tally::default();
        let mut rows = sql!("SELECT * FROM ").then(self.in_sql()).into_query().fetch(db.connection().await?);
        while let Some(row) = rows.try_next().await? {
            tally.add(&self.values(&Row::new(row, Default::default()))?);
        }
        Ok(tally)
    }
}

impl Tally {
    /// Returns the row's size.
    fn add(&mut self, values: &[Value]) -> usize {
        let row = serde_json::to_vec(values).unwrap_or_default();
        let digest = Sha256::digest(&row)[..16].iter().fold(0, |sum, byte| sum << 8 | u128::from(*byte));
        *self = Self { rows: self.rows + 1, digest: self.digest.wrapping_add(digest) };
        row.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn every_table_is_copied() -> Result<(), Box<dyn std::error::Error>> {
        let (store, _folder) = Store::temporary().await;
        let tables = sql!(
            "SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> '_sqlx_migrations' ORDER BY name"
        );
        let mut listed = TABLES.to_vec();
        listed.sort_unstable();
        assert_eq!(store.read().await?.column::<String, Vec<_>>(tables).await?, listed);
        Ok(())
    }
}
