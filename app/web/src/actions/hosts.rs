//! Actions on hosts.

use crewdeck_model::id::HostId;
use crewdeck_model::live::{Done, ShownOnce};
use crewdeck_model::reclaim::Policy;
use leptos::prelude::server;
use secrecy::{ExposeSecret, SecretString};

use super::{ActionError, ORIGIN, request_context};

pub fn join_command(origin: &str, code: &SecretString) -> String {
    format!("crewdeck host --server {origin} --join {} --repo .", code.expose_secret())
}

/// With `again`, the machine takes that host's place.
#[server(prefix = "/actions", endpoint = "invite-host")]
pub async fn invite_host(again: Option<HostId>) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    let secret = ShownOnce {
        text: Some(join_command(ORIGIN, &engine.invite_host(&caller, again.as_ref()).await?)),
        title: "Run this in a repository on the machine".into(),
        advice: "It works once, within a day, and reports only that repository’s worktrees and states. \
            Add `--share-evidence`, `--share-conversations`, `--allow-reclaim` or `--allow-runs` to allow more, and run \
            `crewdeck setup` there for the hooks."
            .into(),
    };
    Ok(Done { secret: Some(secret), go_to: Some("/settings/hosts".into()), ..Done::default() })
}

#[server(prefix = "/actions", endpoint = "revoke-host")]
pub async fn revoke_host(host: HostId) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.revoke_host(&caller, &host).await?;
    Ok(Done::saying("Revoked. Its threads stay, and their PRs are still refreshed."))
}

#[server(prefix = "/actions", endpoint = "remove-host")]
pub async fn remove_host(host: HostId) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.remove_host(&caller, &host).await?;
    Ok(Done::saying("Removed, with its worktrees. Its threads stay, and nothing on its disk was touched."))
}

#[server(prefix = "/actions", endpoint = "host-policy")]
pub async fn set_host_policy(host: HostId, policy: Policy) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.set_reclaim_policy(&caller, Some(&host), policy).await?;
    Ok(Done::saying("Saved."))
}
