//! Reviewing a PR here, from the fetch of its code to the agent's answer.

mod code;
mod comments;
mod on_github;
mod sending;
mod test_changes;

use std::collections::HashMap;
use std::time::Duration;

use crewdeck_code::file_key;
use crewdeck_engine::code_review::{NewComment, Scope, Viewed};
use crewdeck_engine::{Caller, Error};
use crewdeck_model::comment::{Anchor, Comment, CommentState, Lines, Place};
use crewdeck_model::diff::Side;
use crewdeck_model::id::{PrId, ThreadId};
use crewdeck_model::person::Role;
use crewdeck_standin::git::Checkout;

use crate::rig::*;

const CART: &str = "src/cart.js";

/// A worker of the admin's, whose PR changes line 10 of the cart and adds a note.
struct Review {
    rig: Rig,
    shop: Checkout,
    work: Checkout,
    thread: ThreadId,
    pr: PrId,
}

fn edit(checkout: &Checkout, old: &str, new: &str) {
    let text = std::fs::read_to_string(checkout.path.join(CART)).unwrap();
    assert!(text.contains(old));
    checkout.commit(CART, &text.replacen(old, new, 1)).unwrap();
}

impl Review {
    async fn new() -> Self {
        let mut rig = Rig::new().await;
        let shop = rig.shop().await;
        shop.commit(CART, &(1..=30).map(|line| format!("line {line};\n")).collect::<String>()).unwrap();
        shop.mark_pushed().unwrap();
        let work = rig.worktree(&shop, "fix");
        work.write("NOTES.md", "A note.\n").unwrap();
        edit(&work, "line 10;", "total;");
        work.mark_pushed().unwrap();
        let (head, base) = (work.head().unwrap(), shop.head().unwrap());
        {
            let mut world = rig.world();
            let pr = world.open(SHOP, "fix");
            (pr.head, pr.base_head) = (head, base);
        }
        rig.refresh().await;
        let thread = rig.on_branch("fix").await;
        Self { pr: thread.pr.unwrap().id, thread: thread.id, rig, shop, work }
    }

    async fn push(&self) -> String {
        let head = self.work.head().unwrap();
        self.rig.world().pr(SHOP, 1).head = head.clone();
        self.rig.world().pr(SHOP, 1).base_head = self.shop.head().unwrap();
        self.rig.advance(crewdeck_model::TimeDelta::seconds(1));
        self.rig.refresh().await;
        head
    }

    /// The base gains two lines at the top of the cart, and the PR is rebased on that.
    async fn rebase(&self) {
        edit(&self.shop, "line 1;", "new;\nnewer;\nline 1;");
        self.work.git(["rebase", "--quiet", "main"]).unwrap();
        self.push().await;
    }

    /// Returns each file of the diff with its counts.
    async fn files(&self, caller: &Caller, since: Option<&str>) -> Result<Vec<String>, Error> {
        let engine = &self.rig.engine;
        let summary = engine.pr_summary(caller, &self.pr).await?;
        let mut comparison =
            engine.comparison(&summary, &Scope { head: None, since: since.map(str::to_owned) }).await?;
        let diff = comparison.since.take().transpose()?.map_or(comparison.whole, |since| since.diff);
        Ok(diff
            .files
            .iter()
            .map(|file| format!("{} +{} -{}", file.path, file.additions, file.deletions))
            .collect())
    }

    fn on(&self, side: Side, first: u32, last: u32) -> NewComment {
        let anchor = Anchor { path: CART.into(), lines: Some(Lines { side, first, last }) };
        NewComment { head: self.rig.world().pr(SHOP, 1).head.clone(), anchor: Some(anchor) }
    }

    async fn comment(&self, caller: &Caller, line: u32, body: &str) -> Comment {
        self.rig.engine.add_comment(caller, &self.pr, self.on(Side::New, line, line), body).await.unwrap()
    }

    async fn comments(&self, caller: &Caller) -> Vec<Comment> {
        self.rig.engine.comments(caller, &self.pr).await.unwrap()
    }

    /// Adds a member, and shares the code with members.
    async fn teammate(&self) -> Caller {
        self.rig.engine.set_code_access(&self.rig.admin, SHOP, Some(Role::Member)).await.unwrap();
        self.rig.person("dev-b", Role::Member).await
    }

    async fn told(&self, caller: &Caller) -> Vec<String> {
        self.rig.engine.personal_notices(caller).await.unwrap().iter().map(|notice| notice.text()).collect()
    }
}
