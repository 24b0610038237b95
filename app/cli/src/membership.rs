//! Which server this machine has joined, and its token there.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use crewdeck_http::private_url;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tempfile::NamedTempFile;

use crate::client::{refusal, why_unreachable, write_secret};
use crate::sources::{UsageError, public_url};

const FILE: &str = "host.json";

/// Kept in the data folder, private to the user.
#[derive(Serialize, Deserialize)]
pub struct Membership {
    #[serde(default)]
    pub server: String,
    #[serde(serialize_with = "write_secret")]
    pub(crate) token: SecretString,
    id: Option<String>,
    /// The last `--name`.
    pub(crate) name: Option<String>,
    /// The code that it joined with, which is spent.
    #[serde(default)]
    code: String,
}

impl Membership {
    pub fn read(data_dir: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(data_dir.join(FILE)).ok()?).ok()
    }

    pub(crate) fn remember_name(&mut self, name: Option<String>, data_dir: &Path) -> Result<()> {
        if self.name == name {
            return Ok(());
        }
        self.name = name;
        self.save(draft_in(data_dir)?, data_dir)
    }

    /// Synced, since the token cannot be had again.
    fn save(&self, mut draft: NamedTempFile, data_dir: &Path) -> Result<()> {
        draft.write_all(&serde_json::to_vec(self)?)?;
        draft.as_file().sync_all()?;
        draft.persist(data_dir.join(FILE))?;
        Ok(())
    }

    /// The same command can be run again, as from a shell's history or a service's file.
    pub(crate) async fn join(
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
        let was = match Self::read(data_dir) {
            Some(known) if known.code == code && known.server == server => return Ok(known),
            // Whatever the address: a server that has moved still knows the id, and no other does.
            known => known.and_then(|known| known.id),
        };
        // Before the code is spent.
        let draft = draft_in(data_dir)?;
        let request = http.post(format!("{server}/hosts/join")).json(&json!({ "code": code, "was": was }));
        let response = request
            .send()
            .await
            .map_err(|error| anyhow!("{server} cannot be reached: {}", why_unreachable(error)))?;
        if !response.status().is_success() {
            bail!(refusal(response).await);
        }
        let joined: Self =
            response.json().await.with_context(|| format!("What answers at {server} is not Crewdeck."))?;
        let membership = Self { server, code: code.into(), ..joined };
        membership.save(draft, data_dir)?;
        Ok(membership)
    }
}

fn draft_in(data_dir: &Path) -> Result<NamedTempFile> {
    NamedTempFile::new_in(data_dir).with_context(|| format!("{} cannot be written to.", data_dir.display()))
}
