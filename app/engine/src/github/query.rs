//! Every query that Crewdeck sends. Names and ids travel as variables, never in the text.

use crewdeck_model::pr::PrRef;
use crewdeck_model::repo::RepoRef;
use serde_json::{Map, Value, json};

const FRAGMENTS: &str = include_str!("fragments.graphql");
const NEWEST_FIRST: &str = "orderBy: {field: CREATED_AT, direction: DESC}";

pub enum Query<'a> {
    /// `bases` are PRs whose base branch's checks are wanted too, and `details` those whose details are.
    Poll {
        ids: &'a [String],
        bases: &'a [String],
        details: &'a [String],
    },
    ByNumber(&'a [PrRef]),
    ByBranch(&'a [(RepoRef, String)]),
    MoreChecks {
        commit: &'a str,
        after: &'a str,
    },
    OpenPrs {
        repo: &'a RepoRef,
        after: Option<&'a str>,
    },
}

/// A query's text, with all fragments, and its variables.
#[derive(Default)]
pub struct Draft {
    declarations: Vec<String>,
    selections: String,
    pub variables: Map<String, Value>,
    name: &'static str,
}

impl Query<'_> {
    pub fn draft(&self) -> Draft {
        let mut draft = Draft::default();
        draft.name = match *self {
            Self::Poll { ids, bases, details } => {
                if !ids.is_empty() {
                    draft.variable("ids", "[ID!]!", json!(ids));
                    draft.selections += "nodes(ids: $ids) { ...Facts } ";
                }
                if !bases.is_empty() {
                    draft.variable("bases", "[ID!]!", json!(bases));
                    draft.selections += "bases: nodes(ids: $bases) { ...BaseChecks } ";
                }
                if !details.is_empty() {
                    draft.variable("details", "[ID!]!", json!(details));
                    draft.selections += "details: nodes(ids: $details) { ...Details }";
                }
                "Poll"
            }
            Self::ByNumber(prs) => {
                for (n, pr) in prs.iter().enumerate() {
                    draft.variable(&format!("number{n}"), "Int!", json!(pr.number));
                    draft.repository(n, &pr.repo, &format!("pullRequest(number: $number{n}) {{ ...Facts }}"));
                }
                "ByNumber"
            }
            Self::ByBranch(branches) => {
                for (n, (repo, branch)) in branches.iter().enumerate() {
                    draft.variable(&format!("branch{n}"), "String!", json!(branch));
                    draft.repository(n, repo, &format!("...Home pullRequests(headRefName: $branch{n}, first: 30, {NEWEST_FIRST}) {{ nodes {{ ...Identity }} }}"));
                }
                "ByBranch"
            }
            Self::MoreChecks { commit, after } => {
                draft.variable("commit", "ID!", json!(commit));
                draft.variable("after", "String", json!(after));
                // By commit, so that a push between pages cannot mix two heads.
                draft.selections += "node(id: $commit) { ... on Commit { id oid statusCheckRollup { contexts(first: 100, after: $after) { \
                    pageInfo { hasNextPage endCursor } nodes { __typename ...Run ...Status } } } } }";
                "MoreChecks"
            }
            Self::OpenPrs { repo, after } => {
                draft.variable("after", "String", json!(after));
                let page = "pageInfo { hasNextPage endCursor } nodes { ...Identity }";
                draft.repository(0, repo, &format!("...Home pullRequests(states: [OPEN], first: 100, after: $after, {NEWEST_FIRST}) {{ {page} }}"));
                "OpenPrs"
            }
        };
        draft
    }
}

/// The key of the `n`th repository in an answer.
pub fn alias(n: usize) -> String {
    format!("repo{n}")
}

impl Draft {
    pub fn text(&self) -> String {
        let Self { name, selections, .. } = self;
        format!(
            "query {name}({}) {{ rateLimit {{ cost remaining resetAt }} {selections} }}\n{FRAGMENTS}",
            self.declarations.join(", ")
        )
    }

    fn variable(&mut self, name: &str, of_type: &str, value: Value) {
        self.declarations.push(format!("${name}: {of_type}"));
        self.variables.insert(name.to_owned(), value);
    }

    fn repository(&mut self, n: usize, repo: &RepoRef, selections: &str) {
        self.variable(&format!("owner{n}"), "String!", json!(repo.owner));
        self.variable(&format!("name{n}"), "String!", json!(repo.name));
        self.selections +=
            &format!("{}: repository(owner: $owner{n}, name: $name{n}) {{ {selections} }} ", alias(n));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::github::prune::{Missing, prune};

    /// `end2end/tests/schema.spec.ts` validates these snapshots against GitHub's published schema.
    #[test]
    fn every_query_is_as_recorded() {
        let pr = PrRef::from_url("https://github.com/acme/shop/pull/7").unwrap();
        let (ids, prs, branches) =
            (["id".to_owned()], [pr.clone(), pr.clone()], [(pr.repo.clone(), "fix".to_owned())]);
        let field = |on: &str, name: &str| Missing::Field { on: on.into(), name: name.into() };
        let old_server = BTreeSet::from([
            field("PullRequest", "mergeQueueEntry"),
            field("WorkflowRun", "event"),
            field("WorkflowRun", "workflow"),
            field("StatusContext", "createdAt"),
            Missing::Type("RemovedFromMergeQueueEvent".into()),
        ]);
        let poll = || Query::Poll { ids: &ids, bases: &ids, details: &ids };
        for (query, missing) in [
            (poll(), &BTreeSet::new()),
            (poll(), &old_server),
            (Query::Poll { ids: &[], bases: &ids, details: &[] }, &BTreeSet::new()),
            (Query::ByNumber(&prs), &BTreeSet::new()),
            (Query::ByBranch(&branches), &BTreeSet::new()),
            (Query::MoreChecks { commit: "id", after: "cursor" }, &BTreeSet::new()),
            (Query::OpenPrs { repo: &pr.repo, after: None }, &BTreeSet::new()),
        ] {
            // No wildcard: a new kind of query must be listed above.
            let name = match query {
                Query::Poll { ids: [], .. } => "bases",
                Query::Poll { .. } if missing.is_empty() => "poll",
                Query::Poll { .. } => "poll_on_an_old_server",
                Query::ByNumber(_) => "by_number",
                Query::ByBranch(_) => "by_branch",
                Query::MoreChecks { .. } => "more_checks",
                Query::OpenPrs { .. } => "open_prs",
            };
            insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
                insta::assert_snapshot!(name, prune(&query.draft().text(), missing).unwrap());
            });
        }
    }
}
