//! What the server tells open tabs.

use serde::{Deserialize, Serialize};

/// The close code with which the server says that a tab's session is over.
pub const SIGNED_OUT: u16 = 4401;

/// A tab rests this long after each redraw, since a pass over many PRs changes the store many times a second.
pub const REST_AFTER_REDRAW_MS: i32 = 400;

/// Something changed, so the tab should fetch its page again.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Update {
    /// Counts the store's visible changes. A page carries the one it was drawn at.
    pub revision: i64,
    /// Pages differ although the revision does not: the store has begun or ceased to fail.
    pub redraw: bool,
    /// Notices since the last update, for browser notifications.
    pub alerts: Vec<Alert>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    /// The same in every tab, so that the browser shows it once.
    pub tag: String,
    pub title: String,
    pub body: String,
    pub link: String,
    /// The person owns the watched thread or its recipient.
    pub mine: bool,
}

/// Marks the request with which an open tab fetches its page again.
pub const REDRAW_HEADER: &str = "crewdeck-redraw";
