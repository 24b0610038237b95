//! How commands find a server and talk to it.

use std::fs;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use crewdeck_engine::Environment;
use reqwest::{Method, RequestBuilder};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::calls::{self, Call};

const FILE: &str = "server.json";

#[derive(Serialize, Deserialize)]
pub struct Address {
    pub url: String,
    pub token: String,
    /// Where people reach it, if that is elsewhere.
    pub public_url: Option<String>,
    /// Of `crewdeck host`, which opens no port and takes only hooks and tools.
    pub socket: Option<PathBuf>,
}

/// A running server's address in its data folder, private to the user. It goes when this is dropped.
pub struct Published(PathBuf, String);

impl Address {
    pub fn read(data_dir: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(data_dir.join(FILE)).ok()?).ok()
    }

    pub fn publish(&self, data_dir: &Path) -> Result<Published> {
        let path = data_dir.join(FILE);
        // Replaced whole, since a hook may be reading it.
        crewdeck_engine::private::replace_file(&path, &serde_json::to_vec(self)?).map_err(|error| {
            anyhow!("{} cannot be written: {error}. Choose another folder with --data-dir.", path.display())
        })?;
        Ok(Published(data_dir.to_owned(), self.token.clone()))
    }
}

impl Drop for Published {
    fn drop(&mut self) {
        // A replica on the same folder may have put its own there since.
        if Address::read(&self.0).is_some_and(|address| address.token == self.1) {
            let _ = fs::remove_file(self.0.join(FILE));
        }
    }
}

pub struct Client {
    http: reqwest::Client,
    url: Url,
    token: String,
    is_to_host: bool,
}

const HOST_IS_DOWN: &str = "`crewdeck host` is not running on this machine.";

impl Client {
    /// For hooks and tools. On a machine that has joined a server they go through its host, and so its gate.
    pub fn for_agent(env: &Environment, data_dir: &Path) -> Result<Self> {
        match crate::commands::Membership::read(data_dir) {
            Some(_) => Self::find(&Environment::default(), data_dir).context(HOST_IS_DOWN),
            None => Self::find(env, data_dir),
        }
    }

    /// The local server's token is never sent to a `CREWDECK_URL`.
    pub fn find(env: &Environment, data_dir: &Path) -> Result<Self> {
        let token = env.get("CREWDECK_TOKEN").map(str::to_owned);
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
                let local = Address::read(data_dir).with_context(|| format!("No Crewdeck is serving {}. Start one, name its folder with --data-dir, or set CREWDECK_URL and CREWDECK_TOKEN.", data_dir.display()))?;
                Address { token: token.unwrap_or(local.token), ..local }
            }
        };
        let url = Url::parse(&address.url)
            .ok()
            .filter(Url::has_host)
            .context("CREWDECK_URL is not a URL. Write it like http://127.0.0.1:7420.")?;
        let mut http = crewdeck_engine::http_client_builder();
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
        self.api(method, path, &[], body).await.map(drop)
    }

    pub async fn get(&self, path: &[&str]) -> Result<Value> {
        Ok(self.api(Method::GET, path, &[], None).await?.json().await?)
    }

    /// A tool may have to check a worktree out.
    pub async fn ask(&self, call: &Call) -> Result<Value> {
        let request =
            self.request(Method::POST, &[calls::PATH])?.json(call).timeout(Duration::from_secs(600));
        Ok(self.send(request).await?.json().await?)
    }

    /// The items of every page of a list.
    pub async fn list(&self, path: &str) -> Result<Vec<Value>> {
        #[derive(Deserialize)]
        struct Page {
            items: Vec<Value>,
            next: Option<String>,
        }
        let (mut all, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(at) = cursor {
            let response =
                self.api(Method::GET, &[path], &[("limit", "1000"), ("cursor", &at)], None).await?;
            let page: Page = response
                .json()
                .await
                .context("What answers at that address is not Crewdeck. Check CREWDECK_URL.")?;
            all.extend(page.items);
            cursor = page.next;
        }
        Ok(all)
    }

    async fn api(
        &self,
        method: Method,
        path: &[&str],
        query: &[(&str, &str)],
        body: Option<Value>,
    ) -> Result<reqwest::Response> {
        let mut request =
            self.request(method, &[&["api", "v1"], path].concat())?.timeout(Duration::from_secs(10));
        request = body.iter().fold(request, |request, body| request.json(body));
        let (http, request) = request.build_split();
        let mut request = request?;
        request.url_mut().query_pairs_mut().extend_pairs(query);
        self.send(RequestBuilder::from_parts(http, request)).await
    }

    fn request(&self, method: Method, path: &[&str]) -> Result<RequestBuilder> {
        let mut url = self.url.clone();
        url.path_segments_mut()
            .map_err(|()| anyhow!("The server's URL has no path."))?
            .pop_if_empty()
            .extend(path);
        Ok(self.http.request(method, url).bearer_auth(&self.token))
    }

    async fn send(&self, request: RequestBuilder) -> Result<reqwest::Response> {
        let sent = request.send().await;
        let response = sent.map_err(|error| match self.is_to_host {
            true if error.is_connect() => anyhow!(HOST_IS_DOWN),
            true => anyhow!("`crewdeck host` did not answer. Check that it is still running."),
            false => anyhow!(
                "Crewdeck does not answer at {}. Check that it is running.",
                self.url.origin().ascii_serialization()
            ),
        })?;
        match response.status().is_success() {
            true => Ok(response),
            false => bail!("{}", refusal(response).await),
        }
    }
}

/// The `detail` of a problem.
pub async fn refusal(response: reqwest::Response) -> String {
    let foreign = format!(
        "{} answered {}, and not as Crewdeck does. Check the address, and that Crewdeck runs there.",
        response.url().origin().ascii_serialization(),
        response.status()
    );
    let problem: Value = response.json().await.unwrap_or_default();
    problem["detail"].as_str().map_or(foreign, str::to_owned)
}
