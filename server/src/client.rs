//! How commands find a server and talk to it.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use crewdeck_engine::Environment;
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

const FILE: &str = "server.json";

#[derive(Serialize, Deserialize)]
pub struct Address {
    pub url: String,
    pub token: String,
    /// Where people reach it, if that is elsewhere.
    pub public_url: Option<String>,
}

/// A running server's address in its data folder, private to the user. It goes when this is dropped.
pub struct Published(PathBuf);

impl Address {
    pub fn read(data_dir: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(data_dir.join(FILE)).ok()?).ok()
    }

    pub fn publish(&self, data_dir: &Path) -> Result<Published> {
        let path = data_dir.join(FILE);
        let write = || {
            crate::config::create_private_folder(data_dir)?;
            OpenOptions::new()
                .write(true)
                .create(true)
                .truncate(true)
                .mode(0o600)
                .open(&path)?
                .write_all(&serde_json::to_vec(self)?)
        };
        write().map_err(|error| {
            anyhow!("{} cannot be written: {error}. Choose another folder with --data-dir.", path.display())
        })?;
        Ok(Published(path))
    }
}

impl Drop for Published {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

pub struct Client {
    http: reqwest::Client,
    url: Url,
    token: String,
}

impl Client {
    /// The local server's token is never sent to a `CREWDECK_URL`.
    pub fn find(env: &Environment, data_dir: &Path) -> Result<Self> {
        let token = env.get("CREWDECK_TOKEN").map(str::to_owned);
        let address = match env.get("CREWDECK_URL") {
            Some(url) => Address {
                url: url.into(),
                public_url: None,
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
        Ok(Self { http: crewdeck_engine::http_client(Duration::from_secs(10))?, url, token: address.token })
    }

    /// `path` is the segments after `/api/v1`.
    pub async fn call(&self, method: Method, path: &[&str], body: Option<Value>) -> Result<()> {
        self.send(method, path, &[], body).await.map(drop)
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
                self.send(Method::GET, &[path], &[("limit", "1000"), ("cursor", &at)], None).await?;
            let page: Page = response
                .json()
                .await
                .context("What answers at that address is not Crewdeck. Check CREWDECK_URL.")?;
            all.extend(page.items);
            cursor = page.next;
        }
        Ok(all)
    }

    async fn send(
        &self,
        method: Method,
        path: &[&str],
        query: &[(&str, &str)],
        body: Option<Value>,
    ) -> Result<reqwest::Response> {
        let mut url = self.url.clone();
        url.query_pairs_mut().extend_pairs(query);
        url.path_segments_mut()
            .map_err(|()| anyhow!("The server's URL has no path."))?
            .pop_if_empty()
            .extend(["api", "v1"])
            .extend(path);
        let request = self.http.request(method, url).bearer_auth(&self.token);
        let sent = body.iter().fold(request, |request, body| request.json(body)).send().await;
        let response = sent.map_err(|_| {
            anyhow!(
                "Crewdeck does not answer at {}. Check that it is running.",
                self.url.origin().ascii_serialization()
            )
        })?;
        let status = response.status();
        if !status.is_success() {
            let problem: Value = response.json().await.unwrap_or_default();
            bail!(
                "{}",
                problem["detail"].as_str().map_or(format!("The server answered {status}."), str::to_owned)
            );
        }
        Ok(response)
    }
}
