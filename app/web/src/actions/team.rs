//! Actions on people, invitations, tokens and sessions.

use crewdeck_model::id::{InvitationId, PersonId, TokenId};
use crewdeck_model::live::{Done, ShownOnce};
use crewdeck_model::person::Role;
use leptos::prelude::server;
use secrecy::ExposeSecret;

use super::{ActionError, request_context};

#[server(prefix = "/actions", endpoint = "invite")]
pub async fn invite(name: String, role: Role) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    let code = engine.invite(&caller, &name, role).await?;
    let secret = ShownOnce {
        text: Some(format!("{}/join?code={}", super::ORIGIN, code.expose_secret())),
        title: format!("Send this link to {}", name.trim()),
        advice: format!(
            "Whoever opens it joins as {role}. It works once, within a week, replaces any earlier link \
             for that name, and is not shown again once you leave this page."
        ),
    };
    Ok(Done { secret: Some(secret), go_to: Some("/settings/people".into()), ..Done::default() })
}

#[server(prefix = "/actions", endpoint = "withdraw-invitation")]
pub async fn withdraw_invitation(invitation: InvitationId) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.withdraw_invitation(&caller, &invitation).await?;
    Ok(Done::default())
}

#[server(prefix = "/actions", endpoint = "set-role")]
pub async fn set_role(person: PersonId, role: Role) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    Ok(match engine.set_role(&caller, &person, role).await? {
        Some(ended) => Done::saying(format!("Role saved. That {ended}.")),
        None => Done::saying("Role saved."),
    })
}

#[server(prefix = "/actions", endpoint = "create-recovery-link")]
pub async fn create_recovery_link(person: PersonId) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    let (name, code) = engine.create_recovery_link(&caller, &person).await?;
    let secret = ShownOnce {
        text: Some(format!("{}/recover?code={}", super::ORIGIN, code.expose_secret())),
        title: format!("Send this link to {name}"),
        advice: format!(
            "Whoever opens it is signed in as {name}, who is then told that your link was used, and when. \
             It works once, within a day, replaces any earlier one, and is not shown again once you leave this page."
        ),
    };
    Ok(Done { secret: Some(secret), go_to: Some("/settings/people".into()), ..Done::default() })
}

#[server(prefix = "/actions", endpoint = "dismiss-recoveries")]
pub async fn dismiss_recoveries() -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.dismiss_recoveries(&caller).await?;
    Ok(Done::default())
}

#[server(prefix = "/actions", endpoint = "remove-person")]
pub async fn remove_person(person: PersonId) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.remove_person(&caller, &person).await?;
    Ok(Done::saying(
        "Removed. Their sessions and tokens have ended. Their threads stay, and their conversations are \
         private.",
    ))
}

#[server(prefix = "/actions", endpoint = "reinstate-person")]
pub async fn reinstate_person(person: PersonId) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.reinstate_person(&caller, &person).await?;
    Ok(Done::saying(
        "Reinstated. They sign in with GitHub, or by `crewdeck sign-in-link NAME` on the server.",
    ))
}

#[server(prefix = "/actions", endpoint = "create-token")]
pub async fn create_token(name: String) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    let secret = ShownOnce {
        text: Some(engine.create_own_token(&caller, &name).await?.expose_secret().to_owned()),
        title: "Copy your new token".into(),
        advice:
            "It can do all that you can, and is not shown again once you leave this page. Send it as `Authorization: Bearer TOKEN`."
                .into(),
    };
    Ok(Done { secret: Some(secret), go_to: Some("/settings/access".into()), ..Done::default() })
}

#[server(prefix = "/actions", endpoint = "revoke-token")]
pub async fn revoke_token(id: TokenId) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.revoke_token(&caller, &id).await?;
    Ok(Done::saying(
        "The token is revoked, with the browsers that signed in with it and the unused links that it made.",
    ))
}

#[server(prefix = "/actions", endpoint = "end-session")]
pub async fn end_session(id: String) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.revoke_session(&caller, &id).await?;
    Ok(Done::saying("The session has ended."))
}

#[server(prefix = "/actions", endpoint = "disconnect-github")]
pub async fn disconnect_github(person: PersonId) -> Result<Done, ActionError> {
    let (engine, caller) = request_context()?;
    engine.disconnect_github(&caller, &person).await?;
    Ok(Done::default())
}
