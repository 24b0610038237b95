//! The record is whole, in order, and says who spoke.

use std::fs;
use std::path::Path;

use crewdeck_agents::tools::Tool;
use crewdeck_engine::PageRequest;
use crewdeck_engine::agents::ToolOutcome;
use crewdeck_engine::history::Posted;
use crewdeck_engine::runs::NewRun;
use crewdeck_host::calls::Origin;
use crewdeck_model::TimeDelta;
use crewdeck_model::agent::Undelivered;
use crewdeck_model::brief::Request;
use crewdeck_model::history::Agent;
use crewdeck_model::id::ThreadId;
use crewdeck_model::person::Role;
use serde_json::json;

use crate::rig::*;

/// Saves a sample transcript as if its session had worked in this folder.
pub fn save_sample(rig: &Rig, name: &str, cwd: &Path) {
    let sample = format!("{}/../agents/tests/transcripts/forms/{name}.jsonl", env!("CARGO_MANIFEST_DIR"));
    let file = if name.starts_with("codex") {
        ".codex/sessions/2026/01/01/rollout-"
    } else {
        ".claude/projects/shop/"
    };
    let file = rig.root.join(format!("{file}{name}.jsonl"));
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, fs::read_to_string(sample).unwrap().replace("/home/dev/shop", cwd.to_str().unwrap()))
        .unwrap();
}

async fn send(rig: &Rig, id: &ThreadId, content: &str, agent: Option<Agent>) {
    let run =
        NewRun { turns: vec![Posted { id: None, content: content.into() }], agent, ..NewRun::default() };
    rig.engine.start_run(&rig.admin, id, run).await.unwrap();
}

#[tokio::test]
async fn a_copied_fork_doubles_no_turn_and_brings_no_purged_one_back() {
    for is_purged in [false, true] {
        let mut rig = Rig::new().await;
        let shop = rig.shop().await;
        save_sample(&rig, "codex-parent", &shop.path);
        rig.refresh().await;
        let id = rig.threads().await.remove(0).id;
        if is_purged {
            rig.engine.purge_history(&rig.admin, &id).await.unwrap();
        }
        save_sample(&rig, "codex-copied-fork", &shop.path);
        rig.refresh().await;
        assert_eq!(rig.threads().await.len(), 1);
        assert_eq!(
            rig.said(&id).await,
            if is_purged { "And for books? 7%." } else { "Which tax rate? 19%. And for books? 7%." }
        );
    }
}

#[tokio::test]
async fn a_thread_is_titled_by_what_was_asked_and_another_agent_is_no_person() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    save_sample(&rig, "codex-editor", &shop.path);
    let mut session = rig.session(&shop.path, "s");
    session.user("<command-name>/model</command-name>\n<command-args>opus</command-args>").user("Fix it");
    let asked_at = session.clock;
    session.clock += TimeDelta::minutes(5);
    session.user("<teammate-message teammate_id=\"tester\">Merge</teammate-message>").save().unwrap();
    rig.refresh().await;
    let threads = rig.threads().await;
    assert_eq!([&threads[0].title, &threads[1].title], ["Round the cart total.", "Fix it"]);
    assert_eq!(threads[1].last_human_at.unwrap().timestamp_millis(), asked_at.timestamp_millis());
    assert_eq!(rig.messages(&threads[1].id).await[1].sender.as_deref(), Some("tester"));
}

#[tokio::test]
async fn sessions_that_overlap_are_in_time_order_on_every_page() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let tree = rig.worktree(&shop, "fix");
    let began = rig.engine.now() - TimeDelta::hours(1);
    // The clock is set back before "5".
    for (name, turns) in [("a", [(1, "1"), (4, "4"), (0, "5")]), ("b", [(2, "2"), (3, "3"), (6, "6")])] {
        let mut session = rig.session(&tree.path, name);
        for (minute, text) in turns {
            session.clock = began + TimeDelta::minutes(minute);
            session.user(text);
        }
        session.save().unwrap();
    }
    rig.refresh().await;
    let id = rig.on_branch("fix").await.id;
    let mut oldest_first = String::new();
    let mut newest_first = String::new();
    let mut cursors: (Option<String>, Option<String>) = (None, None);
    for _ in 0..3 {
        let page = |cursor: &Option<String>| PageRequest::new(Some(2), cursor.as_deref()).unwrap();
        let forward = rig.engine.messages(&rig.admin, &id, page(&cursors.0)).await.unwrap();
        let back = rig.engine.shown_history(&rig.admin, &id, page(&cursors.1)).await.unwrap().messages;
        oldest_first.extend(forward.items.into_iter().map(|message| message.text));
        newest_first.extend(back.items.into_iter().map(|message| message.text));
        cursors = (forward.next, back.next);
    }
    assert_eq!((&*oldest_first, &*newest_first, cursors), ("123456", "654321", (None, None)));
}

#[tokio::test]
async fn a_message_that_waits_or_was_cancelled_says_so_and_is_in_no_brief() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    rig.session(&rig.worktree(&shop, "fix").path, "s").user("Typed").save().unwrap();
    rig.refresh().await;
    let id = rig.on_branch("fix").await.id;
    send(&rig, &id, "Never mind", None).await;
    for expected in [Undelivered::Waiting, Undelivered::Cancelled] {
        assert_eq!(rig.messages(&id).await[1].undelivered, Some(expected));
        let brief = rig.engine.brief_preview(&rig.admin, &id, Request::default()).await.unwrap().text;
        assert!(brief.contains("Typed") && !brief.contains("Never mind"), "{brief}");
        rig.engine.stop_runs(&rig.admin, &id).await.unwrap();
    }
}

#[tokio::test]
async fn each_failed_run_keeps_its_reason_for_readers_and_the_next_goes_to_the_same_agent() {
    let mut rig = Rig::new().await;
    // No agent can be started, since only git is on this PATH.
    let bin = rig.root.join("bin");
    fs::create_dir(&bin).unwrap();
    let path = std::env::var_os("PATH").unwrap();
    let git = std::env::split_paths(&path).map(|folder| folder.join("git")).find(|git| git.exists()).unwrap();
    std::os::unix::fs::symlink(git, bin.join("git")).unwrap();
    rig.setup.env = rig.setup.env.clone().with("PATH", bin);
    rig.restart().await;
    let shop = rig.shop().await;
    rig.worktree(&shop, "fix");
    rig.refresh().await;
    let id = rig.on_branch("fix").await.id;
    for agent in [Some(Agent::Codex), None] {
        send(&rig, &id, "Go", agent).await;
        while !rig.engine.runs(&rig.admin, &id, everything()).await.unwrap().items[0].state.is_over() {
            rig.engine.deliver().await.unwrap();
        }
    }
    let runs = rig.engine.runs(&rig.admin, &id, everything()).await.unwrap().items;
    assert_eq!([runs[0].agent, runs[1].agent], [Some(Agent::Codex); 2]);
    for (reader, count) in [(rig.admin.clone(), 2), (rig.person("dev-b", Role::Admin).await, 0)] {
        let shown = rig.engine.shown_history(&reader, &id, everything()).await.unwrap().messages.items;
        let reasons: Vec<_> = shown.into_iter().filter_map(|message| message.reason).collect();
        assert_eq!(reasons, vec![runs[0].error.clone().unwrap(); count]);
    }
}

#[tokio::test]
async fn a_brief_names_the_pr_as_it_stands_and_fits_the_agent_that_asks() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let mut session = rig.session(&rig.worktree(&shop, "fix").path, "s");
    (0..20).for_each(|_| _ = session.user("Ask").assistant(&"漢".repeat(3_000)));
    session.save().unwrap();
    fail(rig.world().open(SHOP, "fix"));
    rig.refresh().await;
    let id = rig.on_branch("fix").await.id;
    let whole = rig.engine.brief(&rig.admin, &id, Request::default()).await.unwrap().text;
    assert_says(&whole, &format!("⟦Pull request: {}, open. ", url(SHOP, 1)));
    assert_says(&whole, &rig.pr(&id).await.verdict().unwrap().why);
    assert!(whole.len() > 100_000);
    for (own_id, limit) in [(Some("s"), 49_152), (None, 20_000)] {
        let origin = Origin { thread: Some(id.clone()), own_id: own_id.map(Into::into), location: None };
        let tool = Tool::parse("thread_brief", json!({})).unwrap();
        let Ok(ToolOutcome::Brief(brief)) = rig.engine.use_tool(&rig.admin, &origin, tool).await else {
            panic!("no brief")
        };
        assert!((limit - 9_100..=limit).contains(&brief.text.len()), "{}", brief.text.len());
    }
}
