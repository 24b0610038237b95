//! The tables of what GitHub has said apart from PRs: `github_hosts`, `base_branches` and `required_checks`.

use std::collections::BTreeSet;

use crewdeck_github::ApiState;

use crate::Result;
use crate::store::{Json, Tx};

pub async fn set_api_state(tx: &mut Tx<'_>, host: &str, state: ApiState) -> Result<()> {
    let insert = sql!(
        "INSERT INTO github_hosts (host, state) VALUES (?, ?) ON CONFLICT (host) DO UPDATE SET state = \
         excluded.state",
        host,
        Json(state)
    );
    tx.run(insert).await.map(drop)
}

pub async fn set_failing_on_base(
    tx: &mut Tx<'_>,
    repo: &str,
    branch: &str,
    failing: BTreeSet<String>,
) -> Result<()> {
    let insert = sql!(
        "INSERT INTO base_branches (repo_key, branch, failing) VALUES (?, ?, ?)",
        repo,
        branch,
        Json(failing)
    );
    tx.run_quietly(insert).await.map(drop)
}

/// Deletes and returns the checks that were last known to fail on a base branch.
pub async fn take_failing_on_base(tx: &mut Tx<'_>, repo: &str, branch: &str) -> Result<BTreeSet<String>> {
    let delete =
        sql!("DELETE FROM base_branches WHERE repo_key = ? AND branch = ? RETURNING failing", repo, branch);
    Ok(tx.value::<Json<_>>(delete).await?.map(|json| json.0).unwrap_or_default())
}

pub async fn set_required_checks(
    tx: &mut Tx<'_>,
    repo: &str,
    branch: &str,
    names: Vec<String>,
) -> Result<()> {
    let insert = sql!(
        "INSERT INTO required_checks (repo_key, branch, names, read_at) VALUES (?, ?, ?, ?) ON CONFLICT \
         (repo_key, branch) DO UPDATE SET names = excluded.names, read_at = excluded.read_at",
        repo,
        branch,
        Json(names),
        tx.now
    );
    tx.run_quietly(insert).await.map(drop)
}
