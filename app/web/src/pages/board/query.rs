//! The board's filters, as its address holds them.

use crewdeck_engine::board::BoardFilter;
use crewdeck_model::board::Show;
use serde::Deserialize;

use crate::pages::given;
use crate::parts::link_to;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct BoardQuery {
    pub q: String,
    pub repo: String,
    pub person: String,
    pub show: Option<Show>,
    page: u64,
}

impl BoardQuery {
    pub fn filter(&self) -> BoardFilter {
        BoardFilter {
            search: self.q.clone(),
            repo: given(&self.repo),
            person: given(&self.person),
            show: self.show,
            page: self.page.saturating_sub(1),
        }
    }

    pub fn narrows(&self) -> bool {
        !(self.q.is_empty() && self.repo.is_empty() && self.person.is_empty())
    }

    /// The same search, in another part of the board or on another page.
    pub fn link(&self, show: Option<Show>, page: &str) -> String {
        link_to(
            "/",
            &[
                ("q", &self.q),
                ("repo", &self.repo),
                ("person", &self.person),
                ("show", show.map_or("", Show::as_str)),
                ("page", page),
            ],
        )
    }
}
