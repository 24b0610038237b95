//! Signing in with GitHub: OAuth with PKCE, then the question of who may come in. The person's token
//! is used for those few requests, and dropped. The same flow, with wider scopes, connects a browser for writing.

use std::str::FromStr;

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use crewdeck_http::root_cause;
use crewdeck_model::text::one_line;
use reqwest::{RequestBuilder, StatusCode, header};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use url::Url;

/// GitHub wants `workflow` to merge or update a PR that changes a workflow.
pub const WRITE_SCOPE: &str = "repo workflow";

#[derive(Debug, thiserror::Error)]
pub enum SignInError {
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    Unavailable(String),
}

/// The OAuth app that the operator has registered with GitHub.
#[derive(Clone)]
pub struct App {
    pub client_id: String,
    pub client_secret: SecretString,
    /// `https://github.com`, or an Enterprise server.
    pub site: Url,
    /// Never empty. Any one of them lets a person in.
    pub allowed: Vec<Allowed>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Allowed {
    User(String),
    Org(String),
    Team(String, String),
}

impl FromStr for Allowed {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_name = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        match text.split_once(':').map(|(kind, name)| (kind, name, name.split_once('/'))) {
            Some(("user", login, _)) if is_name(login) => Ok(Self::User(login.into())),
            Some(("org", org, _)) if is_name(org) => Ok(Self::Org(org.into())),
            Some(("team", _, Some((org, team)))) if is_name(org) && is_name(team) => {
                Ok(Self::Team(org.into(), team.into()))
            }
            _ => Err(format!("{text:?} is none of org:NAME, team:ORG/SLUG and user:LOGIN")),
        }
    }
}

/// What GitHub's redirect brought back, with what this browser began the flow with.
pub struct Grant<'a> {
    pub code: &'a SecretString,
    pub verifier: &'a SecretString,
    pub redirect_uri: &'a str,
}

pub struct Account {
    /// Its host and its number.
    pub key: String,
    pub login: String,
}

#[derive(Deserialize)]
struct Exchanged {
    access_token: Option<SecretString>,
    error: Option<String>,
}

#[derive(Deserialize)]
struct User {
    id: u64,
    login: String,
}

#[derive(Deserialize)]
struct Membership {
    state: String,
}

impl App {
    pub fn sign_in_scope(&self) -> &'static str {
        if self.allowed.iter().all(|allowed| matches!(allowed, Allowed::User(_))) { "" } else { "read:org" }
    }

    /// Returns the host whose tokens it gives. Plain HTTP is a tunnel or a stand-in on this machine, which names none.
    pub fn host(&self) -> Option<&str> {
        self.site.host_str().filter(|_| self.site.scheme() == "https")
    }

    pub fn authorize_url(
        &self,
        scope: &str,
        redirect_uri: &str,
        state: &str,
        verifier: &SecretString,
    ) -> String {
        let mut url = self.site.clone();
        url.set_path("/login/oauth/authorize");
        url.query_pairs_mut().extend_pairs([
            ("client_id", self.client_id.as_str()),
            ("redirect_uri", redirect_uri),
            ("scope", scope),
            ("state", state),
            ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier.expose_secret()))),
            ("code_challenge_method", "S256"),
            ("allow_signup", "false"),
        ]);
        url.into()
    }

    pub async fn exchange(
        &self,
        http: &reqwest::Client,
        grant: Grant<'_>,
    ) -> Result<SecretString, SignInError> {
        let origin = self.site.origin().ascii_serialization();
        let exchange = http.post(format!("{origin}/login/oauth/access_token")).form(&[
            ("client_id", self.client_id.as_str()),
            ("client_secret", self.client_secret.expose_secret()),
            ("code", grant.code.expose_secret()),
            ("code_verifier", grant.verifier.expose_secret()),
            ("redirect_uri", grant.redirect_uri),
        ]);
        let exchanged: Option<Exchanged> = fetch(exchange).await?;
        let Some(Exchanged { access_token: Some(token), .. }) = exchanged else {
            let cause = exchanged.and_then(|exchanged| exchanged.error).unwrap_or("no token".into());
            return Err(SignInError::Forbidden(format!(
                "GitHub did not confirm the sign-in ({}). Try again; if it goes on, check \
                 --github-client-id and --github-client-secret.",
                one_line(&cause, 80)
            )));
        };
        Ok(token)
    }

    /// The account behind the grant, if it is allowed in.
    pub async fn admit(&self, http: &reqwest::Client, grant: Grant<'_>) -> Result<Account, SignInError> {
        let token = self.exchange(http, grant).await?;
        let origin = self.site.origin().ascii_serialization();
        let host = self.site.host_str().unwrap_or_default();
        let api = if host == "github.com" || host.ends_with(".ghe.com") {
            format!("https://api.{host}")
        } else {
            format!("{origin}/api/v3")
        };
        let get = |path: String| http.get(format!("{api}{path}")).bearer_auth(token.expose_secret());
        let user: Option<User> = fetch(get("/user".into())).await?;
        let user =
            user.ok_or(SignInError::Unavailable("GitHub did not say who you are. Try again.".into()))?;
        for allowed in &self.allowed {
            let path = match allowed {
                Allowed::User(login) if login.eq_ignore_ascii_case(&user.login) => None,
                Allowed::User(_) => continue,
                Allowed::Org(org) => Some(format!("/user/memberships/orgs/{org}")),
                Allowed::Team(org, team) => {
                    Some(format!("/orgs/{org}/teams/{team}/memberships/{}", user.login))
                }
            };
            // An invitation that is not yet accepted is "pending".
            let is_in = match path {
                Some(path) => fetch::<Membership>(get(path))
                    .await?
                    .is_some_and(|membership| membership.state == "active"),
                None => true,
            };
            if is_in {
                return Ok(Account { key: format!("{host}/{}", user.id), login: user.login });
            }
        }
        Err(SignInError::Forbidden(format!(
            "The GitHub account {} is not among those that this Crewdeck lets in. Use an invitation or a \
             token instead. If you are in its organisation, that must also approve this OAuth app.",
            one_line(&user.login, 80)
        )))
    }
}

/// `None` when GitHub has no such thing, or will not show it.
async fn fetch<T: DeserializeOwned>(request: RequestBuilder) -> Result<Option<T>, SignInError> {
    let answer = async {
        let response = request.header(header::ACCEPT, "application/json").send().await?;
        match response.status() {
            StatusCode::NOT_FOUND | StatusCode::FORBIDDEN => Ok(None),
            _ => response.error_for_status()?.json().await.map(Some),
        }
    };
    answer.await.map_err(|error: reqwest::Error| {
        SignInError::Unavailable(format!(
            "GitHub could not be asked who you are: {}. Try again.",
            root_cause(&error.without_url())
        ))
    })
}
