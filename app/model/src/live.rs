//! What the server tells open tabs.

use serde::{Deserialize, Serialize};

/// The close code with which the server says that a tab's session is over.
pub const SIGNED_OUT: u16 = 4401;

/// A tab rests this long after each redraw, since a pass over many PRs changes the store many times a second.
pub const REST_AFTER_REDRAW_MS: u32 = 400;

/// Something changed, so the tab should fetch its page again.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Update {
    /// Counts the store's visible changes. A page carries the one it was drawn at.
    pub revision: i64,
    /// All that changed since the last update is what these threads have said, run or spent. A page that says which
    /// threads it follows, and has none of these, is still right.
    pub only_threads: Option<Vec<String>>,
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

/// The field in which a form sends a key that is new for each press.
pub const PRESS_FIELD: &str = "press";

/// What a server function answers when it succeeds.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Done {
    /// A page to go to; otherwise the present one is drawn again.
    pub go_to: Option<String>,
    /// Another address of the present page, to show without a reload.
    pub show: Option<String>,
    /// For a change that the page does not show by itself.
    pub message: Option<String>,
    /// The element to come back to after a reload.
    pub anchor: Option<String>,
    /// A secret that is shown once, on a page of its own. Its form has `data-leaves-page`.
    pub secret: Option<ShownOnce>,
}

/// It is not `Debug`, so that no log can print it.
#[derive(Clone, Serialize, Deserialize)]
pub struct ShownOnce {
    pub title: String,
    /// A token, a link or a command. It is `None` when the form comes again, and the server no longer has it.
    pub text: Option<String>,
    pub advice: String,
}

impl Done {
    pub fn saying(message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), ..Self::default() }
    }
}

/// What a script is told when a server function fails.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ActionRefusal {
    pub status: u16,
    pub detail: String,
}
