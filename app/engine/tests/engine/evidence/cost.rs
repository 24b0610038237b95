//! Each response counts once, for the thread and the PR that it was for.

use std::fs;
use std::path::Path;

use crewdeck_engine::cost::CostFilter;
use crewdeck_engine::threads::ThreadChange;
use crewdeck_model::TimeDelta;
use crewdeck_model::cost::Price;
use crewdeck_model::person::Role;

use crate::rig::*;

const SESSION: &str = ".claude/projects/shop/f3a643e1-eb4b-4890-b0b9-074ebdfb1fa9";
const FORK: &str = ".claude/projects/shop/27dc9d50-62e4-4118-a1ad-734f3502d6c9";
const SUBAGENT: &str = "subagents/agent-ab0fb565f3bdef964";

impl Rig {
    /// Saves a recording as if it were made in `folder`.
    fn replay(&self, name: &str, to: &str, folder: &Path) {
        let sample = format!("{}/../agents/tests/transcripts/{name}.jsonl", env!("CARGO_MANIFEST_DIR"));
        let file = self.root.join(format!("{to}.jsonl"));
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(
            file,
            fs::read_to_string(sample).unwrap().replace("/home/dev/shop", folder.to_str().unwrap()),
        )
        .unwrap();
    }

    async fn cost_lines(&self) -> Vec<String> {
        let report = self
            .engine
            .cost_report(&self.admin, &CostFilter { days: 30, mine: false, crew: None })
            .await
            .unwrap();
        report.lines.iter().map(|line| format!("{} {}", line.outcome, line.sum.in_words())).collect()
    }
}

#[tokio::test]
async fn the_recordings_give_their_agents_own_totals_in_whichever_order_they_are_found() {
    for order in [[0, 1, 2], [2, 1, 0], [1, 2, 0], [2, 0, 1]] {
        let mut rig = Rig::new().await;
        let shop = rig.shop().await;
        let [first, fork, codex] = ["first", "fork", "codex"].map(|branch| rig.worktree(&shop, branch).path);
        let files = [
            ("claude-work".to_owned(), SESSION.to_owned(), &first),
            (format!("claude-work/{SUBAGENT}"), format!("{SESSION}/{SUBAGENT}"), &first),
            ("claude-work-fork".to_owned(), FORK.to_owned(), &fork),
        ];
        rig.replay("codex-work", ".codex/sessions/2026/12/29/rollout-1", &codex);
        for (name, to, folder) in order.map(|index| &files[index]) {
            rig.replay(name, to, folder);
            rig.refresh().await;
        }
        // Codex keeps an archived session in a second place.
        rig.replay("codex-work", ".codex/archived_sessions/rollout-1", &codex);
        rig.refresh().await;
        assert_eq!(rig.spent(&rig.on_branch("first").await.id).await, (20_400, 400, 0.0896), "{order:?}");
        assert_eq!(rig.spent(&rig.on_branch("fork").await.id).await, (5_000, 40, 0.0208), "{order:?}");
        assert_eq!(rig.spent(&rig.on_branch("codex").await.id).await, (7_400, 160, 0.0418), "{order:?}");
    }
}

#[tokio::test]
async fn a_call_that_only_the_agents_total_knows_of_is_paid_for() {
    let mut rig = Rig::new().await;
    let tree = rig.tree_with_pr().await;
    rig.replay("claude-compacted", SESSION, &tree.path);
    rig.refresh().await;
    assert_eq!(rig.spent(&rig.on_branch("fix").await.id).await.2, 0.028);
}

#[tokio::test]
async fn a_rewritten_file_a_restart_and_a_lost_file_change_no_sum() {
    let mut rig = Rig::new().await;
    let tree = rig.tree_with_pr().await;
    let mut session = rig.session(&tree.path, "s");
    session.spends("claude-opus-5", 100_000, 20_000).user("Go").assistant("One").save().unwrap();
    rig.refresh().await;
    let id = rig.on_branch("fix").await.id;
    assert_eq!(rig.spent(&id).await, (100_000, 20_000, 1.0));

    fs::write(&session.file, fs::read_to_string(&session.file).unwrap().replace('\n', "\r\n")).unwrap();
    rig.restart().await;
    // A turn that was rewound was paid for too.
    session.tip = Some(format!("s-{:012}", 1));
    session.assistant("Two").save().unwrap();
    rig.refresh().await;
    fs::remove_file(&session.file).unwrap();
    rig.refresh().await;
    assert_eq!(rig.spent(&id).await, (200_000, 40_000, 2.0));
}

#[tokio::test]
async fn a_thread_with_two_prs_gives_each_its_part_and_a_crew_has_what_its_reader_may_see() {
    let mut rig = Rig::new().await;
    let tree = rig.tree_with_pr().await;
    let mut session = rig.session(&tree.path, "s");
    session.spends("claude-opus-5", 200_000, 0).user("Go").assistant("One").save().unwrap();
    rig.refresh().await;
    rig.world().finish(SHOP, 1, "CLOSED");
    rig.refresh().await;
    rig.advance(TimeDelta::minutes(30));
    session.clock = rig.engine.now();
    session.assistant("Two").assistant("Three").save().unwrap();
    let head = tree.commit("again.md", "Again").unwrap();
    rig.advance(TimeDelta::minutes(30));
    rig.world().open(SHOP, "fix").head = head;
    rig.refresh().await;
    let mut lines = rig.cost_lines().await;
    lines.sort();
    assert_eq!(lines, ["closed $1.00", "open $2.00"]);

    let lead = rig.lead("Lead").await;
    let worker = rig.on_branch("fix").await.id;
    rig.change(&worker, ThreadChange { lead_id: Some(Some(lead.clone())), ..ThreadChange::default() }).await;
    rig.change(&lead, ThreadChange { evidence_shared: Some(Some(true)), ..ThreadChange::default() }).await;
    let teammate = rig.person("dev-b", Role::Admin).await;
    for (caller, expected) in [(&rig.admin, (3.0, 0)), (&teammate, (0.0, 1))] {
        let cost = rig.engine.thread_cost(caller, &lead).await.unwrap();
        assert_eq!((cost.crew.dollars(), cost.withheld.len()), expected);
    }
    assert_says(rig.engine.thread_cost(&teammate, &worker).await.unwrap_err(), "has not shared");
    let report =
        rig.engine.cost_report(&teammate, &CostFilter { days: 30, mine: false, crew: None }).await.unwrap();
    assert_eq!((report.lines.len(), report.withheld), (0, 1));
}

#[tokio::test]
async fn an_unknown_model_is_unpriced_until_an_admin_prices_it() {
    let mut rig = Rig::new().await;
    let tree = rig.tree_with_pr().await;
    rig.session(&tree.path, "s")
        .spends("house-model", 1_000_000, 100_000)
        .user("Go")
        .assistant("Done")
        .save()
        .unwrap();
    rig.refresh().await;
    assert_eq!(rig.cost_lines().await, ["open unpriced"]);

    let price = Some(Price::new([2.0, 10.0, 0.0, 0.0]));
    assert!(
        rig.engine.set_price(&rig.person("dev-b", Role::Member).await, "house-model", price).await.is_err()
    );
    let refused = rig.engine.set_price(&rig.admin, "house-model", Some(Price::new([f64::NAN; 4]))).await;
    assert_says(refused.unwrap_err(), "A price is from $0");
    rig.engine.set_price(&rig.admin, "house-model", price).await.unwrap();
    assert_eq!(rig.cost_lines().await, ["open $3.00"]);
    rig.engine.set_price(&rig.admin, "house-model", None).await.unwrap();
    assert_eq!(rig.cost_lines().await, ["open unpriced"]);
}

#[tokio::test]
async fn sessions_that_were_stored_before_cost_was_counted_are_counted() {
    let mut rig = Rig::new().await;
    let tree = rig.tree_with_pr().await;
    rig.replay("claude-work", SESSION, &tree.path);
    rig.replay(&format!("claude-work/{SUBAGENT}"), &format!("{SESSION}/{SUBAGENT}"), &tree.path);
    rig.refresh().await;
    let id = rig.on_branch("fix").await.id;
    let forget = "DELETE FROM responses; DELETE FROM spending; DELETE FROM work_steps; UPDATE agent_sessions \
        SET work_reading = NULL, root_id = NULL, recorded = NULL, recorded_since = NULL";
    rig.setup.execute(forget).await;
    rig.refresh().await;
    assert_eq!(rig.spent(&id).await, (0, 0, 0.0));

    let migration = include_str!("../../../../../migrations/0018_evidence.sql");
    for statement in
        migration.split(';').filter(|statement| statement.trim().starts_with("UPDATE agent_sessions"))
    {
        rig.setup.execute(statement).await;
    }
    rig.refresh().await;
    assert_eq!(rig.spent(&id).await, (20_400, 400, 0.0896));
    assert_says(rig.evidence(&rig.admin).await, "then src/money.js");
}
