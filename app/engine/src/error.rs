//! What can go wrong in an operation.

use crewdeck_agents::tools::ToolError;
use crewdeck_github::oauth::SignInError;
use crewdeck_host::HostError;
use crewdeck_model::reclaim::Reason;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Every message but the store's is written for the person who asked: the cause, then the cure.
#[derive(Debug, thiserror::Error, serde::Serialize, serde::Deserialize)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Forbidden(String),
    /// The request is sound, but not in the present state.
    #[error("{0}")]
    Conflict(String),
    /// The guard's refusal.
    #[error("{}", kept(.0))]
    Kept(Vec<Reason>),
    /// Something that the operation depends on failed: a disk, another server, the database's set-up.
    #[error("{0}")]
    Unavailable(String),
    #[error(transparent)]
    Host(#[from] HostError),
    #[error("The database failed: {0}")]
    #[serde(skip)]
    Store(#[from] sqlx::Error),
}

impl Error {
    /// The message for the caller. The database's own words go to the log instead.
    pub fn report(&self) -> String {
        match self {
            Self::Store(error) => {
                tracing::error!(%error, "the database failed");
                format!("The database failed, and nothing was changed. {}", store_hint(error))
            }
            _ => self.to_string(),
        }
    }
}

impl From<ToolError> for Error {
    fn from(error: ToolError) -> Self {
        match error {
            ToolError::Unknown(_) => Self::NotFound(error.to_string()),
            ToolError::Arguments(_) => Self::Invalid(error.to_string()),
        }
    }
}

impl From<crewdeck_code::CodeError> for Error {
    fn from(error: crewdeck_code::CodeError) -> Self {
        Self::Unavailable(error.to_string())
    }
}

impl From<SignInError> for Error {
    fn from(error: SignInError) -> Self {
        match error {
            SignInError::Forbidden(message) => Self::Forbidden(message),
            SignInError::Unavailable(message) => Self::Unavailable(message),
        }
    }
}

/// Returns PostgreSQL's SQLSTATE, or SQLite's result code and its primary part.
fn codes(error: &sqlx::Error) -> (String, Option<u32>) {
    let code = error.as_database_error().and_then(|error| error.code()).unwrap_or_default().into_owned();
    let primary = if code.len() < 5 { code.parse::<u32>().ok().map(|code| code & 0xff) } else { None };
    (code, primary)
}

/// Says whether a write failed for want of room, as far as the database can tell.
pub(crate) fn is_out_of_room(error: &sqlx::Error) -> bool {
    let (code, primary) = codes(error);
    code == "53100" || matches!(primary, Some(10 | 13))
}

pub(crate) fn store_hint(error: &sqlx::Error) -> &'static str {
    let (code, primary) = codes(error);
    match (&*code, primary) {
        ("53100", _) | (_, Some(13)) => "Its disk is full: free some space, and try again.",
        (_, Some(10)) => "Its disk cannot be written to, and may be full.",
        (_, Some(5 | 6)) => "Another program has it locked: close that, and try again.",
        ("XX001" | "XX002", _) | (_, Some(11 | 26)) => "It is damaged: stop Crewdeck, and restore a backup.",
        _ if matches!(error, sqlx::Error::PoolTimedOut) => {
            "It is locked or out of reach: check it, and try again."
        }
        _ => "Try again; the server's log has the cause.",
    }
}

/// The innermost cause, which is the one that says what happened.
pub(crate) fn root_cause(mut error: &(dyn std::error::Error + 'static)) -> String {
    while let Some(source) = error.source() {
        // Without the line of PostgreSQL's own source code.
        if let Some(refusal) = error.downcast_ref().and_then(sqlx::Error::as_database_error) {
            return refusal.message().into();
        }
        error = source;
    }
    error.to_string()
}

fn kept(reasons: &[Reason]) -> String {
    let explain = |reason: &Reason| {
        if reason.evidence.names.is_empty() {
            format!("{}. {}", reason.words, reason.code.hint())
        } else {
            format!("{} ({}). {}", reason.words, reason.evidence.listed(3), reason.code.hint())
        }
    };
    format!("Kept: {}", reasons.iter().map(explain).collect::<Vec<_>>().join(" Also: "))
}
