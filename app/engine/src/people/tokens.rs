//! API tokens and one-time sign-in links. Only their digests are stored.

use crewdeck_model::TimeDelta;
use crewdeck_model::id::{PersonId, TokenId};
use crewdeck_model::limits::{NAME_CHARS, TOKENS_PER_PERSON};
use crewdeck_model::person::Role;
use crewdeck_model::text::{counted, quoted};
use secrecy::SecretString;

use super::{Caller, Credential, SELECT_PERSON, add_person, by_name, checked_name, require_signed_in_still};
use crate::ids::{new_secret, new_token, sha256};
use crate::store::tables::audit;
use crate::store::tables::audit::Topic;
use crate::store::{Tx, tables};
use crate::{Engine, Error, Result, boxed};

const LINK_LASTS: TimeDelta = TimeDelta::hours(24);

impl Engine {
    /// For the operator, who holds the database and so needs no [`Caller`]. With no name, the token is
    /// the local host's owner's.
    #[boxed]
    pub async fn create_token(&self, name: Option<&str>, role: Option<Role>) -> Result<SecretString> {
        let name = match name {
            Some(name) => checked_name(name)?,
            None => self.local_owner().await?.name.clone(),
        };
        let machine = self.fleet.machine.describe(()).await?;
        let mut tx = self.write().await?;
        let person_id = match (by_name(&mut tx, &name).await?, role) {
            (Some(person), Some(role)) if person.role != role => {
                return Err(Error::Conflict(format!(
                    "{} already has the role {}, and a token has its person's role. Leave out --role, or \
                     choose a new name.",
                    person.name, person.role
                )));
            }
            (Some(person), _) => person.id.clone(),
            (None, role) => {
                let role = role.unwrap_or(Role::Admin);
                let person = add_person(&mut tx, &name, role, &machine.name).await?;
                audit::record(
                    &mut tx,
                    None,
                    Topic::People,
                    format!("added {name} as {role}, from the command line"),
                )
                .await?;
                person
            }
        };
        let token = add_token(&mut tx, &person_id, "command line", false).await?;
        audit::record(
            &mut tx,
            None,
            Topic::Access,
            format!("made a token for {name}, from the command line"),
        )
        .await?;
        tx.commit().await?;
        Ok(token)
    }

    #[boxed]
    pub async fn create_own_token(&self, caller: &Caller, name: &str) -> Result<SecretString> {
        let name = checked_name(name)?;
        let mut tx = self.write().await?;
        require_signed_in_still(&mut tx, caller).await?;
        let token = add_token(&mut tx, &caller.id, &name, false).await?;
        tables::tokens::set_maker(&mut tx, &token, caller).await?;
        audit::record(
            &mut tx,
            Some(&caller.id),
            Topic::Access,
            format!("made the token {}", quoted(&name, NAME_CHARS)),
        )
        .await?;
        tx.commit().await?;
        Ok(token)
    }

    #[boxed]
    pub async fn caller_by_token(&self, token: &str) -> Result<Option<Caller>> {
        let hash = sha256(token.trim());
        let select = sql!(
            "SELECT people.*, c.used_at, c.let_in_by, c.id AS token_id, CAST(NULL AS TEXT) AS session \
             FROM people JOIN tokens c ON c.person_id = people.id \
             WHERE people.removed_at IS NULL AND c.hash = ?",
            hash
        );
        self.holder(select, &hash).await
    }

    /// The caller's own first. An admin gets everyone's.
    #[boxed]
    pub async fn tokens(&self, caller: &Caller) -> Result<Vec<Credential>> {
        self.read()
            .await?
            .all(sql!(
                "SELECT t.id, t.name, p.name AS person, t.created_at, t.used_at FROM tokens t \
                 JOIN people p ON p.id = t.person_id WHERE p.id = ? OR ? = 1 \
                 ORDER BY p.id <> ?, p.name, t.created_at DESC",
                caller.id,
                caller.role == Role::Admin,
                caller.id
            ))
            .await
    }

    /// Also revokes the tokens that were made with it, unless its holder is replacing it with one of those.
    #[boxed]
    pub async fn revoke_token(&self, caller: &Caller, id: &TokenId) -> Result<()> {
        let mut tx = self.write().await?;
        let token: Option<(PersonId, String, String)> =
            tx.optional(sql!(
                "SELECT p.id, p.name, t.name FROM tokens t JOIN people p ON p.id = t.person_id WHERE t.id = ?",
                id
            )).await?;
        let (owner, person, name) = token.ok_or(Error::NotFound("That token is revoked already.".into()))?;
        caller.require_self_or_admin(&owner, "revoke another person's token")?;
        let mut ended = with_offspring(&mut tx, vec![id.clone()]).await?;
        if caller.id == owner && caller.token.as_ref().is_some_and(|own| ended.contains(own)) {
            ended.truncate(1);
            tables::tokens::pass_children_to_parent(&mut tx, id).await?;
        }
        tables::browser_sessions::delete_where(&mut tx, sql!("token_unknown = 1 AND person_id = ?", owner))
            .await?;
        revoke(&mut tx, &ended).await?;
        let mut words = format!("revoked the token {} of {person}", quoted(&name, NAME_CHARS));
        if ended.len() > 1 {
            words += &format!(", and {} made with it", counted(ended.len() as u64 - 1, "token"));
        }
        audit::record(&mut tx, Some(&caller.id), Topic::Access, words).await?;
        tx.commit().await
    }

    /// For a locked-out operator: a sign-in code for this person, or else for the first admin.
    #[boxed]
    pub async fn operators_sign_in_code(&self, name: Option<&str>) -> Result<(Caller, SecretString)> {
        self.local_owner().await?;
        let mut tx = self.write().await?;
        let person = match name {
            Some(name) => by_name(&mut tx, name.trim()).await?.ok_or_else(|| {
                Error::NotFound(format!(
                    "Nobody is called {}. `crewdeck token create NAME` adds a person.",
                    quoted(name, 80)
                ))
            })?,
            None => {
                tx.one(
                    sql!(SELECT_PERSON)
                        .then(sql!(" WHERE role = 'admin' AND removed_at IS NULL ORDER BY created_at")),
                )
                .await?
            }
        };
        audit::record(
            &mut tx,
            None,
            Topic::Access,
            format!("made a sign-in link for {}, from the command line", person.name),
        )
        .await?;
        tx.commit().await?;
        let code = self.create_sign_in_code(&person).await?;
        Ok((person, code))
    }

    /// The code of a link that signs the caller in, once.
    #[boxed]
    pub async fn create_sign_in_code(&self, caller: &Caller) -> Result<SecretString> {
        let code = new_secret()?;
        let printed_on = self.this_login().await?;
        let mut tx = self.write().await?;
        tables::links::delete_sign_ins_where(&mut tx, sql!("expires_at <= ?", self.now())).await?;
        tables::links::insert_sign_in(&mut tx, &code, &caller.id, &printed_on, self.now() + LINK_LASTS)
            .await?;
        tx.commit().await?;
        Ok(code)
    }

    /// Uses the code up.
    #[boxed]
    pub async fn caller_by_sign_in_code(&self, code: &str) -> Result<Option<Caller>> {
        let mut tx = self.write().await?;
        let (person_id, printed_on) = tables::links::use_sign_in(&mut tx, code).await?.unzip();
        let caller: Option<Caller> =
            tx.optional(sql!(SELECT_PERSON).then(sql!(" WHERE id = ?", person_id))).await?;
        tx.commit().await?;
        Ok(caller.map(|caller| Caller { printed_on: printed_on.flatten(), ..caller }))
    }

    /// Names the user that this process runs as, with its machine.
    pub(crate) async fn this_login(&self) -> Result<String> {
        let machine = self.fleet.machine.describe(()).await?;
        Ok(format!("{}@{}", machine.user.unwrap_or_default(), machine.name))
    }
}

/// Returns these tokens, and then all that were made with them.
pub(super) async fn with_offspring(tx: &mut Tx<'_>, mut tokens: Vec<TokenId>) -> Result<Vec<TokenId>> {
    loop {
        let next = sql!("SELECT id FROM tokens WHERE parent_id IN (?) AND id NOT IN (?)", tokens, tokens);
        let children: Vec<TokenId> = tx.column(next).await?;
        if children.is_empty() {
            return Ok(tokens);
        }
        tokens.extend(children);
    }
}

/// Ends these tokens, the browsers that signed in with them, and the unused links and codes that they made.
pub(super) async fn revoke(tx: &mut Tx<'_>, tokens: &[TokenId]) -> Result<()> {
    tables::browser_sessions::delete_where(tx, sql!("token_id IN (?)", tokens)).await?;
    tables::links::lapse_invitations_where(tx, sql!("token_id IN (?)", tokens)).await?;
    tables::links::withdraw_recoveries_where(tx, sql!("token_id IN (?)", tokens)).await?;
    tables::hosts::withdraw_codes_made_with(tx, tokens).await?;
    tables::tokens::delete_where(tx, sql!("id IN (?)", tokens)).await?;
    Ok(())
}

pub(super) async fn add_token(
    tx: &mut Tx<'_>,
    person: &PersonId,
    name: &str,
    is_local: bool,
) -> Result<SecretString> {
    if !is_local
        && tx.value(sql!("SELECT COUNT(*) FROM tokens WHERE person_id = ?", person)).await?
            >= Some(TOKENS_PER_PERSON)
    {
        return Err(Error::Conflict(format!(
            "A person can have {TOKENS_PER_PERSON} tokens. Revoke one in settings."
        )));
    }
    let token = new_token("cdk_")?;
    tables::tokens::insert(tx, person, &token, name, is_local).await?;
    Ok(token)
}
