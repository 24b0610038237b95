//! Writing to GitHub with a person's own token. A `Writer` cannot be made with the server's.

mod mutation;
mod snapshot;

use std::collections::BTreeSet;

use crewdeck_http::root_cause;
use crewdeck_model::pr::PrRef;
use crewdeck_model::text::one_line;
use crewdeck_model::write::{Snapshot, WorkflowAttempt, Write};
use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderMap};
use reqwest::{RequestBuilder, StatusCode};
use secrecy::SecretString;
use serde_json::{Value, json};

pub use self::snapshot::Part;
use super::GitHub;
use super::access::Access;
use super::answer::Answer;
use super::client::receive;
use super::prune::prune;

const VIEWER: &str = "query Viewer { viewer { login } }";
const MOST_MISSING: usize = 16;

/// Each holds a clause that says what happened, in GitHub's words where it gave any.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum WriteError {
    #[error("GitHub does not accept the token")]
    BadToken,
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    Refused(String),
    /// GitHub has certainly not acted on it.
    #[error("{0}")]
    NotSent(String),
    /// GitHub may have acted on it, or not.
    #[error("{0}")]
    Unanswered(String),
}

pub struct Writer {
    http: reqwest::Client,
    access: Access,
}

impl GitHub {
    pub async fn writer(&self, host: &str, token: &SecretString) -> Result<Writer, String> {
        if !self.knows(host).await {
            return Err(Self::unknown_host(host));
        }
        Ok(Writer { http: self.http.clone(), access: self.access_with(host, "the form", token)? })
    }
}

impl Writer {
    /// Returns whose token it is, and its scopes if it is a classic one.
    pub async fn identity(&self) -> Result<(String, Option<Vec<String>>), WriteError> {
        let (answer, headers) = self.graphql(VIEWER, json!({})).await?;
        let login = answer.data["viewer"]["login"].as_str().ok_or_else(|| refusal(&answer))?;
        let scopes = headers.get("x-oauth-scopes").and_then(|scopes| scopes.to_str().ok());
        let scopes = scopes.map(|scopes| scopes.split(',').map(|scope| scope.trim().to_owned()).collect());
        Ok((one_line(login, 100), scopes))
    }

    pub async fn read(
        &self,
        pr: &PrRef,
        node_id: &str,
        login: &str,
        part: Part,
    ) -> Result<Snapshot, WriteError> {
        let (query, variables) = snapshot::query(node_id, login, part);
        let mut missing = BTreeSet::new();
        // An older server is asked again without what it lacks.
        let answer = loop {
            let text = prune(&query, &missing).map_err(|error| WriteError::NotSent(error.to_string()))?;
            let (answer, _) = self.graphql(&text, variables.clone()).await?;
            let known = missing.len();
            missing.extend(answer.missing());
            if missing.len() == known || known > MOST_MISSING {
                break answer;
            }
        };
        let mut snapshot = snapshot::parse(&answer.data["node"], part).ok_or_else(|| refusal(&answer))?;
        if let Part::Run(run) = part {
            let run = self.rest(self.http.get(self.url(pr, &format!("actions/runs/{run}")))).await?;
            let number = run["run_attempt"].as_u64().and_then(|number| number.try_into().ok()).unwrap_or(1);
            snapshot.run = Some(WorkflowAttempt { number, is_finished: run["status"] == "completed" });
        }
        Ok(snapshot)
    }

    /// Only REST says whether a PR is in one of GitHub's own stacks.
    pub async fn is_in_a_stack(&self, pr: &PrRef) -> Result<bool, WriteError> {
        let pr = self.rest(self.http.get(self.url(pr, &format!("pulls/{}", pr.number)))).await?;
        Ok(pr["stack"].is_object())
    }

    /// Sends it once. It never tries again by itself.
    pub async fn send(&self, pr: &PrRef, node_id: &str, write: &Write) -> Result<(), WriteError> {
        match mutation::request(node_id, write) {
            mutation::Request::Rest(path) => {
                self.rest(self.http.post(self.url(pr, &path)).json(&json!({}))).await.map(drop)
            }
            mutation::Request::Mutation { field, text, input } => {
                let (answer, _) = self.graphql(&text, json!({ "input": input })).await?;
                if answer.faults().is_empty() && answer.data[field].is_object() {
                    Ok(())
                } else {
                    Err(refusal(&answer))
                }
            }
        }
    }

    fn url(&self, pr: &PrRef, path: &str) -> String {
        format!("{}/repos/{}/{path}", self.access.rest_url, pr.repo.full_name())
    }

    async fn graphql(&self, query: &str, variables: Value) -> Result<(Answer, HeaderMap), WriteError> {
        let request =
            self.http.post(&self.access.endpoint).json(&json!({ "query": query, "variables": variables }));
        let (body, headers) = self.exchange(request).await?;
        let answer = serde_json::from_slice(&body)
            .map_err(|_| WriteError::Unanswered("GitHub’s answer made no sense".into()))?;
        Ok((answer, headers))
    }

    async fn rest(&self, request: RequestBuilder) -> Result<Value, WriteError> {
        let (body, _) = self.exchange(request.header(ACCEPT, "application/vnd.github+json")).await?;
        Ok(serde_json::from_slice(&body).unwrap_or_default())
    }

    async fn exchange(&self, request: RequestBuilder) -> Result<(Vec<u8>, HeaderMap), WriteError> {
        let received = receive(request.header(AUTHORIZATION, &self.access.authorization)).await;
        let (status, headers, body) = received.map_err(|error| {
            if error.is_connect() {
                WriteError::NotSent(format!("GitHub cannot be reached: {}", root_cause(&error.without_url())))
            } else {
                WriteError::Unanswered("GitHub did not answer in time".into())
            }
        })?;
        let body = body.unwrap_or_default();
        if status.is_success() {
            return Ok((body, headers));
        }
        let answer: Answer = serde_json::from_slice(&body).unwrap_or_default();
        Err(match status {
            StatusCode::UNAUTHORIZED => WriteError::BadToken,
            _ if status.is_server_error() => WriteError::Unanswered(format!("GitHub answered {status}")),
            _ if answer.complaint().is_some() => refusal(&answer),
            _ => WriteError::Refused(format!("it answered {status}")),
        })
    }
}

fn refusal(answer: &Answer) -> WriteError {
    let Some(words) = answer.complaint() else {
        return WriteError::Unanswered("GitHub’s answer was empty".into());
    };
    if answer.is_rate_limited() {
        return WriteError::NotSent(format!("GitHub has limited your requests: {words}"));
    }
    let is_internal =
        answer.faults().iter().any(|fault| fault.is("INTERNAL") || fault.is("SERVICE_UNAVAILABLE"));
    if is_internal || answer.is_too_heavy() || words.contains("Something went wrong") {
        return WriteError::Unanswered("GitHub gave up on the request".into());
    }
    let is_forbidden =
        answer.faults().iter().any(|fault| fault.is("FORBIDDEN") || fault.is("INSUFFICIENT_SCOPES"));
    if is_forbidden || words.contains("not accessible by") {
        WriteError::Forbidden(words)
    } else {
        WriteError::Refused(words)
    }
}

#[cfg(test)]
mod tests {
    use crewdeck_model::comment::Lines;
    use crewdeck_model::diff::Side;
    use crewdeck_model::write::{LineComment, MergeMethod, ReviewVerdict};

    use super::*;

    /// `end2end/tests/schema.spec.ts` validates these texts, and their variables, against GitHub's published schema.
    #[test]
    fn every_request_of_a_writer_is_as_recorded() {
        let (head, thread) = (|| "a".repeat(40), || "thread".to_owned());
        let comment = |side, first| LineComment {
            path: "a.js".into(),
            lines: Lines { side, first, last: 9 },
            body: "Why?".into(),
        };
        let mut writes = vec![
            Write::Reply { thread: thread(), body: "Done.".into(), earlier: Vec::new() },
            Write::Resolve { thread: thread() },
            Write::MarkReady,
            Write::UpdateBranch { head: head() },
            Write::Enqueue { head: head() },
            Write::AutoMerge { head: head(), method: MergeMethod::Squash },
            Write::StopAutoMerge,
        ];
        writes.extend(MergeMethod::ALL.iter().map(|&method| Write::Merge { head: head(), method }));
        writes.extend(ReviewVerdict::ALL.iter().map(|&verdict| Write::Review {
            head: head(),
            verdict,
            body: "Read.".into(),
            comments: vec![comment(Side::New, 9), comment(Side::Old, 7)],
            earlier: Vec::new(),
        }));
        let mut requests = vec![(VIEWER.to_owned(), json!({}))];
        for part in [Part::Facts, Part::Reviews, Part::Threads] {
            let (query, variables) = snapshot::query("pr", "dev-a", part);
            requests.push((prune(&query, &BTreeSet::new()).unwrap(), variables));
        }
        for write in &writes {
            let mutation::Request::Mutation { text, input, .. } = mutation::request("pr", write) else {
                panic!("{write:?}")
            };
            requests.push((text, json!({ "input": input })));
        }
        let lines: Vec<_> = requests
            .iter()
            .map(|(query, variables)| json!({ "query": query, "variables": variables }).to_string())
            .collect();
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!("requests", lines.join("\n"));
        });
    }
}
