//! The messages and brief routes, and `crewdeck brief`. `end2end/tests/rescue.spec.ts` has `rescue`
//! with the real agents.

use std::fs;

use crewdeck_standin::git::Checkout;
use crewdeck_standin::transcript::Transcript;
use serde_json::{Value, json};

use crate::harness::{Home, assert_says, eventually, run};

#[tokio::test]
async fn a_lossy_copy_with_an_invented_answer_adds_only_its_new_user_turn() {
    let home = Home::new().await;
    let shop = Checkout::init(&home.path.join("shop"), None).unwrap();
    Transcript::new(&home.path, &shop.path, "s")
        .user("ask")
        .run("ls", "a.rs", false)
        .assistant("answer")
        .save()
        .unwrap();
    // It is told of no repository, and nobody asks for a refresh.
    let server = home.serve(&[]).await;
    eventually("the import", async || !server.list("/threads").await.is_empty()).await;
    let path = format!("/threads/{}/messages", server.list("/threads").await[0]["id"].as_str().unwrap());
    eventually("the import", async || server.list(&path).await.len() == 3).await;
    let before = server.list(&path).await;
    assert_eq!((&before[1]["role"], &before[1]["tool"]["input"]), (&json!("tool"), &json!("ls")));

    let post = json!({ "messages": [
        { "id": before[2]["id"], "role": "user", "content": "changed" },
        { "id": "x", "role": "assistant", "content": "invented", "toolCalls": [] },
        { "role": "activity", "content": { "any": "shape" } },
        { "id": "new", "role": "user", "content": "語".repeat(1 << 20) },
    ] });
    for added in [1, 0] {
        assert_eq!(
            server.ok(&format!("POST {path}"), post.clone()).await["items"].as_array().unwrap().len(),
            added
        );
        let after = server.list(&path).await;
        assert_eq!((&after[..3], after.len(), &after[3]["id"]), (&before[..], 4, &json!("new")));
    }
    let brief = server.get(&path.replace("messages", "brief?resume")).await;
    assert_eq!(
        (&brief["mode"], &brief["turns"], &brief["omitted"]),
        (&json!("recent"), &json!(1), &json!(2))
    );
    assert!(brief["text"].as_str().unwrap().chars().count() <= 49_152);
    let (status, problem) =
        server.call(&format!("GET {}", path.replace("messages", "brief?max_chars=10")), Value::Null).await;
    assert_eq!(status, 422);
    assert_says(problem, "minimum is 1200");
}

#[tokio::test]
async fn the_command_and_the_route_give_the_same_brief() {
    let home = Home::new().await;
    let shop = Checkout::init(&home.path.join("shop"), None).unwrap();
    let tree = shop.add_worktree(&home.path.join("fix tree"), "fix").unwrap();
    tree.write("src/é.rs", "").unwrap();
    let mut session = Transcript::new(&home.path, &tree.path, "s");
    // A summary that turned an hour old between two briefs would make them differ.
    session.clock -= chrono::TimeDelta::hours(1);
    session.user("one").assistant("two").compact("So far.").line("{damaged\n").user("three").save().unwrap();
    Transcript::new(&home.path, &shop.path, "newer").user("elsewhere").save().unwrap();
    let server = home.serve(&["--repo", "shop"]).await;
    server.refresh().await;
    let id = server.list("/threads").await[0]["id"].as_str().unwrap().to_owned();
    let route = server.get(&format!("/threads/{id}/brief?turns=1")).await;
    assert_says(route["text"].as_str().unwrap(), "⟦Branch: fix⟧\n⟦Uncommitted files: src/⟧");

    let by_file = home.run(&["brief", session.file.to_str().unwrap(), "--turns", "1"]).await;
    assert_eq!(by_file.stdout, route["text"]);
    assert_says(by_file.stderr, "1 damaged line was skipped, starting at line 5");
    let rescues_spelling = ["brief", "--session-context", "--session-turns", "1", "--json"];
    let from_below = run(home.command(&rescues_spelling).current_dir(tree.path.join("src"))).await;
    assert_eq!(serde_json::from_str::<Value>(&from_below.stdout).unwrap(), route);
    let outside = home.run(&["brief", session.file.to_str().unwrap(), "--cwd", "."]).await;
    assert_says(outside.stdout, "not a git repository");
}

#[tokio::test]
async fn what_cannot_be_briefed_or_rescued_says_why() {
    let home = Home::on_sqlite().await;
    fs::write(home.path.join("notes.txt"), "hello\n").unwrap();
    for (args, code, says) in [
        (&["brief"][..], 1, "No session of Claude Code, Codex, Copilot CLI or OpenCode was found"),
        (&["brief", "notes.txt"], 1, "notes.txt has no turns: 1 damaged line"),
        (&["brief", "none.jsonl"], 1, "none.jsonl cannot be read"),
        (&["brief", "--max-chars", "100"], 2, "minimum is 1200"),
        (&["brief", "--mode", "all"], 2, "auto, summary, recent, full, none"),
        (&["rescue"], 2, "Say what the agent should do"),
        (&["rescue", "--resume", "go"], 1, "no rescue to resume"),
        (&["rescue", "--session-context", "go"], 1, "No session"),
        (&["rescue", "go"], 1, "There is no command codex"),
    ] {
        let ran = run(home.command(args).env("PATH", &home.path)).await;
        assert_eq!((ran.code, ran.stdout.as_str()), (Some(code), ""), "{args:?}");
        assert_says(ran.stderr, says);
    }
}
