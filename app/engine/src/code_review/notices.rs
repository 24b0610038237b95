//! Personal notices: word to one person that a review needs them.

use crewdeck_model::Time;
use crewdeck_model::comment::PersonalNews;
use crewdeck_model::limits::DEFAULT_PAGE;
use crewdeck_model::pr::PullRequest;

use crate::store::tables::{personal_notices, prs};
use crate::store::{FromRow, Row};
use crate::{Caller, Engine, Result, boxed};

pub struct PersonalNotice {
    pub seq: i64,
    pub pr: PullRequest,
    pub news: PersonalNews,
    /// The teammate whom it is from, unless it is from the agent.
    pub from: Option<String>,
    pub created_at: Time,
}

impl FromRow for PersonalNotice {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            seq: row.get("seq")?,
            pr: PullRequest::from_row(row)?,
            news: row.get("news")?,
            from: row.get("name")?,
            created_at: row.get("created_at")?,
        })
    }
}

impl PersonalNotice {
    pub fn title(&self) -> String {
        self.pr.last_known().map_or_else(|| self.pr.reference.to_string(), |status| status.title.clone())
    }

    pub fn text(&self) -> String {
        let from = self.from.as_deref().unwrap_or("The agent");
        match self.news {
            PersonalNews::Answered => format!("{from} answered review comments"),
            PersonalNews::Stuck => "Your PR needs a fix, and nobody has been on it for a while".into(),
            PersonalNews::Pushed => format!("{from} pushed after your comments"),
            PersonalNews::RunEnded => {
                "The run with your comments failed or was stopped, before they were answered".into()
            }
            PersonalNews::CommentsWait => format!("{from} has comments for your agent, which wait for you"),
            PersonalNews::AskedForEvidence => format!("{from} asks to see what your agent ran"),
            PersonalNews::AskedForCode => {
                format!("{from} asks to see the code of {}", self.pr.reference.repo.full_name())
            }
        }
    }
}

impl Engine {
    /// Returns the caller's newest, newest first.
    #[boxed]
    pub async fn personal_notices(&self, caller: &Caller) -> Result<Vec<PersonalNotice>> {
        let own = sql!(
            " FROM personal_notices n JOIN prs p ON p.id = n.pr_id LEFT JOIN people f ON f.id = n.from_id \
             WHERE n.person_id = ? ORDER BY n.seq DESC LIMIT ?",
            caller.id,
            DEFAULT_PAGE
        );
        self.read_with_others()
            .all(sql!("SELECT n.seq, n.news, n.created_at, f.name, ").then(sql!(prs::COLUMNS)).then(own))
            .await
    }

    #[boxed]
    pub async fn dismiss_personal_notice(&self, caller: &Caller, seq: i64) -> Result<()> {
        let mut tx = self.write().await?;
        personal_notices::delete_where(&mut tx, sql!("seq = ? AND person_id = ?", seq, caller.id)).await?;
        tx.commit().await
    }
}
