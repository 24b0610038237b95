//! A PR's fingerprint. It is taken from a full reading and from the cheap query in the same way, so the two compare.

use std::collections::BTreeMap;

use crewdeck_model::pr::{Fingerprint, Outcome};
use serde_json::{Value, json};

/// The fields of the fragment `Outline`.
const OUTLINE: [&str; 14] = [
    "state",
    "repository",
    "title",
    "updatedAt",
    "isDraft",
    "baseRefName",
    "baseRefOid",
    "headRefName",
    "headRefOid",
    "mergeable",
    "mergeStateStatus",
    "reviewDecision",
    "isInMergeQueue",
    "mergeQueueEntry",
];
/// The fields of the fragment `Counts`.
pub const COUNTS: [&str; 2] = ["checkRunCountsByState", "statusContextCountsByState"];
/// The fields of the fragments `RunResult` and `StatusResult`.
const RESULT: [&str; 6] = ["databaseId", "status", "conclusion", "context", "state", "createdAt"];

/// `rollup` is of the PR's head. Returns `None` when the answer lacks something that could hide a change.
pub fn of(pr: &Value, rollup: Option<&Value>) -> Option<Fingerprint> {
    let rollup = rollup?;
    let checks = &rollup["contexts"];
    let mut counts = BTreeMap::new();
    // It is null while nothing has reported.
    if !rollup.is_null() {
        for count in COUNTS
            .iter()
            .map(|field| checks[field].as_array())
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .flatten()
        {
            *counts.entry(count["state"].as_str()?).or_insert(0) += count["count"].as_u64()?;
        }
    }
    counts.retain(|_, count| *count > 0);
    let has_rows = counts.keys().any(|state| Outcome::from_github(state) < Outcome::Passed);
    let mut rows = Vec::new();
    if has_rows {
        if checks["pageInfo"]["hasNextPage"].as_bool()? {
            return None;
        }
        rows.extend(
            checks["nodes"].as_array()?.iter().map(|row| json!(RESULT.map(|field| &row[field])).to_string()),
        );
        rows.sort();
    }
    Some(Fingerprint { facts: json!([OUTLINE.map(|field| &pr[field]), counts, rows]).to_string(), has_rows })
}
