//! How commands find a server and talk to it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use crewdeck_agents::cli;
use crewdeck_api::{List, Problem};
use crewdeck_host::calls::{self, Call, Command, Origin};
use crewdeck_host::locate;
use crewdeck_model::history::Agent;
use crewdeck_system::Environment;
use reqwest::{Method, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

const FILE: &str = "server.json";

#[derive(Serialize, Deserialize)]
pub struct Address {
    pub url: String,
    #[serde(serialize_with = "write_secret")]
    pub token: SecretString,
    /// Where people reach it, if that is elsewhere.
    pub public_url: Option<String>,
    /// Of `crewdeck host`, which opens no port and takes only hooks, tools and commands.
    pub socket: Option<PathBuf>,
}

/// A running server's address in its data folder, private to the user. It goes when this is dropped.
pub struct Published(PathBuf, SecretString);

impl Address {
    pub fn read(data_dir: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(data_dir.join(FILE)).ok()?).ok()
    }

    pub fn publish(&self, data_dir: &Path) -> Result<Published> {
        let path = data_dir.join(FILE);
        // Replaced whole, since a hook may be reading it.
        crewdeck_system::private::replace_file(&path, &serde_json::to_vec(self)?).map_err(|error| {
            anyhow!("{} cannot be written: {error}. Choose another folder with --data-dir.", path.display())
        })?;
        Ok(Published(data_dir.to_owned(), self.token.clone()))
    }
}

impl Drop for Published {
    fn drop(&mut self) {
        // A replica on the same folder may have put its own there since.
        if Address::read(&self.0)
            .is_some_and(|address| address.token.expose_secret() == self.1.expose_secret())
        {
            let _ = fs::remove_file(self.0.join(FILE));
        }
    }
}

pub struct Client {
    http: reqwest::Client,
    url: Url,
    token: SecretString,
    is_to_host: bool,
}

const HOST_IS_DOWN: &str = "`crewdeck host` is not running on this machine.";

impl Client {
    /// The client of hooks and tools. On a machine that has joined a server, it goes through that host's gate.
    pub fn for_agent(env: &Environment, data_dir: &Path) -> Result<Self> {
        match crate::membership::Membership::read(data_dir) {
            Some(_) => Self::find(&Environment::default(), data_dir).context(HOST_IS_DOWN),
            None => Self::find(env, data_dir),
        }
    }

    /// The local server's token is never sent to a `CREWDECK_URL`.
    pub fn find(env: &Environment, data_dir: &Path) -> Result<Self> {
        let token = env.get("CREWDECK_TOKEN").map(SecretString::from);
        let address = match env.get("CREWDECK_URL") {
            Some(url) => Address {
                url: url.into(),
                public_url: None,
                socket: None,
                token: token.context(
                    "CREWDECK_URL is set, but CREWDECK_TOKEN is not. Make one with `crewdeck token create`.",
                )?,
            },
            None => {
                if Address::read(data_dir).is_none()
                    && crate::membership::Membership::read(data_dir).is_some()
                {
                    bail!(HOST_IS_DOWN);
                }
                let local = Address::read(data_dir).with_context(|| format!("No Crewdeck is serving {}. Start one, name its folder with --data-dir, or set CREWDECK_URL and CREWDECK_TOKEN.", data_dir.display()))?;
                Address { token: token.unwrap_or(local.token), ..local }
            }
        };
        let url = Url::parse(&address.url)
            .ok()
            .filter(Url::has_host)
            .context("CREWDECK_URL is not a URL. Write it like http://127.0.0.1:7420.")?;
        let mut http = crewdeck_http::http_client_builder();
        if url.scheme() == "http" {
            // Loading the system's certificates would take most of a hook's time, and a proxy would see the token.
            http = http.tls_certs_only([]).no_proxy();
        }
        let is_to_host = address.socket.is_some();
        if let Some(socket) = address.socket {
            http = http.unix_socket(socket);
        }
        Ok(Self { http: http.build()?, url, token: address.token, is_to_host })
    }

    /// `path` is the segments after `/api/v1`.
    pub async fn call(&self, method: Method, path: &[&str], body: Option<Value>) -> Result<()> {
        let request =
            self.request(method, &[&["api", "v1"], path].concat())?.timeout(Duration::from_secs(10));
        self.send(body.iter().fold(request, |request, body| request.json(body))).await.map(drop)
    }

    /// A tool may have to check a worktree out.
    pub async fn ask(&self, call: &Call) -> Result<Value> {
        let request =
            self.request(Method::POST, &[calls::PATH])?.json(call).timeout(Duration::from_secs(600));
        Ok(self.send(request).await?.json().await?)
    }

    /// Asks for what a client command needs, on behalf of the folder that it runs in.
    pub async fn command<T: DeserializeOwned>(&self, env: &Environment, command: Command) -> Result<T> {
        let is_slow = matches!(
            command,
            Command::Spawn { .. }
                | Command::Send { .. }
                | Command::Resume { .. }
                | Command::Act { .. }
                | Command::Brief { .. }
        );
        let location = std::env::current_dir().ok().and_then(|here| locate(&here));
        let own_id = Agent::ALL
            .iter()
            .find_map(|agent| env.get(cli(*agent).capabilities().session_variable))
            .map(str::to_owned);
        let call = Call::Command { command, origin: Origin { thread: None, own_id, location } };
        let request = self
            .request(Method::POST, &[calls::PATH])?
            .json(&call)
            .timeout(Duration::from_secs(if is_slow { 600 } else { 10 }));
        self.send(request)
            .await?
            .json()
            .await
            .context("What answers at that address is not Crewdeck. Check CREWDECK_URL.")
    }

    /// Returns the items of every page of a list.
    pub async fn list<T: DeserializeOwned>(
        &self,
        env: &Environment,
        page_at: impl Fn(String) -> Command,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        let mut cursor = Some(String::new());
        while let Some(at) = cursor {
            let page: List<T> = self.command(env, page_at(at)).await?;
            all.extend(page.items);
            cursor = page.next;
        }
        Ok(all)
    }

    fn request(&self, method: Method, path: &[&str]) -> Result<RequestBuilder> {
        let mut url = self.url.clone();
        url.path_segments_mut()
            .map_err(|()| anyhow!("The server's URL has no path."))?
            .pop_if_empty()
            .extend(path);
        Ok(self.http.request(method, url).bearer_auth(self.token.expose_secret()))
    }

    async fn send(&self, request: RequestBuilder) -> Result<reqwest::Response> {
        let sent = request.send().await;
        let response = sent.map_err(|error| {
            if !self.is_to_host {
                let origin = self.url.origin().ascii_serialization();
                anyhow!("Crewdeck does not answer at {origin}. Check that it is running.")
            } else if error.is_connect() {
                anyhow!(HOST_IS_DOWN)
            } else {
                anyhow!("`crewdeck host` did not answer. Check that it is still running.")
            }
        })?;
        if response.status().is_success() { Ok(response) } else { bail!("{}", refusal(response).await) }
    }
}

/// The `detail` of a problem.
pub async fn refusal(response: reqwest::Response) -> String {
    let foreign = format!(
        "{} answered {}, and not as Crewdeck does. Check the address, and that Crewdeck runs there.",
        response.url().origin().ascii_serialization(),
        response.status()
    );
    response.json::<Problem>().await.map_or(foreign, |problem| problem.detail)
}

/// Writes a secret into a file that only its user can read.
pub(crate) fn write_secret<S: serde::Serializer>(
    secret: &SecretString,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(secret.expose_secret())
}

pub(crate) fn why_unreachable(error: reqwest::Error) -> String {
    if crewdeck_http::is_not_tls(&error) {
        return "it does not speak HTTPS on that port.".into();
    }
    crewdeck_http::root_cause(&error) + "."
}
