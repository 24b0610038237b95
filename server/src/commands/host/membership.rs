//! Which server this machine has joined, and its token there.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use crewdeck_engine::github::private_url;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::client::refusal;
use crate::config::{UsageError, public_url};

const FILE: &str = "host.json";

/// Kept in the data folder, private to the user.
#[derive(Serialize, Deserialize)]
pub struct Membership {
    #[serde(default)]
    pub server: String,
    pub(super) token: String,
    /// The code that it joined with, which is spent.
    #[serde(default)]
    code: String,
}

impl Membership {
    pub fn read(data_dir: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(data_dir.join(FILE)).ok()?).ok()
    }

    /// The same command can be run again, as from a shell's history or a service's file.
    pub(super) async fn join(
        http: &reqwest::Client,
        server: &str,
        allow_http: bool,
        code: &str,
        data_dir: &Path,
    ) -> Result<Self> {
        let url = public_url(server.trim())
            .map_err(|cause| UsageError(format!("--server cannot be used: {cause}.")))?;
        if let (Err(cause), false) = (private_url(server), allow_http) {
            bail!(UsageError(format!(
                "--server cannot be used: {cause}. On a network that is private anyway, add --allow-http."
            )));
        }
        let server = url.origin().ascii_serialization();
        if let Some(known) = Self::read(data_dir).filter(|known| known.code == code && known.server == server)
        {
            return Ok(known);
        }
        // Before the code is spent.
        let mut draft = tempfile::NamedTempFile::new_in(data_dir)
            .with_context(|| format!("{} cannot be written to.", data_dir.display()))?;
        let response = http.post(format!("{server}/hosts/join")).json(&json!({ "code": code })).send().await;
        let response = response
            .map_err(|error| anyhow!("{server} cannot be reached: {}.", anyhow!(error).root_cause()))?;
        if !response.status().is_success() {
            bail!(refusal(response).await);
        }
        let joined: Self =
            response.json().await.with_context(|| format!("What answers at {server} is not Crewdeck."))?;
        let membership = Self { server, code: code.into(), ..joined };
        draft.write_all(&serde_json::to_vec(&membership)?)?;
        draft.as_file().sync_all()?;
        draft.persist(data_dir.join(FILE))?;
        Ok(membership)
    }
}
