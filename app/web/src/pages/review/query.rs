//! The queue's filters, as its address has them.

use crewdeck_engine::Error;
use crewdeck_engine::review::ReviewFilter;
use serde::Deserialize;

use crate::pages::given;
use crate::parts::link_to;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct ReviewQuery {
    pub q: String,
    pub mine: String,
    pub repo: String,
    pub lead: String,
    pub turn: String,
    pub snoozed: String,
    /// The page's number in the URL. The first is 1.
    pub page: String,
    /// The one whose card is shown.
    pub pr: String,
}

impl ReviewQuery {
    pub fn filter(&self) -> Result<ReviewFilter, Error> {
        let turn = given(&self.turn).map(|turn| turn.parse()).transpose();
        Ok(ReviewFilter {
            search: self.q.clone(),
            mine: !self.mine.is_empty(),
            repo: given(&self.repo),
            lead: given(&self.lead).map(Into::into),
            turn: turn.map_err(|error| Error::Invalid(format!("The address names no turn: {error}.")))?,
            snoozed: !self.snoozed.is_empty(),
        })
    }

    /// Returns the page's index. The first is 0.
    pub fn page(&self) -> u64 {
        self.page.parse::<u64>().unwrap_or_default().saturating_sub(1)
    }

    pub fn is_narrowed(&self) -> bool {
        self.afresh().link() != "/review"
    }

    /// The same filters, from the first page and its first PR.
    pub fn afresh(&self) -> Self {
        Self { page: String::new(), pr: String::new(), ..self.clone() }
    }

    pub fn link(&self) -> String {
        let Self { q, mine, repo, lead, turn, snoozed, page, pr } = self;
        let names = ["q", "mine", "repo", "lead", "turn", "snoozed", "page", "pr"];
        link_to(
            "/review",
            &names
                .into_iter()
                .zip([q, mine, repo, lead, turn, snoozed, page, pr].map(String::as_str))
                .collect::<Vec<_>>(),
        )
    }
}
