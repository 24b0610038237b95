//! Actions on worktrees.

use std::collections::BTreeMap;

use crewdeck_model::id::WorktreeId;
use crewdeck_model::live::Done;
use crewdeck_model::reclaim::{Action, Policy};
use crewdeck_model::text::size;
use crewdeck_model::worktree::Worktree;
use leptos::prelude::server;

use super::{ActionError, request_context};

#[server(prefix = "/actions", endpoint = "worktree")]
pub async fn act_on_worktree(worktree: WorktreeId, operation: Action) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    let after = engine.act_on_worktree(&caller, &worktree, operation).await?.worktree;
    Ok(Done { anchor: Some(worktree.to_string()), ..Done::saying(what_was_done(operation, &after)) })
}

/// Confirms the preview of it.
#[server(prefix = "/actions", endpoint = "free-build-output")]
pub async fn free_build_output(worktree: WorktreeId) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.act_on_worktree(&caller, &worktree, Action::FreeBuildOutput).await?;
    Ok(Done { go_to: Some("/worktrees#record-card".into()), ..Done::default() })
}

fn what_was_done(operation: Action, after: &Worktree) -> String {
    let aside = after.aside.clone().unwrap_or_default();
    match (operation, aside.why_whole) {
        (Action::Reclaim, Some(why)) => format!("Reclaimed, but its space was not freed. {why}"),
        (Action::Reclaim, None) => {
            format!("Reclaimed, which freed {}. It can be restored for 30 days.", size(aside.freed_bytes))
        }
        (Action::FreeNow, _) => {
            format!("Freed {}. It can still be restored, without its build output.", size(aside.freed_bytes))
        }
        (Action::Restore, _) if after.branch.is_none() => "Restored, on a detached HEAD.".into(),
        (Action::Restore, _) => "Restored. It will not be reclaimed again by itself.".into(),
        (Action::FreeBuildOutput, _) => "Its build output is gone. The next build makes it again.".into(),
        (Action::Unlock, _) => "Unlocked.".into(),
        (Action::Forget, _) => "Forgotten. Its branch stays.".into(),
    }
}

/// `selected` has a key for each worktree.
#[server(prefix = "/actions", endpoint = "reclaim-selection")]
pub async fn reclaim_selection(
    #[server(default)] selected: BTreeMap<String, String>,
) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.queue_reclaims(&caller, &selected.into_keys().map(WorktreeId::from).collect::<Vec<_>>()).await?;
    Ok(Done { go_to: Some("/worktrees".into()), ..Done::default() })
}

#[server(prefix = "/actions", endpoint = "reclaim-policy")]
pub async fn set_reclaim_policy(policy: Policy) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.set_reclaim_policy(&caller, None, policy).await?;
    Ok(Done { anchor: Some("policy-card".into()), ..Done::default() })
}
