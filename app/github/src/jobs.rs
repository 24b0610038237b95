//! What REST has about a failed check: its job's log, its steps and its annotations.

use std::time::Duration;

use crewdeck_http::{private_url, root_cause};
use crewdeck_model::cause::Annotation;
use crewdeck_model::cause::log::{LogReader, Step};
use crewdeck_model::limits::LOG_BYTES;
use crewdeck_model::repo::RepoRef;
use crewdeck_model::text::{one_line, size};
use crewdeck_model::{Time, TimeDelta};
use reqwest::header::{ACCEPT, AUTHORIZATION, LOCATION};
use reqwest::{RequestBuilder, Response, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use super::client::number;
use super::details::PATH_CHARS;
use super::{GitHub, Quota};

const LOG_TIME_LIMIT: Duration = Duration::from_secs(300);
const LONGEST_SILENCE: Duration = Duration::from_secs(15);
const REDIRECTS: usize = 3;
const LARGEST_JSON: usize = 8 << 20;
const LONGEST_PAUSE: TimeDelta = TimeDelta::hours(1);

pub struct Log {
    pub failed_steps: Vec<Step>,
    /// Why it was not read to its end.
    pub cut: Option<String>,
}

/// Each message completes "Its log".
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum RestFailure {
    #[error("is not on GitHub yet")]
    Late,
    #[error("has expired on GitHub")]
    Expired,
    #[error("is forbidden to the server's token, which needs to read Actions")]
    Forbidden,
    #[error("waits for GitHub's rate limit, until {}", .0.format("%H:%M UTC"))]
    Paused(Time),
    #[error("is at an address that is not HTTPS, so it was not fetched")]
    UnsafeRedirect,
    #[error("could not be read: {0}")]
    Failed(String),
}

#[derive(Deserialize)]
struct Job {
    steps: Vec<JobStep>,
}

#[derive(Deserialize)]
struct JobStep {
    conclusion: Option<String>,
    started_at: Option<Time>,
    completed_at: Option<Time>,
}

#[derive(Deserialize)]
struct WireAnnotation {
    path: Option<String>,
    start_line: Option<u32>,
    annotation_level: Option<String>,
    title: Option<String>,
    message: Option<String>,
}

impl GitHub {
    pub async fn job_log(&self, repo: &RepoRef, job: i64, now: Time) -> Result<Log, RestFailure> {
        let mut response = self.rest(repo, &format!("actions/jobs/{job}/logs"), now).await?;
        let is_api_local = response.url().scheme() == "http";
        for _ in 0..REDIRECTS {
            let Some(location) =
                response.headers().get(LOCATION).filter(|_| response.status().is_redirection())
            else {
                break;
            };
            let target = location.to_str().ok().and_then(|location| response.url().join(location).ok());
            let target = target
                .and_then(|url| private_url(url.as_str()).ok())
                .filter(|url| url.scheme() == "https" || is_api_local);
            // The address is signed and on another server, so it gets no token.
            response = send(self.http.get(target.ok_or(RestFailure::UnsafeRedirect)?)).await?;
        }
        let mut log = read_log(successful(response)?).await?;
        if log.failed_steps.len() > 1
            && let Ok(job) = self.json::<Job>(repo, &format!("actions/jobs/{job}"), now).await
            && log.failed_steps.iter().any(|step| job.has_failed_in(step))
        {
            log.failed_steps.retain(|step| job.has_failed_in(step));
        }
        Ok(log)
    }

    /// Returns a check run's errors, or its warnings if it has no error.
    pub async fn annotations(
        &self,
        repo: &RepoRef,
        run: i64,
        now: Time,
    ) -> Result<Vec<Annotation>, RestFailure> {
        let mut all: Vec<WireAnnotation> =
            self.json(repo, &format!("check-runs/{run}/annotations?per_page=50"), now).await?;
        let is_error =
            |annotation: &WireAnnotation| annotation.annotation_level.as_deref() == Some("failure");
        if all.iter().any(is_error) {
            all.retain(is_error);
        }
        let annotation = |wire: WireAnnotation| {
            let words: Vec<_> =
                [wire.title, wire.message].into_iter().flatten().filter(|words| !words.is_empty()).collect();
            Annotation {
                path: one_line(&wire.path.unwrap_or_default(), PATH_CHARS),
                line: wire.start_line.filter(|line| *line > 0),
                message: words.join(": "),
            }
        };
        Ok(all.into_iter().map(annotation).collect())
    }

    async fn json<T: DeserializeOwned>(
        &self,
        repo: &RepoRef,
        path: &str,
        now: Time,
    ) -> Result<T, RestFailure> {
        let mut response = successful(self.rest(repo, path, now).await?)?;
        let mut body = Vec::new();
        while body.len() <= LARGEST_JSON
            && let Some(chunk) = in_time(response.chunk()).await?
        {
            body.extend_from_slice(&chunk);
        }
        serde_json::from_slice(&body).map_err(|_| RestFailure::Failed("GitHub's answer made no sense".into()))
    }

    async fn rest(&self, repo: &RepoRef, path: &str, now: Time) -> Result<Response, RestFailure> {
        if let Some(until) = self.rest_pauses.lock().await.get(&repo.host).filter(|until| **until > now) {
            return Err(RestFailure::Paused(*until));
        }
        let access = self
            .access(&repo.host)
            .await
            .map_err(|why| RestFailure::Failed(why.trim_end_matches('.').into()))?;
        let request = self.http.get(format!("{}/repos/{}/{path}", access.rest_url, repo.full_name()));
        let response = send(
            request.header(AUTHORIZATION, access.authorization).header(ACCEPT, "application/vnd.github+json"),
        )
        .await?;
        if let Some(until) = pause_after(&response, now) {
            self.rest_pauses.lock().await.insert(repo.host.clone(), until);
            if response.status().is_client_error() {
                return Err(RestFailure::Paused(until));
            }
        }
        Ok(response)
    }
}

impl Job {
    /// A step that may fail ends with an error too, but GitHub has it as a success. Its times are whole seconds.
    fn has_failed_in(&self, logged: &Step) -> bool {
        let second = logged.failed_at.map(|at| at.timestamp());
        self.steps.iter().any(|step| {
            let [start, end] = [step.started_at, step.completed_at].map(|at| at.map(|at| at.timestamp()));
            matches!(step.conclusion.as_deref(), Some("failure" | "timed_out" | "cancelled"))
                && (start..=end).contains(&second)
        })
    }
}

/// Returns the end of the pause that GitHub asks for, or that keeps the quota's last tenth for other tools.
fn pause_after(response: &Response, now: Time) -> Option<Time> {
    let header = |name| number(response.headers(), name);
    let quota = || {
        let resets_at = Time::from_timestamp(header("x-ratelimit-reset")?.try_into().ok()?, 0)?;
        Some(Quota {
            remaining: header("x-ratelimit-remaining")?,
            limit: header("x-ratelimit-limit")?,
            resets_at,
        })
    };
    let asked = header("retry-after").map(|seconds| now + TimeDelta::seconds(seconds.min(86_400) as i64));
    let limited = (response.status() == StatusCode::TOO_MANY_REQUESTS).then(|| now + TimeDelta::minutes(1));
    let until = asked.or(quota().filter(Quota::is_in_reserve).map(|quota| quota.resets_at)).or(limited)?;
    Some(until.min(now + LONGEST_PAUSE))
}

async fn read_log(mut response: Response) -> Result<Log, RestFailure> {
    let mut reader = LogReader::default();
    let mut bytes = 0;
    while let Some(chunk) = in_time(response.chunk()).await? {
        bytes += chunk.len() as u64;
        if bytes > LOG_BYTES {
            let cut = format!(
                "Only the first {} of its log were read, so the cause may be missing.",
                size(LOG_BYTES)
            );
            return Ok(Log { failed_steps: reader.finish(), cut: Some(cut) });
        }
        reader.feed(&chunk);
        tokio::task::yield_now().await;
    }
    Ok(Log { failed_steps: reader.finish(), cut: None })
}

async fn send(request: RequestBuilder) -> Result<Response, RestFailure> {
    in_time(request.timeout(LOG_TIME_LIMIT).send()).await
}

/// The error leaves out the URL, whose signature is a secret.
async fn in_time<T>(step: impl Future<Output = reqwest::Result<T>>) -> Result<T, RestFailure> {
    let outcome = timeout(LONGEST_SILENCE, step)
        .await
        .map_err(|_| RestFailure::Failed("GitHub did not answer in time".into()))?;
    outcome.map_err(|error| RestFailure::Failed(root_cause(&error.without_url())))
}

fn successful(response: Response) -> Result<Response, RestFailure> {
    match response.status().as_u16() {
        200 => Ok(response),
        404 => Err(RestFailure::Late),
        410 => Err(RestFailure::Expired),
        401 | 403 => Err(RestFailure::Forbidden),
        _ => Err(RestFailure::Failed(format!("GitHub answered {}", response.status()))),
    }
}
