//! Watches and what comes of them: their switches, the inbox, and the chat webhook.

mod chat;
mod inbox;
mod switches;

pub use self::chat::ChatStatus;
pub(crate) use self::inbox::unread_count;
pub use self::inbox::{NoticeFilter, NoticeKind};
