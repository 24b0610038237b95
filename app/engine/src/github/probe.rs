//! One question to GitHub, for `crewdeck doctor`.

use reqwest::header::AUTHORIZATION;
use serde_json::{Value, json};

use super::{Config, GitHub, Quota};
use crate::error::root_cause;
use crate::http_client;

/// Where the host's token comes from, and its quota, which GitHub Enterprise may not have.
pub async fn probe(config: &Config, host: &str) -> Result<(&'static str, Option<Quota>), String> {
    let github = GitHub::new(config.clone(), http_client(config.timeout).map_err(|error| error.to_string())?);
    let access = github.access(host).await?;
    let query = json!({ "query": "query { rateLimit { remaining } }" });
    let response = github
        .http
        .post(&access.endpoint)
        .header(AUTHORIZATION, access.authorization)
        .json(&query)
        .send()
        .await;
    let response = response.map_err(|error| {
        format!("{host} cannot be reached: {}. Check the network.", root_cause(&error.without_url()))
    })?;
    let header = |name: &str| {
        response.headers().get(format!("x-ratelimit-{name}"))?.to_str().ok()?.parse::<u64>().ok()
    };
    let quota = (|| {
        let resets_at = chrono::DateTime::from_timestamp(header("reset")?.try_into().ok()?, 0)?;
        Some(Quota { remaining: header("remaining")?, limit: header("limit")?, resets_at })
    })();
    match response.status().as_u16() {
        401 => Err(format!(
            "{host} refuses the token from {}. Make a new one, or run `gh auth login`.",
            access.source
        )),
        _ if quota.is_some_and(|quota| quota.remaining == 0) => Ok((access.source, quota)),
        200 if response.json::<Value>().await.is_ok_and(|answer| answer["data"].is_object()) => {
            Ok((access.source, quota))
        }
        status => {
            Err(format!("{host} answered {status}, with no data. Try again, and check --github-api-url."))
        }
    }
}
