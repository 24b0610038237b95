//! Opaque ids, one type for each kind of thing.

use serde::{Deserialize, Serialize};

/// An id that the engine can mint: a prefix that tells the kind, then random characters.
pub trait Id: From<String> {
    const PREFIX: &'static str;
}

macro_rules! ids {
    ($($name:ident = $prefix:literal,)+) => {$(
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl Id for $name {
            const PREFIX: &'static str = $prefix;
        }

        impl From<String> for $name {
            fn from(id: String) -> Self {
                Self(id)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&self.0)
            }
        }
    )+};
}

ids! {
    CommentId = "c",
    OperationId = "d",
    DigestId = "g",
    CallId = "e",
    HostId = "h",
    InvitationId = "i",
    MessageId = "m",
    NoticeId = "n",
    PersonId = "u",
    PrId = "p",
    RepoId = "r",
    RunId = "r",
    SessionId = "s",
    ThreadId = "t",
    TokenId = "k",
    WorktreeId = "w",
}
