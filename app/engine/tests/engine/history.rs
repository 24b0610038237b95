//! What a request can and cannot do to a thread's record, and how the record is read.

use crewdeck_agents::transcript::read_for_brief;
use crewdeck_engine::PageRequest;
use crewdeck_engine::history::Posted;
use crewdeck_host::LocalHost;
use crewdeck_model::TimeDelta;
use crewdeck_model::brief::{Mode, Request};
use crewdeck_model::history::Kind;
use crewdeck_model::person::Role;
use futures_util::future::join_all;
use serde_json::json;

use crate::rig::{NOTHING, Rig, assert_says, everything, fail};

fn turn(id: Option<&str>, content: &str) -> Posted {
    Posted { id: id.map(str::to_owned), content: content.into() }
}

#[tokio::test]
async fn a_post_adds_only_what_is_new_and_activity_survives_it() {
    let rig = Rig::new().await;
    let lead = rig.lead("Lead").await;
    rig.worker(Some(&lead), "fix").await;
    let post = async |turns| rig.engine.post_turns(&rig.admin, &lead, turns).await;
    post(vec![turn(Some("a"), "first")]).await.unwrap();
    rig.news(1, fail).await;
    let lossy = vec![turn(Some("a"), ""), turn(Some("b"), "second"), turn(Some("b"), "twin")];
    assert_eq!(post(lossy.clone()).await.unwrap().len(), 1);
    assert_eq!(post(lossy).await.unwrap(), []);
    post(vec![turn(None, "no id")]).await.unwrap();
    assert_says(post(vec![turn(None, "good"), turn(None, " ")]).await.unwrap_err(), "is empty");

    let messages = rig.messages(&lead).await;
    let shown: Vec<_> = messages.iter().map(|message| (message.kind, &message.text[..4])).collect();
    assert_eq!(
        shown,
        [(Kind::User, "firs"), (Kind::Activity, "[pr]"), (Kind::User, "seco"), (Kind::User, "no i")]
    );
    assert_eq!(messages[0].id.as_str(), "a");
}

#[tokio::test]
async fn only_a_person_s_new_turn_delays_settling() {
    let rig = Rig::new().await;
    let lead = rig.lead("Lead").await;
    for (days, id, settled) in [(2, "a", false), (2, "a", false), (2, "a", true), (0, "b", false)] {
        rig.advance(TimeDelta::days(days));
        rig.engine.post_turns(&rig.admin, &lead, vec![turn(Some(id), "hello")]).await.unwrap();
        assert_eq!(rig.board().await.counts.settled == 1, settled);
    }
}

#[tokio::test]
async fn fifty_posts_at_once_lose_none() {
    let rig = Rig::new().await;
    let lead = rig.lead("Lead").await;
    let post = |n: u32| {
        rig.engine.post_turns(&rig.admin, &lead, vec![turn(Some("same"), "x"), turn(None, &n.to_string())])
    };
    assert!(join_all((0..50).map(post)).await.iter().all(Result::is_ok));
    let mut numbers: Vec<u32> =
        rig.said(&lead).await.split(' ').skip(1).map(|n| n.parse().unwrap()).collect();
    numbers.sort();
    assert_eq!(numbers, (0..50).collect::<Vec<_>>());
}

#[tokio::test]
async fn programs_get_a_repaired_history_and_the_page_gets_all_of_it() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let mut session = rig.session(&rig.worktree(&shop, "fix").path, "s");
    let fork = session.user("ask").run("npm test", "1 failed", true).assistant("words").tip.clone();
    session.user("wrong").save().unwrap();
    rig.refresh().await;
    session.tip = fork;
    session.user("right").assistant("trying").call("never", "Bash", json!({})).save().unwrap();
    rig.refresh().await;

    let id = rig.on_branch("fix").await.id;
    assert_eq!(rig.said(&id).await, "ask 1 failed words right trying");
    // A page may begin between a call and its result.
    let first = rig.engine.messages(&rig.admin, &id, PageRequest::new(Some(1), None).unwrap()).await.unwrap();
    let second = PageRequest::new(Some(1), first.next.as_deref()).unwrap();
    let tool = rig.engine.messages(&rig.admin, &id, second).await.unwrap().items.remove(0).tool.unwrap();
    assert_eq!(
        (tool.name.unwrap(), tool.input.unwrap(), tool.failed),
        ("Bash".into(), "npm test".into(), true)
    );

    let story = rig.engine.shown_history(&rig.admin, &id, everything()).await.unwrap().messages.items;
    assert_eq!(
        story.iter().filter(|message| message.withdrawn).map(|message| &message.text).collect::<Vec<_>>(),
        ["wrong"]
    );
    assert_eq!(story[0].tool.as_ref().map(|tool| &tool.output), Some(&None));
}

#[tokio::test]
async fn the_store_and_the_file_give_the_same_brief() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let tree = rig.worktree(&shop, "fix");
    tree.write("new file.txt", "").unwrap();
    let mut session = rig.session(&tree.path, "s");
    session.clock -= TimeDelta::hours(1);
    for round in 0..40 {
        let fork = session.user(&format!("ask {round} \0")).assistant(&"long ".repeat(round * 9)).tip.clone();
        match round % 9 {
            3 => _ = session.compact(&format!("Summary {round}")),
            5 => session.user("wrong").tip = fork,
            _ => {}
        }
    }
    session.save().unwrap();
    rig.refresh().await;
    let id = rig.on_branch("fix").await.id;
    let workspace = LocalHost::new(rig.setup.env.clone()).workspace(&tree.path).await;
    for (mode, max_chars) in Mode::WORDS.iter().flat_map(|mode| [(mode, None), (mode, Some(3_000))]) {
        let request = Request { mode: mode.parse().ok(), max_chars, ..Request::default() };
        let file = read_for_brief(&session.file, request.checked().unwrap()).unwrap();
        let stored = rig.engine.brief(&rig.admin, &id, request).await.unwrap();
        assert_eq!(stored, file.plan.write(&file.turns, &workspace, rig.engine.now()));
        assert_eq!(stored.text.contains("⟦Branch: fix⟧\n⟦Uncommitted files: new file.txt⟧"), *mode != "none");
        assert_eq!(stored.stale_summary, ["auto", "summary"].contains(mode));
    }
}

#[tokio::test]
async fn previews_spare_a_slow_host_but_a_brief_that_is_handed_over_asks_it() {
    let mut rig = Rig::new().await;
    rig.setup.workspace_delay = std::time::Duration::from_millis(1_500);
    rig.restart().await;
    let shop = rig.shop().await;
    let tree = rig.worktree(&shop, "fix");
    rig.session(&tree.path, "s").user("Fix it").save().unwrap();
    rig.refresh().await;
    let id = rig.on_branch("fix").await.id;
    let request = Request::default();
    let preview = async || rig.engine.brief_preview(&rig.admin, &id, request).await.unwrap().text;
    let clean = preview().await;
    assert_says(&clean, "⟦Branch: fix⟧");
    std::fs::write(tree.path.join("new.txt"), "").unwrap();
    assert_eq!(preview().await, clean);
    assert_says(rig.engine.brief(&rig.admin, &id, request).await.unwrap().text, "new.txt");
    assert_says(preview().await, "new.txt");
}

#[tokio::test]
async fn search_finds_what_was_said_until_its_owner_purges_it() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let mut session = rig.session(&rig.worktree(&shop, "fix").path, "s");
    session
        .user("Why is the ÉCLAIR 50% off?")
        .run("ls", "toolword", false)
        .assistant("価格が違います")
        .save()
        .unwrap();
    rig.refresh().await;
    for search in ["éclair", "fix 50%", "違い why"] {
        assert_eq!(rig.found(&rig.admin, search).await, ["fix"], "{search}");
    }
    for search in ["toolword", "5_%", "éclair other"] {
        assert_eq!(rig.found(&rig.admin, search).await, NOTHING, "{search}");
    }

    let id = rig.on_branch("fix").await.id;
    let other = rig.person("dev-b", Role::Admin).await;
    assert_says(rig.engine.purge_history(&other, &id).await.unwrap_err(), "Only its owner");
    assert_says(rig.engine.post_turns(&other, &id, Vec::new()).await.unwrap_err(), "Only its owner");
    rig.engine.purge_history(&rig.admin, &id).await.unwrap();
    session.user("later").save().unwrap();
    rig.refresh().await;
    assert_eq!((rig.said(&id).await.as_str(), rig.found(&rig.admin, "éclair").await.len()), ("later", 0));
}

#[tokio::test]
async fn a_brief_of_several_sessions_is_in_time_order_and_says_each_thing_once() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let tree = rig.worktree(&shop, "fix");
    let mut first = rig.session(&tree.path, "a");
    let mut rescue = rig.session(&tree.path, "b");
    first.user("@covered").assistant("@kept").save().unwrap();
    rig.refresh().await;
    let id = rig.on_branch("fix").await.id;
    let brief = async || rig.engine.brief(&rig.admin, &id, Request::default()).await.unwrap().text;
    rescue.clock += TimeDelta::minutes(1);
    rescue.user(&(brief().await + "\n@task")).assistant("@dead-end").save().unwrap();
    first.clock += TimeDelta::minutes(2);
    first.compact("@summary").user("@newest").save().unwrap();
    rig.refresh().await;
    let said: String = brief().await.lines().filter(|line| line.starts_with('@')).collect();
    assert_eq!(said, "@summary@kept@task@dead-end@newest");
}
