//! Which servers are GitHub, where their API is, and which token is theirs.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use crewdeck_model::Time;
use crewdeck_model::repo::{GITHUB_COM, RepoRef};
use crewdeck_system::child::output;
use reqwest::header::HeaderValue;
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Mutex;

use super::Config;

/// How long an answer of `gh` is trusted, unless GitHub refuses it or a person asks for a refresh.
const ASK_GH_AFTER: Duration = Duration::from_secs(600);

pub struct GitHub {
    config: Config,
    pub(super) http: reqwest::Client,
    gh_tokens: Mutex<HashMap<String, (Instant, Option<SecretString>)>>,
    /// For each host, until when its REST API is left alone. That has a quota of its own.
    pub(super) rest_pauses: Mutex<HashMap<String, Time>>,
}

pub struct Access {
    pub endpoint: String,
    /// REST's paths follow this.
    pub rest_url: String,
    /// Marked sensitive, so that it never prints.
    pub authorization: HeaderValue,
    /// Where the token came from, for the message when it is refused.
    pub source: &'static str,
}

impl GitHub {
    pub fn new(config: Config, http: reqwest::Client) -> Self {
        Self { config, http, gh_tokens: Mutex::default(), rest_pauses: Mutex::default() }
    }

    /// A remote or a pasted URL can name any server, so only these are ever sent a request.
    pub async fn knows(&self, host: &str) -> bool {
        host == GITHUB_COM
            || self.config.hosts.contains_key(host)
            || self.config.env.get("GH_HOST").is_some_and(|named| named.eq_ignore_ascii_case(host))
            || self.gh_token(host).await.is_some()
    }

    /// Returns the host that is meant where a person names none.
    pub fn usual_host(&self) -> String {
        match (self.config.hosts.keys().collect::<Vec<_>>().as_slice(), self.config.env.get("GH_HOST")) {
            ([only], _) => only.to_string(),
            (_, Some(named)) => named.to_ascii_lowercase(),
            _ => GITHUB_COM.into(),
        }
    }

    pub fn unknown_host(host: &str) -> String {
        format!(
            "{host} is not a GitHub host that Crewdeck knows. If it is GitHub Enterprise, run `gh auth \
             login --hostname {host}`, or start Crewdeck with `--github-host {host}`."
        )
    }

    /// Returns the token for this host, with the name of where it came from.
    async fn token(&self, host: &str) -> Result<(&'static str, SecretString), String> {
        if !self.knows(host).await {
            return Err(Self::unknown_host(host));
        }
        let variables = if is_in_cloud(host) {
            ["GH_TOKEN", "GITHUB_TOKEN"]
        } else {
            ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"]
        };
        Ok(match variables.into_iter().find_map(|name| Some((name, self.config.env.get(name)?.into()))) {
            Some(found) => found,
            None => (
                "gh",
                self.gh_token(host).await.ok_or_else(|| {
                    format!(
                        "There is no token for {host}. Run `gh auth login --hostname {host}` and refresh, \
                         or set {} and start Crewdeck again.",
                        variables[0]
                    )
                })?,
            ),
        })
    }

    /// Returns the URL from which git fetches a repository, and the header that lets it.
    pub async fn git_access(&self, repo: &RepoRef) -> Result<(String, SecretString), String> {
        let (_, token) = self.token(&repo.host).await?;
        let credentials = BASE64_STANDARD.encode(format!("x-access-token:{}", token.expose_secret()));
        let origin = match self.config.hosts.get(&repo.host).and_then(Option::as_ref) {
            // Plain HTTP is allowed only on this machine, where a stand-in or a tunnel serves both.
            Some(api) if api.scheme() == "http" => api.origin().ascii_serialization(),
            _ => format!("https://{}", repo.host),
        };
        Ok((
            format!("{origin}/{}.git", repo.full_name()),
            format!("Authorization: Basic {credentials}").into(),
        ))
    }

    pub async fn access(&self, host: &str) -> Result<Access, String> {
        let (source, token) = self.token(host).await?;
        self.access_with(host, source, &token)
    }

    /// The caller has checked that the host is known.
    pub(super) fn access_with(
        &self,
        host: &str,
        source: &'static str,
        token: &SecretString,
    ) -> Result<Access, String> {
        let mut authorization =
            HeaderValue::try_from(format!("Bearer {}", token.expose_secret())).map_err(|_| {
                format!("The token from {source} has characters that no token has. Set it again.")
            })?;
        authorization.set_sensitive(true);
        let api = match self.config.hosts.get(host).and_then(Option::as_ref) {
            Some(url) => url.as_str().trim_end_matches('/').trim_end_matches("/graphql").to_owned(),
            None if is_in_cloud(host) => format!("https://api.{host}"),
            None => format!("https://{host}/api"),
        };
        // An Enterprise Server has its two APIs at `/api/graphql` and `/api/v3`.
        let rest_url = if api.ends_with("/api") && api.starts_with("https:") {
            format!("{api}/v3")
        } else {
            api.clone()
        };
        Ok(Access { endpoint: format!("{api}/graphql"), rest_url, authorization, source })
    }

    pub async fn forget_tokens(&self) {
        self.gh_tokens.lock().await.clear();
    }

    /// `gh` runs without the token variables, which it would hand out for any host at all.
    pub async fn gh_token(&self, host: &str) -> Option<SecretString> {
        let mut tokens = self.gh_tokens.lock().await;
        tokens.retain(|_, (asked, _)| asked.elapsed() < ASK_GH_AFTER);
        if let Some((_, token)) = tokens.get(host) {
            return token.clone();
        }
        let mut gh = self.config.env.command("gh");
        let answer =
            output(gh.args(["auth", "token", "--hostname", host]), &[], Duration::from_secs(10)).await.ok();
        let printed = answer
            .filter(|answer| answer.status.success())
            .and_then(|answer| String::from_utf8(answer.stdout).ok());
        let token = printed
            .map(|token| token.trim().to_owned())
            .filter(|token| !token.is_empty())
            .map(SecretString::from);
        tokens.insert(host.to_owned(), (Instant::now(), token.clone()));
        token
    }
}

fn is_in_cloud(host: &str) -> bool {
    host == GITHUB_COM || host.ends_with(".ghe.com")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crewdeck_system::Environment;

    async fn access(variables: &[(&str, &str)], host: &str) -> Result<(String, String), String> {
        let env = variables
            .iter()
            .fold(Environment::default().with("PATH", "/nonexistent"), |env, (name, value)| {
                env.with(name, value)
            });
        let access = GitHub::new(Config::new(env), crewdeck_http::http_client(Duration::ZERO).unwrap())
            .access(host)
            .await?;
        Ok((access.endpoint, access.authorization.to_str().unwrap().to_owned()))
    }

    #[tokio::test]
    async fn each_host_gets_its_own_endpoint_and_token() {
        for (host, endpoint, token) in [
            ("github.com", "https://api.github.com/graphql", "cloud"),
            ("acme.ghe.com", "https://api.acme.ghe.com/graphql", "cloud"),
            ("git.example", "https://git.example/api/graphql", "server"),
        ] {
            let variables = [
                ("GH_TOKEN", "cloud\n"),
                ("GITHUB_TOKEN", "second"),
                ("GH_ENTERPRISE_TOKEN", "server"),
                ("GH_HOST", host),
            ];
            assert_eq!(access(&variables, host).await, Ok((endpoint.into(), format!("Bearer {token}"))));
        }
    }

    #[tokio::test]
    async fn a_host_that_nobody_named_gets_no_token() {
        for host in ["git.example", "stranger.ghe.com"] {
            let refusal =
                access(&[("GH_TOKEN", "cloud"), ("GH_ENTERPRISE_TOKEN", "server")], host).await.unwrap_err();
            assert!(refusal.contains("not a GitHub host that Crewdeck knows"), "{refusal}");
        }
        let refusal =
            access(&[("GH_TOKEN", "cloud"), ("GH_HOST", "git.example")], "git.example").await.unwrap_err();
        assert!(refusal.contains("set GH_ENTERPRISE_TOKEN"), "{refusal}");
    }
}
