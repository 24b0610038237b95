//! What agents ran and spent, who may see that, and what happened while a person was away.

mod away;
mod cost;
mod runs;

use crewdeck_engine::Caller;
use crewdeck_engine::evidence::Evidence;
use crewdeck_model::id::ThreadId;
use crewdeck_standin::git::Checkout;

use crate::rig::*;

impl Rig {
    /// A worktree on the branch `fix`, whose PR is number 1.
    async fn tree_with_pr(&mut self) -> Checkout {
        let shop = self.shop().await;
        let tree = self.worktree(&shop, "fix");
        self.world().open(SHOP, "fix").head = tree.head().unwrap();
        tree
    }

    /// Returns what this person is shown of the work on the PR of the branch `fix`.
    pub async fn evidence(&self, caller: &Caller) -> String {
        let pr = self.on_branch("fix").await.pr.unwrap().id;
        let summary = self.engine.pr_summary(caller, &pr).await.unwrap();
        let work = match self.engine.evidence(caller, &summary).await.unwrap() {
            Evidence::Shown(work) => work,
            Evidence::NoSession => return "no session".into(),
            Evidence::NotSent => return "not sent".into(),
            Evidence::NotShared { has_asked } => {
                return if has_asked { "asked" } else { "not shared" }.into();
            }
        };
        let runs =
            work.commands.iter().map(|run| format!("{} ({:?}) {}", run.command, run.exit_code, run.output));
        let edits = work.edited_since.iter().map(|(path, _)| format!("then {path}"));
        let all = work.gist.task.into_iter().chain(runs).chain(edits).chain(work.gist.answer);
        all.chain([work.cost.in_words()]).collect::<Vec<_>>().join("; ")
    }

    /// Returns its own input tokens, output tokens and dollars.
    async fn spent(&self, id: &ThreadId) -> (u64, u64, f64) {
        let own = self.engine.thread_cost(&self.admin, id).await.unwrap().own;
        (own.tokens.context(), own.tokens.output, own.dollars())
    }
}
