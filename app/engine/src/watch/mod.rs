//! Watches and what comes of them: the outbox, the inbox, and the chat webhook.

pub(crate) mod arming;
mod chat;
mod inbox;
pub(crate) mod outbox;

pub use self::chat::ChatStatus;
pub use self::inbox::NoticeFilter;
pub(crate) use self::inbox::unread_count;
