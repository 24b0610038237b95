//! Actions in settings.

use crewdeck_model::live::Done;
use crewdeck_model::repo::RepoRules;
use leptos::prelude::server;

use super::{ActionError, chosen, request_context};

#[server(prefix = "/actions", endpoint = "watch-new-prs")]
pub async fn watch_new_prs(wanted: bool) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.set_watch_new_prs(&caller, wanted).await?;
    Ok(Done::default())
}

/// An empty answer resets it.
#[server(prefix = "/actions", endpoint = "consent")]
pub async fn answer_consent(answer: String) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.answer_consent(&caller, chosen(answer)?).await?;
    Ok(Done::default())
}

#[server(prefix = "/actions", endpoint = "add-repo")]
pub async fn add_repo(path: String) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    let is_new = engine.add_repo(&caller, &path).await?;
    Ok(Done::saying(if is_new {
        "Added. Its worktrees are on the board."
    } else {
        "That repository is in the list already."
    }))
}

#[server(prefix = "/actions", endpoint = "remove-repo")]
pub async fn remove_repo(path: String) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.remove_repo(&caller, &path.into()).await?;
    Ok(Done::saying("No longer scanned. Its threads stay, and nothing on disk was touched."))
}

/// Each list has one entry a line.
#[server(prefix = "/actions", endpoint = "repo-rules")]
pub async fn set_repo_rules(
    repo: String,
    ignored_checks: String,
    adopt_prefixes: String,
    adopt_authors: String,
    review_bots: String,
    #[server(default)] test_commands: String,
) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine
        .set_repo_rules(
            &caller,
            &repo,
            rules_in(&ignored_checks, &adopt_prefixes, &adopt_authors, &review_bots, &test_commands),
        )
        .await?;
    Ok(Done::saying("Rules saved."))
}

#[server(prefix = "/actions", endpoint = "add-repo-rules")]
pub async fn add_repo_rules(
    repo: String,
    ignored_checks: String,
    adopt_prefixes: String,
    adopt_authors: String,
    review_bots: String,
    #[server(default)] test_commands: String,
) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine
        .add_repo_rules(
            &caller,
            &repo,
            rules_in(&ignored_checks, &adopt_prefixes, &adopt_authors, &review_bots, &test_commands),
        )
        .await?;
    Ok(Done::saying("Rules saved, beside any that the repository had."))
}

#[server(prefix = "/actions", endpoint = "bot-offer")]
pub async fn answer_bot_offer(repo: String, bot: String, listed: bool) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.answer_bot_offer(&caller, &repo, &bot, listed).await?;
    Ok(if listed {
        Done::saying("Listed. Its open threads go to the agents with the next refresh.")
    } else {
        Done::default()
    })
}

fn rules_in(
    ignored_checks: &str,
    adopt_prefixes: &str,
    adopt_authors: &str,
    review_bots: &str,
    test_commands: &str,
) -> RepoRules {
    // Only a check's name and a command can hold a space or a comma.
    let words = |text: &str| text.replace(',', " ").split_whitespace().map(str::to_owned).collect();
    RepoRules {
        ignored_checks: ignored_checks.lines().map(str::to_owned).collect(),
        adopt_prefixes: words(adopt_prefixes),
        adopt_authors: words(adopt_authors),
        review_bots: words(review_bots),
        test_commands: test_commands.lines().map(str::to_owned).collect(),
    }
}

#[server(prefix = "/actions", endpoint = "set-chat-webhook")]
pub async fn set_chat_webhook(url: String) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.set_chat_webhook(&caller, Some(&url)).await?;
    Ok(Done::saying("Webhook saved."))
}

#[server(prefix = "/actions", endpoint = "remove-chat-webhook")]
pub async fn remove_chat_webhook() -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.set_chat_webhook(&caller, None).await?;
    Ok(Done::default())
}

#[server(prefix = "/actions", endpoint = "test-chat-webhook")]
pub async fn test_chat_webhook() -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.send_chat_test(&caller).await?;
    Ok(Done::saying("The test message was accepted."))
}
