//! Settings. A flag beats a `CREWDECK_` variable, which beats the config file.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use crewdeck_cli::flags::{ListenFlags, OAuthFlags, ServeFlags, StoreFlags};
use crewdeck_cli::sources::{Sources, UsageError, data_dir, public_url};
use crewdeck_engine::Database;
use crewdeck_github as github;
use crewdeck_github::oauth::App;
use crewdeck_model::TimeDelta;
use crewdeck_model::consent::Country;
use crewdeck_model::reclaim::Policy;
use crewdeck_model::repo::{GITHUB_COM, RepoRef};
use crewdeck_system::Environment;
use url::Url;

use crate::http::Options;

pub const DEFAULT_LISTEN: SocketAddr =
    SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::LOCALHOST), 7420);

pub struct Serve {
    pub repos: Vec<PathBuf>,
    pub listen: Listen,
    pub data_dir: PathBuf,
    pub database: Database,
    pub reclaim: Option<Policy>,
    pub max_runs: u32,
    pub github: github::Config,
    pub refresh_every: TimeDelta,
    pub http: Options,
}

pub struct Listen {
    /// `None` for the default.
    pub address: Option<SocketAddr>,
    pub open_browser: bool,
}

impl Serve {
    pub fn new(flags: ServeFlags, env: &Environment) -> Result<Self, UsageError> {
        let sources = Sources::with_file(env, flags.store.config.as_deref())?;
        let mut github = github::Config::new(env.clone());
        for (host, api_url) in sources.values("github_host", flags.github_host, enterprise_host)? {
            github = github.with_host(&host, api_url);
        }
        if let Some(api_url) =
            sources.value("github_api_url", flags.github_api_url, crewdeck_http::private_url)?
        {
            github = github.with_host(GITHUB_COM, Some(api_url));
        }
        Ok(Self {
            repos: sources.paths("repo", flags.repo)?,
            listen: Listen::new(flags.listen, &sources)?,
            data_dir: data_dir(flags.store.data_dir.clone(), &sources)?,
            reclaim: sources.value("reclaim", flags.reclaim, |word| {
                word.parse::<Policy>().map_err(|error| error.to_string())
            })?,
            max_runs: sources
                .value("max_runs", flags.max_runs, |text| {
                    text.parse()
                        .ok()
                        .filter(|runs| (1..=1_000).contains(runs))
                        .ok_or(format!("{text:?} is not a number from 1 to 1000"))
                })?
                .unwrap_or(crewdeck_model::limits::DEFAULT_RUNS_AT_ONCE),
            database: database(flags.store, &sources)?,
            github,
            refresh_every: sources
                .value("refresh_every", flags.refresh_every, interval)?
                .unwrap_or(TimeDelta::seconds(60)),
            http: Options {
                public_url: sources.value("public_url", flags.public_url, public_url)?,
                webhook_secret: sources
                    .secret("webhook_secret", flags.webhook_secret, filled)?
                    .map(Into::into),
                country_header: sources.value("country_header", flags.country_header, |name| {
                    name.parse().map_err(|_| format!("{name:?} is not a header's name, such as CF-IPCountry"))
                })?,
                ask_countries: sources.values("ask_country", flags.ask_country, |code| {
                    Country::parse(code)
                        .ok_or(format!("{code:?} is not a country's two-letter code, such as CH"))
                })?,
                github_app: github_app(flags.oauth, &sources)?,
                is_demo: false,
            },
        })
    }
}

fn github_app(flags: OAuthFlags, sources: &Sources<'_>) -> Result<Option<App>, UsageError> {
    let id = sources.value("github_client_id", flags.github_client_id, filled)?;
    let secret = sources.secret("github_client_secret", flags.github_client_secret, filled)?;
    let allowed = sources.values("github_allow", flags.github_allow, str::parse)?;
    let site = sources.value("github_sign_in_url", flags.github_sign_in_url, crewdeck_http::private_url)?;
    let site =
        site.map_or_else(|| crewdeck_http::private_url("https://github.com"), Ok).map_err(UsageError)?;
    match (id, secret, allowed.is_empty()) {
        (None, None, true) => Ok(None),
        (Some(client_id), Some(client_secret), false) => Ok(Some(App { client_id, client_secret: client_secret.into(), site, allowed })),
        _ => Err(UsageError(
            "Signing in with GitHub needs all of --github-client-id, --github-client-secret and --github-allow.".into(),
        )),
    }
}

fn filled(text: &str) -> Result<String, String> {
    if text.is_empty() { Err("it is empty".into()) } else { Ok(text.to_owned()) }
}

impl Listen {
    pub fn new(flags: ListenFlags, sources: &Sources<'_>) -> Result<Self, UsageError> {
        let no_open = sources.value("no_open", flags.no_open.then(|| "true".into()), switch)?;
        Ok(Self {
            address: sources.value("listen", flags.listen, address)?,
            open_browser: no_open != Some(true),
        })
    }
}

/// Where a server with these settings will answer.
pub fn origin(sources: &Sources<'_>) -> Result<String, UsageError> {
    Ok(match sources.value("public_url", None, public_url)? {
        Some(url) => url.origin().ascii_serialization(),
        None => format!("http://{}", sources.value("listen", None, address)?.unwrap_or(DEFAULT_LISTEN)),
    })
}

pub fn database(flags: StoreFlags, sources: &Sources<'_>) -> Result<Database, UsageError> {
    if let Some(database) =
        sources.secret("database_url", flags.database_url, |url| database_url(url, sources))?
    {
        return Ok(database);
    }
    Ok(Database::in_folder(&data_dir(flags.data_dir, sources)?))
}

/// No shell expands the `~` of `sqlite:~/x`.
pub fn database_url(url: &str, sources: &Sources<'_>) -> Result<Database, String> {
    Ok(match Database::from_url(url)? {
        Database::Sqlite(path) => Database::Sqlite(sources.with_home(&path)),
        postgres => postgres,
    })
}

fn address(text: &str) -> Result<SocketAddr, String> {
    if let Ok(port) = text.trim_start_matches(':').parse() {
        return Ok(SocketAddr::new(DEFAULT_LISTEN.ip(), port));
    }
    let found = text.to_socket_addrs().ok().and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    found.ok_or(format!("{text:?} is not an address and a port, such as {DEFAULT_LISTEN}"))
}

fn interval(text: &str) -> Result<TimeDelta, String> {
    let interval =
        humantime::parse_duration(text).ok().and_then(|duration| TimeDelta::from_std(duration).ok());
    let usable = TimeDelta::seconds(1)..=TimeDelta::days(365);
    interval
        .filter(|interval| usable.contains(interval))
        .ok_or(format!("{text:?} is not a time from 1s to 365d, such as 90s, 5m or 1h"))
}

fn enterprise_host(text: &str) -> Result<(String, Option<Url>), String> {
    let (host, api_url) = text.split_once('=').map_or((text, None), |(host, url)| (host, Some(url)));
    let repo = RepoRef::new(host, "owner", "name")
        .ok_or("it must be a host's name, such as git.example.com, with =URL after it if need be")?;
    Ok((repo.host, api_url.map(crewdeck_http::private_url).transpose()?))
}

fn switch(text: &str) -> Result<bool, String> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" | "yes" | "on" => Ok(true),
        "false" | "0" | "no" | "off" => Ok(false),
        _ => Err(format!("{text:?} is neither true nor false")),
    }
}
