//! Who is asking, and what they may do.

use crewdeck_model::consent::Stored;
use crewdeck_model::id::{HostId, PersonId, TokenId};
use crewdeck_model::person::{Need, Person};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Who is asking. Only the engine makes one, from a credential that it has checked.
#[derive(Debug, Clone)]
pub struct Caller {
    pub(crate) person: Person,
    pub consent: Option<Stored>,
    /// The team may read their threads' histories, unless a thread says otherwise.
    pub shares_words: bool,
    /// The team may see their threads' evidence, unless a thread says otherwise.
    pub shares_evidence: bool,
    pub github_login: Option<String>,
    /// The token that they came with, or that their browser signed in with. What it starts ends with it.
    pub token: Option<TokenId>,
    /// The admin whose recovery link their credential goes back to. It ends when that admin's role does.
    pub let_in_by: Option<PersonId>,
    /// The digest of their browser's session.
    pub(crate) session: Option<String>,
    /// Where the link that they have just come by was printed. Their session keeps it.
    pub(crate) printed_on: Option<String>,
    /// The key to their GitHub tokens, which their browser sent with its session.
    pub(crate) browser_key: Option<SecretString>,
    /// The host that speaks for them, and to which they are then held.
    pub host: Option<HostId>,
    /// The digest of that host's token.
    pub(crate) host_key: Option<String>,
}

impl std::ops::Deref for Caller {
    type Target = Person;

    fn deref(&self) -> &Person {
        &self.person
    }
}

impl Caller {
    /// The key opens nothing but the tokens of the session that it was made for.
    pub fn with_browser_key(self, key: Option<SecretString>) -> Self {
        Self { browser_key: key, ..self }
    }

    /// Whether this login is theirs. With no account connected, their name has to do.
    pub fn is_on_github(&self, login: &str) -> bool {
        self.github_login.as_ref().unwrap_or(&self.name).eq_ignore_ascii_case(login)
    }

    /// For what is a person's own, whatever their role.
    pub(crate) fn require_self_or_admin(&self, person: &PersonId, action: &str) -> Result<()> {
        if self.id == *person { Ok(()) } else { self.require(Need::Admin, action) }
    }

    /// For a thread's words, which stay their owner's even as a viewer.
    pub(crate) fn require_self(&self, person: &PersonId, action: &str) -> Result<()> {
        if self.id == *person { Ok(()) } else { self.require(Need::Owner(person), action) }
    }

    /// `action` completes "Only … can".
    pub fn require(&self, need: Need<'_>, action: &str) -> Result<()> {
        if self.meets(need) { Ok(()) } else { Err(self.refusal(need, action)) }
    }

    pub(crate) fn refusal(&self, need: Need<'_>, action: &str) -> Error {
        let (who, hint) = match need {
            Need::Member => ("a member or an admin", "Ask an admin for that role."),
            Need::Owner(_) => ("its owner", "Ask them."),
            Need::OwnerOrAdmin(_) => ("its owner or an admin", "Ask one of them."),
            Need::Admin => ("an admin", "Ask one."),
        };
        Error::Forbidden(format!(
            "Only {who} can {action}, and you are {} ({}). {hint}",
            self.name, self.role
        ))
    }
}

/// Whom a browser signed in as, and what that depends on.
#[derive(Debug, Serialize, Deserialize)]
pub struct SignIn {
    pub(crate) person: PersonId,
    pub(crate) token: Option<TokenId>,
    pub(crate) let_in_by: Option<PersonId>,
    pub(crate) printed_on: Option<String>,
}

impl Caller {
    pub fn sign_in(&self) -> SignIn {
        SignIn {
            person: self.id.clone(),
            token: self.token.clone(),
            let_in_by: self.let_in_by.clone(),
            printed_on: self.printed_on.clone(),
        }
    }
}
