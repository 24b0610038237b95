//! A history that the first release stored is corrected from its transcript.

use crewdeck_model::TimeDelta;
use crewdeck_model::id::ThreadId;
use crewdeck_standin::transcript::Transcript;
use serde_json::json;

use crate::record::save_sample;
use crate::rig::*;

/// Sets the flags that the migration sets.
async fn upgrade(rig: &mut Rig) {
    // A cursor of the first release has none of these fields.
    rig.setup.execute(r#"UPDATE agent_sessions SET reading = REPLACE(REPLACE(reading, '"failures":0,', ''), '"failed_calls":[],', '')"#).await;
    rig.setup
        .execute("UPDATE history SET is_current = 0; UPDATE agent_sessions SET read_again = 1, pending = 1")
        .await;
    rig.restart().await;
    rig.refresh().await;
}

fn command(name: &str, arguments: &str) -> String {
    format!(
        "<command-message>x</command-message><command-name>{name}</command-name><command-args>{arguments}</command-args>"
    )
}

/// Stores a session in the main checkout, and makes its rows what the first release made of it.
async fn misread(rig: &mut Rig) -> (ThreadId, Transcript) {
    let shop = rig.shop().await;
    let mut session = rig.session(&shop.path, "s");
    session.user(&command("/model", "opus")).user(&command("/ship", "")).assistant("Shipped");
    let prompt = session.user(&command("/fix-issue", "77")).tip.clone();
    session.run("ls", "a.rs", false).assistant("Fixed").tip = prompt;
    session.linked(json!({ "type": "system", "subtype": "api_error" })).user("Thanks").save().unwrap();
    rig.refresh().await;
    rig.setup
        .execute(
            "UPDATE history SET content = 'opus', source_id = 's-000000000001' WHERE content = '/ship'; \
             UPDATE history SET content = '77' WHERE content = '/fix-issue 77'; \
             UPDATE history SET withdrawn = 1 WHERE content = 'Fixed'; \
             UPDATE threads SET opening = 'opus'; UPDATE history_words SET words = 'opus'",
        )
        .await;
    (rig.threads().await.remove(0).id, session)
}

#[tokio::test]
async fn rows_are_corrected_in_place_and_the_session_goes_on() {
    let mut rig = Rig::new().await;
    let (id, mut session) = misread(&mut rig).await;
    let before = rig.messages(&id).await;
    assert_eq!(rig.said(&id).await, "opus Shipped 77 a.rs Thanks");
    session.assistant("Welcome").save().unwrap();
    for _ in 0..2 {
        upgrade(&mut rig).await;
        assert_eq!(rig.said(&id).await, "/ship Shipped /fix-issue 77 a.rs Fixed Thanks Welcome");
        assert_eq!(rig.messages(&id).await[2].id, before[2].id);
    }
    assert_eq!(rig.found(&rig.admin, "fix-issue").await, ["/ship"]);
    assert_eq!(rig.found(&rig.admin, "opus").await, NOTHING);
}

#[tokio::test]
async fn a_history_whose_file_is_gone_or_shorter_stays() {
    for is_gone in [true, false] {
        let mut rig = Rig::new().await;
        let (id, session) = misread(&mut rig).await;
        if is_gone { std::fs::remove_file(&session.file) } else { std::fs::write(&session.file, "{}\n") }
            .unwrap();
        upgrade(&mut rig).await;
        assert_eq!(rig.said(&id).await, "opus Shipped 77 a.rs Thanks");
    }
}

#[tokio::test]
async fn a_purge_that_left_no_hashes_is_not_undone_even_by_a_fork() {
    let mut rig = Rig::new().await;
    let (id, mut session) = misread(&mut rig).await;
    rig.setup.execute("DELETE FROM history; UPDATE threads SET opening = NULL; UPDATE agent_sessions SET purged_unhashed = 1").await;
    session.user("Later").save().unwrap();
    rig.refresh().await;
    upgrade(&mut rig).await;
    std::fs::copy(&session.file, session.file.with_file_name("fork.jsonl")).unwrap();
    rig.refresh().await;
    assert_eq!(rig.said(&id).await, "Later");
    for thread in rig.threads().await {
        assert!(!(rig.said(&thread.id).await + &thread.title).contains("hip"));
    }
}

#[tokio::test]
async fn a_session_that_moved_leaves_each_turn_in_its_thread() {
    let mut rig = Rig::new().await;
    let (first, mut session) = misread(&mut rig).await;
    let shop = crewdeck_standin::git::Checkout { path: session.cwd.clone() };
    session.cwd = rig.worktree(&shop, "fix").path;
    session.clock += TimeDelta::minutes(1);
    session.user("There").save().unwrap();
    rig.refresh().await;
    upgrade(&mut rig).await;
    assert_eq!(rig.said(&first).await, "/ship Shipped /fix-issue 77 a.rs Fixed Thanks");
    assert_eq!(rig.said(&rig.on_branch("fix").await.id).await, "There");
}

#[tokio::test]
async fn a_fork_that_was_doubled_is_single_again() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let tree = rig.worktree(&shop, "fix");
    save_sample(&rig, "codex-parent", &tree.path);
    rig.refresh().await;
    // The first release named these rows by their times, so a fork's copies were new to it.
    rig.setup.execute("UPDATE history SET source_id = '2026-01-01T00:00:2' || (place + 5) || '.000Z'").await;
    save_sample(&rig, "codex-copied-fork", &tree.path);
    rig.refresh().await;
    rig.setup.execute("UPDATE history SET source_id = '2026-01-01T00:00:3' || (place - 1) || '.000Z' WHERE source_id NOT LIKE '2026-%'").await;
    let id = rig.on_branch("fix").await.id;
    assert_eq!(rig.messages(&id).await.len(), 6);
    upgrade(&mut rig).await;
    assert_eq!(rig.said(&id).await, "Which tax rate? 19%. And for books? 7%.");
}

#[tokio::test]
async fn a_purge_before_the_correction_holds_and_takes_nothing_from_another_thread() {
    let mut rig = Rig::new().await;
    let (first, mut session) = misread(&mut rig).await;
    let shop = crewdeck_standin::git::Checkout { path: session.cwd.clone() };
    session.cwd = rig.worktree(&shop, "fix").path;
    session.user("There").save().unwrap();
    rig.refresh().await;
    rig.setup.execute("UPDATE history SET is_current = 0").await;
    rig.engine.purge_history(&rig.admin, &first).await.unwrap();
    upgrade(&mut rig).await;
    assert_eq!([rig.said(&first).await, rig.said(&rig.on_branch("fix").await.id).await], ["", "There"]);
}
