//! Connecting one browser to GitHub, and ending that.

use std::collections::BTreeSet;

use crewdeck_github::WriteError;
use crewdeck_github::oauth::{App, Grant};
use crewdeck_model::limits::GITHUB_TOKEN_CHARS;
use crewdeck_model::person::Need;
use crewdeck_model::text::one_line;
use secrecy::{ExposeSecret, SecretString};

use crate::steps::connections::{self, Connection};
use crate::store::Db;
use crate::store::tables::audit::{self, Topic};
use crate::store::tables::github_connections;
use crate::{Caller, Engine, Error, Result, boxed, seal};

pub enum TokenSource<'a> {
    Pasted(SecretString),
    /// The login that `gh` has on the server's machine.
    Gh,
    OAuth(&'a App, Grant<'a>),
}

pub struct Connected {
    pub host: String,
    pub login: String,
    /// The browser has to keep it, since the server does not.
    pub browser_key: SecretString,
}

pub struct Connections {
    /// Each GitHub that Crewdeck has PRs on, with the login that this browser is connected as.
    pub hosts: Vec<(String, Option<String>)>,
    pub usual_host: String,
    pub may_use_gh: bool,
}

impl Engine {
    /// With no host, it is the server's usual one.
    pub async fn connect_github(
        &self,
        caller: &Caller,
        host: Option<&str>,
        source: TokenSource<'_>,
    ) -> Result<Connected> {
        caller.require(Need::Member, "write to GitHub")?;
        let session = session_of(caller)?;
        let github = &self.services.github;
        let host = host.map_or_else(|| github.usual_host(), |host| one_line(host, 300).to_ascii_lowercase());
        let token = match source {
            TokenSource::Pasted(token) => checked(&token)?,
            TokenSource::OAuth(app, grant) => app.exchange(&self.services.http, grant).await?,
            TokenSource::Gh => self.token_of_gh(caller, &host).await?,
        };
        let writer = github.writer(&host, &token).await.map_err(Error::Invalid)?;
        let (login, scopes) = writer.identity().await.map_err(|error| match error {
            WriteError::BadToken => Error::Invalid(format!(
                "{host} does not accept that token. It is mistyped, expired or revoked."
            )),
            WriteError::Forbidden(why) | WriteError::Refused(why) => {
                Error::Invalid(format!("{host} refused that token: {why}."))
            }
            WriteError::NotSent(why) | WriteError::Unanswered(why) => {
                Error::Unavailable(format!("{why}. Try again."))
            }
        })?;
        // An app's token has an empty list, and a fine-grained one has none.
        let is_classic = |scopes: &Vec<String>| {
            scopes.iter().any(|scope| !scope.is_empty()) || token.expose_secret().starts_with("ghp_")
        };
        if scopes
            .filter(is_classic)
            .is_some_and(|scopes| !scopes.iter().any(|scope| scope == "repo" || scope == "public_repo"))
        {
            return Err(Error::Invalid(
                "That token lacks the scope `repo`, without which it can write nothing.".into(),
            ));
        }

        let mut tx = self.write().await?;
        // A key is kept only if it opens a token, which shows that this server made it.
        let has_others = !connections::all(&mut tx, caller).await?.is_empty();
        let browser_key = caller.browser_key.clone().filter(|_| has_others).map_or_else(seal::new_key, Ok)?;
        let sealed = seal::seal(&browser_key, &connections::context(session, &host, &login), &token)?;
        crate::people::require_signed_in_still(&mut tx, caller).await?;
        github_connections::set(&mut tx, session, &host, &login, &sealed).await?;
        audit::record(
            &mut tx,
            Some(&caller.id),
            Topic::Github,
            format!("connected a browser to {host} as {login}"),
        )
        .await?;
        tx.commit().await?;
        Ok(Connected { host, login, browser_key })
    }

    /// With no host, it ends all of this browser's connections.
    #[boxed]
    pub async fn disconnect_browser(&self, caller: &Caller, host: Option<String>) -> Result<()> {
        let session = session_of(caller)?;
        let words = format!("disconnected a browser from {}", host.as_deref().unwrap_or("GitHub"));
        let mut tx = self.write().await?;
        if github_connections::delete(&mut tx, session, host).await? {
            audit::record(&mut tx, Some(&caller.id), Topic::Github, words).await?;
        }
        tx.commit().await
    }

    #[boxed]
    pub async fn github_connections(&self, caller: &Caller) -> Result<Connections> {
        let may_use_gh = self.may_use_gh(caller).await?;
        let usual_host = self.services.github.usual_host();
        let mut db = self.read().await?;
        let connected = connections::all(&mut db, caller).await?;
        let read: Vec<String> =
            db.column(sql!("SELECT DISTINCT host FROM prs WHERE node_id IS NOT NULL")).await?;
        let mut hosts: BTreeSet<_> =
            read.into_iter().chain(connected.iter().map(|each| each.host.clone())).collect();
        if hosts.is_empty() {
            hosts.insert(usual_host.clone());
        }
        let with_login = |host: String| {
            let login = connected.iter().find(|each| each.host == host).map(|each| each.login.clone());
            (host, login)
        };
        Ok(Connections { hosts: hosts.into_iter().map(with_login).collect(), usual_host, may_use_gh })
    }

    /// Whoever could read a link that was printed here could also have run `gh auth token`. An API token, an
    /// admin's recovery link or a sign-in with GitHub proves no such thing.
    async fn may_use_gh(&self, caller: &Caller) -> Result<bool> {
        let this_login = self.this_login().await?;
        let proof = sql!(
            "SELECT 1 FROM sessions s JOIN hosts h ON h.owner_id = s.person_id AND h.is_local = 1 \
             WHERE s.hash = ? AND s.printed_on = ?",
            caller.session,
            this_login
        );
        self.read().await?.exists(proof).await
    }

    async fn token_of_gh(&self, caller: &Caller, host: &str) -> Result<SecretString> {
        if !self.may_use_gh(caller).await? {
            return Err(Error::Forbidden(
                "Only the owner of the server's machine can use its `gh` login, in a browser that they opened with \
                 a link from `crewdeck sign-in-link` there. Paste a token instead."
                    .into(),
            ));
        }
        self.services.github.forget_tokens().await;
        self.services.github.gh_token(host).await.ok_or_else(|| {
            Error::Conflict(format!(
                "`gh` has no login for {host} on the server's machine. Run `gh auth login --hostname {host}` there, or paste a token."
            ))
        })
    }
}

/// The one check before anything is read or written with a person's token.
pub(super) async fn require(db: &mut Db<'_>, caller: &Caller, host: &str) -> Result<Connection> {
    caller.require(Need::Member, "write to GitHub")?;
    session_of(caller)?;
    connections::find(db, caller, host).await?.ok_or_else(|| {
        Error::Forbidden(format!(
            "This browser is not connected to {host}. Connect it under Settings → GitHub."
        ))
    })
}

fn session_of(caller: &Caller) -> Result<&str> {
    caller
        .session
        .as_deref()
        .ok_or(Error::Forbidden("Only a person in a browser writes to GitHub. An API token cannot.".into()))
}

fn checked(token: &SecretString) -> Result<SecretString> {
    let token = token.expose_secret().trim();
    if (1..=GITHUB_TOKEN_CHARS).contains(&token.len()) && token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Ok(token.into());
    }
    Err(Error::Invalid(format!(
        "That is no GitHub token. One has up to {GITHUB_TOKEN_CHARS} ASCII characters, and no spaces. Copy it again."
    )))
}
