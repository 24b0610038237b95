//! Agents' sessions joining threads, and being followed.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::time::{Duration, SystemTime};

use crewdeck_engine::threads::ThreadChange;
use crewdeck_model::TimeDelta;
use crewdeck_model::brief::Request;
use crewdeck_model::person::Role;
use crewdeck_standin::git::Checkout;
use serde_json::json;

use crate::rig::{EachWorker, *};

impl Rig {
    /// Each thread's title and all that was said in it.
    async fn histories(&self) -> Vec<String> {
        let mut histories = Vec::new();
        for thread in self.threads().await {
            histories.push(format!("{}: {}", thread.title, self.said(&thread.id).await));
        }
        histories
    }
}

#[tokio::test]
async fn sessions_join_the_deepest_worktree_in_order_and_have_their_own_threads_in_the_main_checkout() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let inner = shop.add_worktree(&shop.path.join("trees/fix"), "fix").unwrap();
    symlink(&inner.path, rig.root.join("link")).unwrap();
    std::fs::create_dir(rig.root.join(".git")).unwrap();
    let mut earlier = rig.session(&inner.path.join("src"), "a");
    rig.session(&rig.root.join("link"), "b").user("second").save().unwrap();
    earlier.user("first").cwd = rig.root.clone();
    earlier.linked(json!({ "type": "system" })).save().unwrap();
    rig.session(&shop.path, "c").user("plan").save().unwrap();
    rig.session(&shop.path.join("trees/fix-2"), "d").user("other").save().unwrap();
    rig.session(&shop.path, "empty").linked(json!({ "type": "system" })).save().unwrap();
    rig.session(&Checkout::init(&rig.root.join("unnamed"), None).unwrap().path, "e")
        .user("elsewhere")
        .save()
        .unwrap();
    rig.refresh().await;
    assert_eq!(rig.histories().await, ["fix: first second", "plan: plan", "other: other"]);
}

#[tokio::test]
async fn a_growing_session_is_followed_across_restarts_and_outlives_its_file() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    rig.refresh().await;
    // No pass has seen this worktree yet.
    let mut session = rig.session(&shop.add_worktree(&shop.path.join("inner"), "fix").unwrap().path, "s");
    session.user("one").line("not json\n{\"type\":\"user\",").save().unwrap();
    rig.engine.follow_transcripts().await.unwrap();
    assert_eq!(rig.histories().await, ["fix: one"]);
    session.line("\"uuid\":\"half\",\"message\":{\"content\":\"two\"}}\n").save().unwrap();
    session.tip = Some("half".into());
    rig.restart().await;
    rig.engine.follow_transcripts().await.unwrap();
    session.assistant("three").save().unwrap();
    rig.engine.follow_transcripts().await.unwrap();
    assert_eq!(rig.histories().await, ["fix: one two three"]);
    let id = rig.on_branch("fix").await.id;
    let sessions = rig.engine.shown_history(&rig.admin, &id, everything()).await.unwrap().sessions;
    assert_says(sessions[0].problem.as_ref().unwrap(), "1 damaged line was skipped, starting at line 2");

    fs::remove_file(&session.file).unwrap();
    rig.refresh().await;
    assert_eq!(rig.histories().await, ["fix: one two three"]);
}

#[tokio::test]
async fn a_rewritten_file_or_a_fork_doubles_no_turn() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let mut main = rig.session(&shop.path, "m");
    let mut linked = rig.session(&rig.worktree(&shop, "fix").path, "l");
    main.user("one").assistant("two").save().unwrap();
    linked.user("one").assistant("two").save().unwrap();
    rig.refresh().await;
    fs::write(&main.file, fs::read_to_string(&main.file).unwrap().replace('\n', "\r\n")).unwrap();
    let fork = linked.file.with_file_name("fork.jsonl");
    fs::copy(&linked.file, &fork).unwrap();
    linked.file = fork;
    main.user("three").save().unwrap();
    linked.user("three").save().unwrap();
    rig.refresh().await;
    assert_eq!(rig.histories().await, ["fix: one two three", "one: one two three"]);
    for session in [&mut main, &mut linked] {
        session.tip = Some(format!("{}-{:012}", session.id, 1));
        session.assistant("again").save().unwrap();
    }
    rig.refresh().await;
    assert_eq!(rig.histories().await, ["fix: one again", "one: one again"]);
}

#[tokio::test]
async fn clear_continues_the_thread_that_fell_silent_and_an_old_session_arrives_settled() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    for (id, began_minutes_ago, lasts_minutes) in [("old", 9_000, 1), ("cleared", 50, 10), ("busy", 45, 30)] {
        let mut session = rig.session(&shop.path, id);
        session.clock = rig.engine.now() - TimeDelta::minutes(began_minutes_ago);
        session.user(id).clock += TimeDelta::minutes(lasts_minutes);
        session.assistant("done").save().unwrap();
    }
    let mut next = rig.session(&shop.path, "next");
    next.clock = rig.engine.now() - TimeDelta::minutes(39);
    next.user("<command-name>/clear</command-name>").user("afresh").save().unwrap();
    rig.refresh().await;
    assert_eq!(rig.histories().await, ["old: old done", "cleared: cleared done afresh", "busy: busy done"]);
    assert_eq!(rig.board().await.settled.into_iter().map(|thread| thread.title).collect::<Vec<_>>(), ["old"]);
}

#[tokio::test]
async fn a_session_gives_its_title_and_its_pr_and_takes_no_pr_of_another_branch() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    rig.world().open(SHOP, "opened");
    let mut session = rig.session(&shop.path, "s");
    session.clock -= TimeDelta::minutes(1);
    rig.session(&shop.path, "bystander").user("A private plan").save().unwrap();
    session.user("hi").line(&format!("{}\n", json!({ "type": "pr-link", "prUrl": url(SHOP, 1) })));
    shop.git(["switch", "--create", "later"]).unwrap();
    rig.world().open(SHOP, "later");
    for (record, title) in [
        (json!({ "type": "ai-title", "aiTitle": "Made up" }), "Made up"),
        (json!({ "type": "custom-title", "customTitle": "Named" }), "Named"),
        (json!({ "type": "ai-title", "aiTitle": "Made up again" }), "Named"),
    ] {
        session.line(&format!("{record}\n")).save().unwrap();
        rig.refresh().await;
        let seen = rig
            .threads()
            .await
            .into_iter()
            .map(|thread| (thread.title, thread.pr.map(|pr| pr.last_known().unwrap().branch.clone())));
        assert_eq!(
            seen.into_iter().collect::<Vec<_>>(),
            [(title.into(), Some("opened".into())), ("A private plan".into(), None)]
        );
    }
    assert_says(&rig.found(&rig.person("dev-b", Role::Admin).await, "").await[1], "Claude Code in shop, ");
}

#[tokio::test]
async fn a_thread_without_a_name_has_one_title_for_a_reader_wherever_it_is_named() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    rig.session(&shop.path, "s").user("Plan the checkout").save().unwrap();
    rig.refresh().await;
    let lead = rig.threads().await.remove(0).id;
    let reader = rig.person("dev-b", Role::Member).await;
    let worker = rig.worker(Some(&lead), "fix").await;
    rig.news(1, fail).await;
    for (shared, title) in [(false, "Claude Code in shop"), (true, "Plan the checkout")] {
        rig.change(&lead, ThreadChange { shared: Some(Some(shared)), ..ThreadChange::default() }).await;
        let engine = &rig.engine;
        let notices = engine.notices(&reader, &Default::default(), everything()).await.unwrap();
        let titles = BTreeSet::from([
            engine.thread(&reader, &lead).await.unwrap().title,
            engine.thread(&reader, &worker).await.unwrap().lead.unwrap().title,
            engine.lead_choices(&reader).await.unwrap().remove(0).1,
            engine.recipients(&reader).await.unwrap().remove(0).1,
            rig.queue(&reader).await.leads[&lead].clone(),
            notices.items[0].to.title.clone(),
        ]);
        assert!(titles.len() == 1 && titles.iter().all(|each| each.starts_with(title)), "{titles:?}");
    }
}

#[tokio::test]
async fn a_subagent_s_worktree_gets_a_lead_and_a_session_that_moves_takes_its_brief_along() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let mut lead = rig.session(&shop.path, "lead");
    lead.user("plan").save().unwrap();
    let mut subagent = rig.session(&rig.worktree(&shop, "part").path, "lead");
    subagent.file = lead.file.with_extension("").join("subagents/agent-1.jsonl");
    subagent
        .linked(json!({ "type": "user", "isSidechain": true, "message": { "content": "aside" } }))
        .save()
        .unwrap();
    rig.refresh().await;
    assert_eq!(rig.on_branch("part").await.lead.unwrap().id, rig.threads().await[1].id);

    lead.cwd = rig.worktree(&shop, "own").path;
    lead.assistant("moved").save().unwrap();
    rig.engine.follow_transcripts().await.unwrap();
    let brief =
        rig.engine.brief(&rig.admin, &rig.on_branch("own").await.id, Request::default()).await.unwrap();
    assert_says(brief.text, "⟦user⟧\nplan\n\n⟦assistant⟧\nmoved");
    lead.cwd = shop.path.clone();
    lead.assistant("back").save().unwrap();
    rig.engine.follow_transcripts().await.unwrap();
    assert_eq!(rig.histories().await, ["part: ", "plan: plan back", "own: moved"]);
}

#[tokio::test]
async fn codex_is_found_by_its_own_variable_with_its_repository_and_survives_archiving() {
    let mut rig = Rig::new().await;
    let home = rig.root.join("elsewhere");
    let shop = Checkout::init(&rig.root.join("shop"), None).unwrap();
    rig.setup.env = rig.setup.env.clone().with("CODEX_HOME", &home);
    rig.restart().await;
    let text = include_str!("../../../agents/tests/transcripts/codex-plain.jsonl")
        .replace("/home/dev/shop", shop.path.to_str().unwrap());
    let live = home.join("sessions/2026/12/25/rollout-1.jsonl");
    let archived = home.join("archived_sessions/rollout-1.jsonl");
    [&live, &archived].iter().for_each(|file| fs::create_dir_all(file.parent().unwrap()).unwrap());
    fs::write(&live, &text).unwrap();
    let name = json!({ "id": "01a2acf7-93cf-7350-b7c1-035f47ad0b32", "thread_name": "Free shipping" });
    fs::write(home.join("session_index.jsonl"), format!("{name}\n")).unwrap();
    rig.refresh().await;
    let before = rig.histories().await;
    assert!(
        before.len() == 1 && before[0].starts_with("Free shipping: Why does a 50.00 order"),
        "{before:?}"
    );
    fs::rename(live, archived).unwrap();
    rig.refresh().await;
    assert_eq!(rig.histories().await, before);

    fs::remove_dir_all(&shop.path).unwrap();
    assert_eq!(rig.refresh().await.errors, [""; 0]);
}

#[tokio::test]
async fn no_link_leads_out_of_the_agents_folders() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let mut inside = rig.session(&shop.path, "in");
    let mut outside = rig.session(&shop.path, "out");
    outside.file = rig.root.join("private/out.jsonl");
    outside.user("secret").save().unwrap();
    inside.user("open").save().unwrap();
    symlink(&outside.file, inside.file.with_file_name("file.jsonl")).unwrap();
    symlink(rig.root.join("private"), inside.file.with_file_name("folder")).unwrap();
    rig.refresh().await;
    assert_eq!(rig.histories().await, ["open: open"]);

    // Listed, and swapped before it is read.
    inside.user("more").save().unwrap();
    rig.run_for(60).await;
    fs::remove_file(&inside.file).unwrap();
    symlink(&outside.file, &inside.file).unwrap();
    rig.refresh().await;
    let story = rig.engine.shown_history(&rig.admin, &rig.threads().await[0].id, everything()).await.unwrap();
    assert_says(story.sessions[0].problem.as_ref().unwrap(), "not a file in an agent's own folder");
    assert_eq!(rig.histories().await, ["open: open"]);
}

#[tokio::test]
async fn a_large_import_shows_its_progress_and_takes_the_newest_first() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    for (id, days_old) in [("old", 2), ("new", 0), ("middle", 1)] {
        let mut session = rig.session(&shop.path, id);
        session.user(id).line(&" ".repeat(4_000_000)).line("\n").save().unwrap();
        let written = SystemTime::now() - Duration::from_secs(days_old * 86_400);
        fs::File::open(&session.file).unwrap().set_modified(written).unwrap();
    }
    rig.run_for(60).await;
    let import = rig.engine.overview(&rig.admin).await.unwrap().import.unwrap();
    assert_eq!((import.read, import.bytes / 1_000_000, import.sessions_left), (0, 12, 3));
    rig.refresh().await;
    assert!(rig.engine.overview(&rig.admin).await.unwrap().import.is_none());
    let mut firsts = Vec::new();
    for thread in rig.threads().await {
        firsts.push(rig.messages(&thread.id).await.remove(0));
    }
    firsts.sort_by_key(|message| message.seq);
    assert_eq!(firsts.into_iter().map(|message| message.text).collect::<Vec<_>>(), ["new", "middle", "old"]);
}

#[tokio::test]
async fn an_undo_that_shortens_the_transcript_withdraws_its_turns_and_deletes_none() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let folder = rig.setup.env.path("HOME").unwrap().join(".copilot/session-state/s");
    fs::create_dir_all(&folder).unwrap();
    let start = json!({ "type": "session.start", "data": { "version": 1, "context": { "cwd": shop.path } } });
    // Each step is the prompts that the file has, and then how many the thread has had.
    for (prompts, ever) in [("one two", 2), ("one", 2), ("one three", 3), ("", 3), ("four", 4), ("one", 4)] {
        let prompt = |word| json!({ "type": "user.message", "id": word, "data": { "content": word } });
        let events = [start.clone()].into_iter().chain(prompts.split_whitespace().map(prompt));
        fs::write(folder.join("events.jsonl"), events.map(|event| format!("{event}\n")).collect::<String>())
            .unwrap();
        rig.refresh().await;
        let [thread] = &rig.threads().await[..] else { panic!("there is not one thread") };
        assert_eq!(rig.said(&thread.id).await, prompts);
        let page = rig.engine.shown_history(&rig.admin, &thread.id, everything()).await.unwrap().messages;
        assert_eq!(page.items.len(), ever, "after {prompts:?}");
    }
}

#[tokio::test]
async fn a_database_that_cannot_be_read_is_named_and_stops_no_other_session() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let folder = rig.setup.env.path("HOME").unwrap().join(".local/share/opencode");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("opencode.db"), "").unwrap();
    rig.session(&shop.path, "s").user("plan").save().unwrap();
    assert_says(rig.refresh().await.errors.concat(), "a format that this Crewdeck does not know");
    assert_eq!(rig.histories().await, ["plan: plan"]);
}

#[tokio::test]
async fn an_undo_after_a_move_leaves_each_turn_in_its_own_thread() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let tree = rig.worktree(&shop, "fix");
    let folder = rig.setup.env.path("HOME").unwrap().join(".copilot/session-state/s");
    fs::create_dir_all(&folder).unwrap();
    let prompt = |word| json!({ "type": "user.message", "id": word, "data": { "content": word } });
    let events = [
        json!({ "type": "session.start", "data": { "version": 1, "context": { "cwd": shop.path } } }),
        prompt("plan"),
        json!({ "type": "session.context_changed", "data": { "cwd": tree.path } }),
        prompt("work"),
        prompt("undone"),
    ];
    for count in [2, 5, 4] {
        let text: String = events[..count].iter().map(|event| format!("{event}\n")).collect();
        fs::write(folder.join("events.jsonl"), text).unwrap();
        rig.refresh().await;
    }
    assert_eq!(rig.histories().await, ["fix: work", "plan: plan"]);
}
