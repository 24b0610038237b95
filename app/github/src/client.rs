//! One pass's dealings with one host: sending, minding the quota, and knowing when to stop.

use crewdeck_http::root_cause;
use crewdeck_model::clock::Clock;
use crewdeck_model::pr::ReadError;
use crewdeck_model::text::one_line;
use crewdeck_model::{Time, TimeDelta};
use reqwest::StatusCode;
use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderMap};
use serde_json::json;

use super::access::Access;
use super::answer::Answer;
use super::prune::prune;
use super::query::Query;
use super::{ApiState, GitHub, Quota};

const LARGEST_ANSWER: usize = 32 << 20;
/// Enough timeouts in a row to halve a batch down to the one PR that causes them, and then some.
const PATIENCE: u32 = 8;
const MOST_MISSING: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spending {
    KeepReserve,
    /// A person asked.
    Freely,
}

pub struct ApiClient<'a> {
    github: &'a GitHub,
    clock: &'a dyn Clock,
    pub host: String,
    pub state: ApiState,
    spending: Spending,
    /// `Err` says why nothing more is sent in this pass.
    access: Result<Access, String>,
    patience: u32,
    /// Something more than the trivial query has been answered.
    pub has_answered: bool,
    /// How long the last answer took.
    pub(super) took: TimeDelta,
    /// What a classic token may do, as GitHub lists it.
    pub(super) scopes: Option<String>,
}

#[derive(Debug)]
pub struct Failure {
    pub error: ReadError,
    /// GitHub is up, and gave up on this very request, so it may succeed in halves.
    pub too_heavy: bool,
}

enum Trouble {
    /// No further request can succeed now.
    Halt(String),
    /// A server error or no answer in time: the request is too much for GitHub, or GitHub is down.
    Unanswered(String),
    Other(String),
}

impl<'a> ApiClient<'a> {
    pub async fn begin(
        github: &'a GitHub,
        clock: &'a dyn Clock,
        host: &str,
        mut state: ApiState,
        spending: Spending,
    ) -> Self {
        state.forget_old_gaps(clock.now());
        state.error = None;
        let access = github.access(host).await;
        Self {
            github,
            clock,
            host: host.to_owned(),
            state,
            spending,
            access,
            patience: PATIENCE,
            has_answered: false,
            took: TimeDelta::zero(),
            scopes: None,
        }
    }

    /// Whether it can afford a request that no fact depends on.
    pub fn has_room(&self) -> bool {
        !self.state.quota(self.clock.now()).is_some_and(|quota| quota.is_low())
            && self.access.is_ok()
            && self.state.error.is_none()
            && self.check_may_send().is_ok()
    }

    pub(super) fn now(&self) -> Time {
        self.clock.now()
    }

    pub(super) async fn ask(&mut self, query: Query<'_>) -> Result<Answer, Failure> {
        let began = self.now();
        let (message, too_heavy, effort) = match self.ask_until_understood(&query).await {
            Ok(answer) => {
                self.took = self.now() - began;
                (self.patience, self.has_answered) = (PATIENCE, true);
                self.state.strikes = 0;
                return Ok(answer);
            }
            // Only a second, trivial request tells an outage from a request that is too much.
            Err(Trouble::Unanswered(message)) => match self.ask_until_understood(&Query::Ping).await {
                Ok(_) => {
                    self.state.batch.note_timeout(self.clock.now() - began, began);
                    (message, true, 1)
                }
                Err(Trouble::Halt(why)) => (why, false, PATIENCE),
                Err(_) => (message, false, PATIENCE),
            },
            Err(Trouble::Other(message)) => (message, false, PATIENCE / 2),
            Err(Trouble::Halt(message)) => (message, false, PATIENCE),
        };
        self.patience = self.patience.saturating_sub(effort);
        if self.patience == 0 {
            self.access = Err(message.clone());
        }
        let too_heavy = too_heavy && self.patience > 0;
        if !too_heavy {
            self.state.error = Some(message.clone());
        }
        Err(Failure { error: ReadError { message, host_wide: !too_heavy }, too_heavy })
    }

    /// Asks again without whatever the server says that it lacks.
    async fn ask_until_understood(&mut self, query: &Query<'_>) -> Result<Answer, Trouble> {
        let draft = query.draft();
        loop {
            let text = prune(&draft.text(), &self.state.missing).map_err(|error| {
                Trouble::Halt(format!("Crewdeck wrote a bad query: {error}. Please report this."))
            })?;
            let answer = self.send(json!({ "query": text, "variables": draft.variables })).await?;
            if answer.data.is_object() {
                return Ok(answer);
            }
            let known = self.state.missing.len();
            self.state.missing.extend(answer.missing().take(MOST_MISSING.saturating_sub(known)));
            if self.state.missing.len() == known {
                let said = answer.complaint().unwrap_or("it gave no reason".into());
                return Err(Trouble::Other(format!(
                    "{} refused the query: {said}. Check that the token can read the repositories.",
                    self.host
                )));
            }
            self.state.missing_since = Some(self.clock.now());
            tracing::info!(host = self.host, missing = ?self.state.missing, "leaving out what this server lacks");
        }
    }

    async fn send(&mut self, body: serde_json::Value) -> Result<Answer, Trouble> {
        self.check_may_send()?;
        let access = self.access.as_ref().map_err(|why| Trouble::Halt(why.clone()))?;
        let host = self.host.clone();
        let source = access.source;
        let request = self.github.http.post(&access.endpoint).header(AUTHORIZATION, &access.authorization);
        // Older servers give `mergeStateStatus` only with this preview.
        let request =
            request.header(ACCEPT, "application/vnd.github.merge-info-preview+json, application/json");
        let (status, headers, bytes) =
            receive(request.json(&body)).await.map_err(|error| unreachable(&host, error))?;
        let answer = bytes.and_then(|bytes| serde_json::from_slice::<Answer>(&bytes).ok());
        self.note_quota(&headers, answer.as_ref());
        self.scopes =
            headers.get("x-oauth-scopes").and_then(|scopes| Some(one_line(scopes.to_str().ok()?, 300)));

        let now = self.clock.now();
        let retry_after =
            number(&headers, "retry-after").map(|seconds| TimeDelta::seconds(seconds.min(86_400) as i64));
        let is_spent = self.state.quota(now).is_some_and(|quota| quota.remaining == 0);
        let limited =
            status == StatusCode::TOO_MANY_REQUESTS || answer.as_ref().is_some_and(Answer::is_rate_limited);
        let has_data = status.is_success() && answer.as_ref().is_some_and(|answer| answer.data.is_object());
        if limited || retry_after.is_some() || is_spent && !status.is_success() {
            self.state.back_off(retry_after, now);
            if limited || !has_data {
                return Err(self.check_may_send().err().unwrap_or(Trouble::Halt(format!(
                    "{host} limited the rate of requests. The next pass tries again."
                ))));
            }
        }
        match (status.as_u16(), answer) {
            (200, Some(answer)) if !answer.is_too_heavy() => Ok(answer),
            (200, Some(_)) => {
                Err(Trouble::Unanswered(format!("{host} gave up on the query. The next pass tries again.")))
            }
            (200, None) => Err(Trouble::Other(format!(
                "{host} answered with something other than GraphQL. Check the API URL and any proxy."
            ))),
            (401, _) => {
                self.github.forget_tokens().await;
                Err(Trouble::Halt(match source {
                    "gh" => format!(
                        "{host} refused the token from gh: it has expired or was revoked. Run `gh auth \
                         login --hostname {host}`."
                    ),
                    _ => format!(
                        "{host} refused the token in {source}: it has expired or was revoked. Set a new \
                         one, or unset it and run `gh auth login`, and start Crewdeck again."
                    ),
                }))
            }
            (500.., _) => {
                Err(Trouble::Unanswered(format!("{host} answered {status}. The next pass tries again.")))
            }
            (_, answer) => {
                let said = answer
                    .and_then(|answer| answer.complaint())
                    .map(|said| format!(": {said}"))
                    .unwrap_or_default();
                Err(Trouble::Other(format!(
                    "{host} answered {status}{said}. Check the token's access and the API URL."
                )))
            }
        }
    }

    fn check_may_send(&self) -> Result<(), Trouble> {
        let host = &self.host;
        let now = self.clock.now();
        let clock_time = |time: Time| time.format("%H:%M:%S UTC").to_string();
        if let Some(until) = self.state.paused_until(now) {
            return Err(Trouble::Halt(format!(
                "{host} asked for a pause: its rate limit was reached. Polling goes on by itself at {}.",
                clock_time(until)
            )));
        }
        match self
            .state
            .quota(now)
            .filter(|quota| quota.is_in_reserve() && self.spending == Spending::KeepReserve)
        {
            Some(quota) => Err(Trouble::Halt(format!(
                "The last tenth of the hour's quota on {host} is kept for your other tools, so polling is \
                 paused until {}. Refresh now still works.",
                clock_time(quota.resets_at)
            ))),
            None => Ok(()),
        }
    }

    /// An Enterprise Server without rate limits reports none.
    fn note_quota(&mut self, headers: &HeaderMap, answer: Option<&Answer>) {
        let in_body = answer.map(|answer| &answer.data["rateLimit"]);
        let remaining =
            [number(headers, "x-ratelimit-remaining"), in_body.and_then(|limit| limit["remaining"].as_u64())]
                .into_iter()
                .flatten()
                .min();
        let reset_header = number(headers, "x-ratelimit-reset")
            .and_then(|seconds| Time::from_timestamp(seconds.try_into().ok()?, 0));
        let resets_at = reset_header.or_else(|| in_body?["resetAt"].as_str()?.parse().ok());
        let (Some(remaining), Some(resets_at)) = (remaining, resets_at) else { return };
        self.state.quota = Some(Quota {
            remaining,
            limit: number(headers, "x-ratelimit-limit").unwrap_or(5_000),
            resets_at,
        });
        if remaining == 0 {
            self.state.pause(resets_at, self.clock.now());
        }
    }
}

/// The body is `None` when it is too large to be an answer.
pub(super) async fn receive(
    request: reqwest::RequestBuilder,
) -> reqwest::Result<(StatusCode, HeaderMap, Option<Vec<u8>>)> {
    let mut response = request.send().await?;
    let mut body = Vec::new();
    while body.len() <= LARGEST_ANSWER
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok((response.status(), response.headers().clone(), (body.len() <= LARGEST_ANSWER).then_some(body)))
}

fn unreachable(host: &str, error: reqwest::Error) -> Trouble {
    if error.is_timeout() {
        return Trouble::Unanswered(format!(
            "{host} did not answer in time. Check the network; the next pass tries again."
        ));
    }
    let halts = error.is_connect();
    let message = format!(
        "{host} cannot be reached: {}. Check the network; the next pass tries again.",
        root_cause(&error.without_url())
    );
    if halts { Trouble::Halt(message) } else { Trouble::Other(message) }
}

pub(super) fn number(headers: &HeaderMap, name: &str) -> Option<u64> {
    headers.get(name)?.to_str().ok()?.trim().parse().ok()
}
