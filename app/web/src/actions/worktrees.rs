//! Actions on worktrees.

use std::collections::BTreeMap;

use crewdeck_model::id::WorktreeId;
use crewdeck_model::reclaim::{Action, Policy};
use leptos::prelude::server;

use super::asking;
use crate::outcome::{Done, Problem};

#[server(prefix = "/actions", endpoint = "worktree")]
pub async fn act_on_worktree(worktree: WorktreeId, deed: Action) -> Result<Done, Problem> {
    let (engine, caller) = asking()?;
    let after = engine.act_on_worktree(&caller, &worktree, deed).await?.worktree;
    let message = match deed {
        Action::Reclaim => "Reclaimed. It can be restored for 30 days.",
        Action::Restore if after.branch.is_none() => "Restored, on a detached HEAD.",
        Action::Restore => "Restored. It will not be reclaimed again by itself.",
        Action::FreeBuildOutput => "Its build output is gone. The next build makes it again.",
        Action::Unlock => "Unlocked.",
        Action::Forget => "Forgotten. Its branch stays.",
    };
    Ok(Done { anchor: Some(worktree.to_string()), ..Done::saying(message) })
}

/// `selected` has a key for each worktree.
#[server(prefix = "/actions", endpoint = "reclaim-selection")]
pub async fn reclaim_selection(
    #[server(default)] selected: BTreeMap<String, String>,
) -> Result<Done, Problem> {
    let (engine, caller) = asking()?;
    engine.queue_reclaims(&caller, &Vec::from_iter(selected.into_keys().map(WorktreeId::from))).await?;
    Ok(Done { go_to: Some("/worktrees".into()), ..Done::default() })
}

#[server(prefix = "/actions", endpoint = "reclaim-policy")]
pub async fn set_reclaim_policy(policy: Policy) -> Result<Done, Problem> {
    let (engine, caller) = asking()?;
    engine.set_reclaim_policy(&caller, None, policy).await?;
    Ok(Done { anchor: Some("policy-card".into()), ..Done::default() })
}
