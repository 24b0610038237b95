//! A person's writes to GitHub.

mod connecting;
mod merging;
mod reviews;
mod upkeep;

use crewdeck_engine::github_writes::{Order, TokenSource, Written};
use crewdeck_model::TimeDelta;
use crewdeck_model::write::{MergeMethod, ReviewVerdict};
use crewdeck_standin::github::{Mishap, token_of};

use super::*;

impl Review {
    /// GitHub has its commits, and so refuses a comment that is outside the diff.
    async fn on_github() -> Self {
        let review = Self::new().await;
        review.rig.world().repo(SHOP).git_dir = Some(review.shop.path.join(".git"));
        review
    }

    async fn browser(&self, person: &Caller, session: &str) -> Caller {
        let engine = &self.rig.engine;
        engine
            .save_session(session, &person.sign_in(), "A browser", engine.now() + TimeDelta::days(1))
            .await
            .unwrap();
        engine.caller_by_session(session).await.unwrap().unwrap()
    }

    /// Returns a browser of the admin's that is connected as this login. `dev-a` opened the PR.
    async fn connected(&self, login: &str) -> Caller {
        let browser = self.browser(&self.rig.admin, login).await;
        let connected =
            self.rig.engine.connect_github(&browser, None, TokenSource::Pasted(token_of(login).into())).await;
        browser.with_browser_key(Some(connected.unwrap().browser_key))
    }

    fn head(&self) -> String {
        self.rig.world().pr(SHOP, 1).head.clone()
    }

    fn verdict(&self, verdict: ReviewVerdict, body: &str) -> Order {
        Order::Review { head: self.head(), verdict, body: body.into(), to_agent: false }
    }

    fn merge(&self) -> Order {
        Order::Merge { head: self.head(), base: None, method: MergeMethod::Squash, when_ready: false }
    }

    async fn write(&self, caller: &Caller, order: Order) -> Result<Written, Error> {
        self.rig.engine.write_to_github(caller, &self.pr, order).await
    }

    fn written(&self) -> Vec<String> {
        self.rig.world().writes.done.clone()
    }

    fn next_write_meets(&self, mishap: Mishap) {
        self.rig.world().writes.mishaps.push_back(mishap);
    }

    /// Returns the audit trail's entries about writes, oldest first.
    async fn audited(&self) -> Vec<String> {
        let entries =
            self.rig.engine.audit(&self.rig.admin, Some("github".into()), everything()).await.unwrap().items;
        entries
            .into_iter()
            .rev()
            .map(|entry| entry.words)
            .filter(|words| words.starts_with("asked"))
            .collect()
    }

    /// Does what is due, with no time passing.
    async fn tick(&self) {
        self.rig.engine.loops().poller.tick().await.unwrap();
    }
}
