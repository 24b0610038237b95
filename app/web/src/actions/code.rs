//! Actions on the code under review, and on who may see it.

use crewdeck_model::diff::short;
use crewdeck_model::id::PrId;
use crewdeck_model::live::Done;
use leptos::prelude::server;

use super::{ActionError, back_to, chosen, request_context};

#[server(prefix = "/actions", endpoint = "mark-reviewed")]
pub async fn mark_reviewed(
    pr: PrId,
    head: String,
    reviewed: bool,
    back: String,
) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    if !reviewed {
        engine.take_back_reviewed(&caller, &pr, &head).await?;
        return Ok(Done { message: Some("No longer marked as reviewed.".into()), ..back_to(&back) });
    }
    engine.mark_reviewed(&caller, &pr, &head).await?;
    let message = format!("Marked {} as reviewed. Next time you see only what changed since.", short(&head));
    Ok(Done { message: Some(message), ..back_to(&back) })
}

#[server(prefix = "/actions", endpoint = "mark-viewed")]
pub async fn mark_viewed(
    pr: PrId,
    head: String,
    file: String,
    viewed: bool,
    back: String,
) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.mark_viewed(&caller, &pr, &head, &file, viewed).await?;
    let anchor = file.bytes().all(|digit| digit.is_ascii_hexdigit()).then(|| format!("f-{file}"));
    Ok(Done { anchor, ..back_to(&back) })
}

#[server(prefix = "/actions", endpoint = "ask-for-code")]
pub async fn ask_for_code(pr: PrId) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.ask_for_code(&caller, &pr).await?;
    Ok(Done::default())
}

/// An empty role leaves the code to the owner of the server's machine.
#[server(prefix = "/actions", endpoint = "code-access")]
pub async fn set_code_access(repo: String, role: String) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.set_code_access(&caller, &repo, chosen(role)?).await?;
    Ok(Done::saying("Saved."))
}

#[server(prefix = "/actions", endpoint = "empty-code-cache")]
pub async fn empty_code_cache() -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.empty_code_cache(&caller).await?;
    Ok(Done::saying("Emptied. Code is fetched again when someone opens a pull request."))
}
