//! What a server function answers.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Done {
    /// A page to go to; otherwise the present one is drawn again.
    pub go_to: Option<String>,
    /// Another address of the present page, to show without a reload.
    pub show: Option<String>,
    /// For a change that the page does not show by itself.
    pub message: Option<String>,
    /// The element to come back to after a reload.
    pub anchor: Option<String>,
    /// To show once, on a page of its own. Its form has `data-leaves-page`.
    pub secret: Option<Secret>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Secret {
    pub title: String,
    /// A token, a link or a command.
    pub text: String,
    pub advice: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Problem {
    pub status: u16,
    pub detail: String,
}
