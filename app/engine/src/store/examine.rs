//! Looking at a database as it is. Nothing here creates or migrates one.

use std::path::Path;

use crewdeck_model::repo::RepoRef;
use crewdeck_model::text::one_line;
use sqlx::{AnyConnection, Connection};

use super::Database;
use super::open::MIGRATIONS;
use crate::error::root_cause;
use crate::{Error, Result};

/// SQLite checks this much in about a tenth of a second.
const CHECKED_BEFORE_A_START: u64 = 16_000_000;

pub struct Contents {
    /// It has this release's format.
    pub is_current: bool,
    pub is_from_newer_release: bool,
    pub has_people: bool,
}

impl Database {
    /// `None` while Crewdeck has never opened it.
    pub async fn contents(&self) -> Result<Option<Contents>> {
        let is_ours = match self {
            Self::Sqlite(path) if !path.exists() => return Ok(None),
            Self::Sqlite(_) => "SELECT COUNT(*) FROM sqlite_schema WHERE name = 'people'",
            Self::Postgres(_) => "SELECT COUNT(to_regclass('people'))",
        };
        self.with_connection(async |connection| {
            let mut count = async |query: &'static str| {
                sqlx::query_scalar::<_, i64>(query).fetch_one(&mut *connection).await
            };
            if count(is_ours).await? == 0 {
                return Ok(None);
            }
            let format =
                count("SELECT COUNT(*) FROM _sqlx_migrations").await?.cmp(&(MIGRATIONS.len() as i64));
            let has_people = count("SELECT COUNT(*) FROM people").await? > 0;
            Ok(Some(Contents {
                is_current: format.is_eq(),
                is_from_newer_release: format.is_gt(),
                has_people,
            }))
        })
        .await
    }

    /// What SQLite's own check finds wrong. PostgreSQL has no such check built in.
    pub async fn damage(&self) -> Result<Option<String>> {
        if matches!(self, Self::Postgres(_)) {
            return Ok(None);
        }
        let verdict: String = self
            .with_connection(async |connection| {
                sqlx::query_scalar("PRAGMA quick_check(1)").fetch_one(connection).await
            })
            .await?;
        Ok((verdict != "ok").then(|| one_line(&verdict, 200)))
    }

    /// Writing to a damaged file could spread the damage. One that is not there yet is whole.
    pub async fn require_whole(&self) -> Result<()> {
        if matches!(self, Self::Sqlite(path) if !path.exists()) {
            return Ok(());
        }
        self.damage().await?.map_or(Ok(()), |damage| Err(self.failure(format!("it is damaged ({damage})"))))
    }

    /// Says whether a server may start on it, and check it meanwhile. The check reads the whole file, so only a small
    /// one is waited for, or one that is about to be migrated.
    pub async fn can_be_checked_while_serving(&self) -> bool {
        let Self::Sqlite(path) = self else { return false };
        path.metadata().is_ok_and(|file| file.len() > CHECKED_BEFORE_A_START)
            && matches!(self.contents().await, Ok(Some(Contents { is_current: true, .. })))
    }

    /// SQLite can then read it from a read-only folder. The next start turns the log on again.
    pub(super) async fn make_one_file(&self) -> Result<()> {
        if matches!(self, Self::Postgres(_)) {
            return Ok(());
        }
        let end_log = sqlx::query("PRAGMA journal_mode = DELETE");
        self.with_connection(async |connection| end_log.execute(connection).await.map(drop)).await
    }

    /// Returns the repositories whose PRs are being polled. The query suits every released format.
    pub async fn github_repos(&self) -> Result<Vec<RepoRef>> {
        if self.contents().await?.is_none() {
            return Ok(Vec::new());
        }
        let polled = "SELECT DISTINCT p.host, p.repo FROM prs p JOIN threads t ON t.pr_id = p.id \
            WHERE p.state IN ('open', 'unknown') AND t.trashed = 0";
        let repos: Vec<(String, String)> = self
            .with_connection(async |connection| sqlx::query_as(polled).fetch_all(connection).await)
            .await?;
        Ok(repos.iter().filter_map(|(host, name)| RepoRef::from_full_name(host, name)).collect())
    }

    /// Copies a SQLite store as it is at one moment, even while a server writes to it.
    pub(super) async fn snapshot_into(&self, file: &Path) -> Result<()> {
        crewdeck_system::private::create_file(file)
            .map_err(|error| Error::Unavailable(format!("{} cannot be written: {error}.", file.display())))?;
        let vacuum = sqlx::query("VACUUM INTO $1").bind(file.to_string_lossy().into_owned());
        self.with_connection(async |connection| vacuum.execute(connection).await.map(drop)).await
    }

    async fn with_connection<T>(
        &self,
        work: impl AsyncFnOnce(&mut AnyConnection) -> sqlx::Result<T>,
    ) -> Result<T> {
        let mut connection = self.connect().await?;
        let outcome = work(&mut connection).await;
        let closed = connection.close().await;
        outcome.and_then(|value| closed.map(|()| value)).map_err(|error| self.failure(root_cause(&error)))
    }
}
