//! Every query that Crewdeck sends. Names and ids travel as variables, never in the text.

use crewdeck_model::pr::PrRef;
use crewdeck_model::repo::RepoRef;
use serde_json::{Map, Value, json};

const FRAGMENTS: &str = include_str!("fragments.graphql");
const NEWEST_FIRST: &str = "orderBy: {field: CREATED_AT, direction: DESC}";

/// A query of up to this many connections costs one point.
const CONNECTIONS_A_POINT: usize = 149;

/// What one poll asks for. Each list holds the node ids of PRs.
#[derive(Debug, Clone, Default)]
pub struct Poll {
    pub facts: Vec<String>,
    /// PRs whose fingerprints are wanted, without and with each check's result.
    pub fingerprints: Vec<String>,
    pub fingerprints_with_rows: Vec<String>,
    /// PRs whose base branch's own checks are wanted.
    pub bases: Vec<String>,
    /// PRs whose base branch's required checks are wanted.
    pub requirements: Vec<String>,
    pub details: Vec<String>,
    /// Each with how many of its last threads are wanted.
    pub discussions: Vec<(String, usize)>,
}

impl Poll {
    pub const BASE_CONNECTIONS: usize = 2;
    pub const DETAILS_CONNECTIONS: usize = 5;
    pub(super) const FACTS_CONNECTIONS: usize = 5;

    pub fn discussion_connections(threads: usize) -> usize {
        4 + threads
    }

    /// Returns how many more connections it can take at the same price.
    pub fn room(&self) -> usize {
        CONNECTIONS_A_POINT.saturating_sub(
            self.facts.len() * Self::FACTS_CONNECTIONS
                + self.fingerprints.len()
                + self.fingerprints_with_rows.len()
                + self.bases.len() * Self::BASE_CONNECTIONS
                + self.requirements.len()
                + self.details.len() * Self::DETAILS_CONNECTIONS
                + self
                    .discussions
                    .iter()
                    .map(|(_, threads)| Self::discussion_connections(*threads))
                    .sum::<usize>(),
        )
    }
}

pub enum Query<'a> {
    /// The lightest query there is. If this fails, GitHub is down.
    Ping,
    Poll(&'a Poll),
    ByNumber(&'a [PrRef]),
    ByBranch(&'a [(RepoRef, String)]),
    /// The PRs that hold each commit.
    ByCommit(&'a [(RepoRef, String)]),
    /// A repository's newest PR, with all its facts.
    Newest(&'a RepoRef),
    MoreSuites {
        commit: &'a str,
        after: &'a str,
    },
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
pub struct QueryText {
    declarations: Vec<String>,
    selections: String,
    pub variables: Map<String, Value>,
    name: &'static str,
}

impl Query<'_> {
    pub fn draft(&self) -> QueryText {
        let mut draft = QueryText::default();
        draft.name = match *self {
            Self::Ping => "Ping",
            Self::Poll(poll) => {
                for (variable, key, fragment, ids) in [
                    ("ids", "nodes", "Facts", &poll.facts),
                    ("fingerprints", "fingerprints: nodes", "Fingerprint", &poll.fingerprints),
                    ("withRows", "withRows: nodes", "FingerprintWithRows", &poll.fingerprints_with_rows),
                    ("bases", "bases: nodes", "BaseChecks", &poll.bases),
                    ("requirements", "requirements: nodes", "RequiredChecks", &poll.requirements),
                    ("details", "details: nodes", "Details", &poll.details),
                ] {
                    if !ids.is_empty() {
                        draft.variable(variable, "[ID!]!", json!(ids));
                        draft.selections += &format!("{key}(ids: ${variable}) {{ ...{fragment} }} ");
                    }
                }
                for (n, (id, threads)) in poll.discussions.iter().enumerate() {
                    draft.variable(&format!("discussion{n}"), "ID!", json!(id));
                    draft.selections += &format!(
                        "discussion{n}: node(id: $discussion{n}) {{ ... on PullRequest {{ ...Discussion \
                         reviewThreads(last: {threads}) {{ totalCount nodes {{ ...ThreadText }} }} }} }} "
                    );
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
                    draft.repository(
                        n,
                        repo,
                        &format!(
                            "...Home pullRequests(headRefName: $branch{n}, \
                             first: 30, {NEWEST_FIRST}) {{ nodes {{ ...Identity }} }}"
                        ),
                    );
                }
                "ByBranch"
            }
            Self::ByCommit(commits) => {
                for (n, (repo, commit)) in commits.iter().enumerate() {
                    draft.variable(&format!("commit{n}"), "GitObjectID!", json!(commit));
                    let prs = "associatedPullRequests(first: 30) { nodes { ...Identity } }";
                    draft.repository(
                        n,
                        repo,
                        &format!("...Home object(oid: $commit{n}) {{ ... on Commit {{ oid {prs} }} }}"),
                    );
                }
                "ByCommit"
            }
            Self::Newest(repo) => {
                draft.repository(
                    0,
                    repo,
                    &format!("pullRequests(first: 1, {NEWEST_FIRST}) {{ nodes {{ ...Facts }} }}"),
                );
                "Newest"
            }
            Self::MoreSuites { commit, after } => {
                draft.variable("commit", "ID!", json!(commit));
                draft.variable("after", "String", json!(after));
                draft.selections += "node(id: $commit) { ... on Commit { id oid checkSuites(first: 100, \
                    after: $after) { pageInfo { hasNextPage endCursor } nodes { ...SuiteResult } } } }";
                "MoreSuites"
            }
            Self::MoreChecks { commit, after } => {
                draft.variable("commit", "ID!", json!(commit));
                draft.variable("after", "String", json!(after));
                // By commit, so that a push between pages cannot mix two heads.
                draft.selections += "node(id: $commit) { ... on Commit { id oid statusCheckRollup { \
                    contexts(first: 100, after: $after) { pageInfo { hasNextPage endCursor } nodes { \
                    __typename ...Run ...Status } } } } }";
                "MoreChecks"
            }
            Self::OpenPrs { repo, after } => {
                draft.variable("after", "String", json!(after));
                let page = "pageInfo { hasNextPage endCursor } nodes { ...Identity }";
                draft.repository(
                    0,
                    repo,
                    &format!(
                        "...Home pullRequests(states: [OPEN], first: 100, \
                         after: $after, {NEWEST_FIRST}) {{ {page} }}"
                    ),
                );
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

impl QueryText {
    pub fn text(&self) -> String {
        let Self { name, selections, .. } = self;
        let variables = if self.declarations.is_empty() {
            String::new()
        } else {
            format!("({})", self.declarations.join(", "))
        };
        format!(
            "query {name}{variables} {{ rateLimit {{ cost remaining resetAt }} {selections} }}\n{FRAGMENTS}"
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
    use crate::prune::Missing;
    use crate::prune::prune;

    /// `end2end/tests/schema.spec.ts` validates these snapshots against GitHub's published schema.
    #[test]
    fn every_query_is_as_recorded() {
        let pr = PrRef::from_url("https://github.com/acme/shop/pull/7").unwrap();
        let ids = ["id".to_owned()];
        let prs = [pr.clone(), pr.clone()];
        let branches = [(pr.repo.clone(), "fix".to_owned())];
        let field = |on: &str, name: &str| Missing::Field { on: on.into(), name: name.into() };
        let old_server = BTreeSet::from([
            field("PullRequest", "mergeQueueEntry"),
            field("WorkflowRun", "event"),
            field("WorkflowRun", "workflow"),
            field("StatusContext", "createdAt"),
            field("Ref", "rules"),
            Missing::Type("RemovedFromMergeQueueEvent".into()),
        ]);
        let bases = Poll { bases: ids.to_vec(), ..Poll::default() };
        // Every field is named, so that a new part of the poll cannot miss this test.
        let poll = Poll {
            facts: ids.to_vec(),
            fingerprints: ids.to_vec(),
            fingerprints_with_rows: ids.to_vec(),
            bases: ids.to_vec(),
            requirements: ids.to_vec(),
            details: ids.to_vec(),
            discussions: vec![("id".to_owned(), 15)],
        };
        for (query, missing) in [
            (Query::Ping, &BTreeSet::new()),
            (Query::Poll(&poll), &BTreeSet::new()),
            (Query::Poll(&poll), &old_server),
            (Query::Poll(&bases), &BTreeSet::new()),
            (Query::ByCommit(&branches), &BTreeSet::new()),
            (Query::Newest(&pr.repo), &BTreeSet::new()),
            (Query::MoreSuites { commit: "id", after: "cursor" }, &BTreeSet::new()),
            (Query::ByNumber(&prs), &BTreeSet::new()),
            (Query::ByBranch(&branches), &BTreeSet::new()),
            (Query::MoreChecks { commit: "id", after: "cursor" }, &BTreeSet::new()),
            (Query::OpenPrs { repo: &pr.repo, after: None }, &BTreeSet::new()),
        ] {
            // No wildcard: a new kind of query must be listed above.
            let name = match query {
                Query::Ping => "ping",
                Query::Poll(poll) if poll.facts.is_empty() => "bases",
                Query::Poll(_) if missing.is_empty() => "poll",
                Query::Poll(_) => "poll_on_an_old_server",
                Query::ByCommit(_) => "by_commit",
                Query::Newest(_) => "newest",
                Query::MoreSuites { .. } => "more_suites",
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
