//! A purge stays.

use std::fs;

use crewdeck_engine::Database;
use crewdeck_engine::history::Posted;
use crewdeck_model::TimeDelta;
use sqlx::{AnyConnection, Connection, Executor};

use crate::rig::*;

impl Rig {
    async fn on_sqlite() -> Self {
        let mut rig = Self::new().await;
        rig.setup.database = Database::in_folder(&rig.setup.data_dir);
        rig.restart().await;
        rig.admin = rig.engine.local_owner().await.unwrap();
        rig
    }

    /// It asks another process, since closing the database's file here would drop SQLite's locks.
    fn files_holding(&self, word: &str) -> String {
        let mut grep = std::process::Command::new("grep");
        let found = grep.args(["-rl", word]).arg(&self.setup.data_dir).output().unwrap();
        assert!(matches!(found.status.code(), Some(0 | 1)), "{found:?}");
        String::from_utf8(found.stdout).unwrap()
    }
}

#[tokio::test]
async fn no_fork_rewrite_or_summary_brings_purged_words_back() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let tree = rig.worktree(&shop, "fix");
    for (folder, name) in [(&tree.path, "linked"), (&shop.path, "main")] {
        let mut session = rig.session(folder, name);
        session
            .user("zebra \0 asked")
            .run("cat zebra", "zebra ran", false)
            .assistant("zebra done")
            .save()
            .unwrap();
        rig.refresh().await;
        let id = rig.threads().await.pop().unwrap().id;
        assert_says(rig.said(&id).await, "zebra done");
        session.user("zebra, not yet read").save().unwrap();
        rig.engine.purge_history(&rig.admin, &id).await.unwrap();

        let text = fs::read_to_string(&session.file).unwrap();
        let same_ids = text
            .replace(&format!(r#""sessionId":"{name}""#), r#""sessionId":"fork""#)
            .replace(r#""timestamp":"2"#, r#""timestamp":"1"#);
        fs::write(session.file.with_file_name("same-ids.jsonl"), same_ids).unwrap();
        fs::write(session.file.with_file_name("new-ids.jsonl"), text.replace(&format!("\"{name}"), "\"anew"))
            .unwrap();
        rig.refresh().await;
        fs::write(&session.file, text.replace('\n', "\r\n")).unwrap();
        session.compact("They spoke of a zebra").user("later").save().unwrap();
        rig.refresh().await;
        assert_eq!(rig.said(&id).await.trim(), "later");
        for thread in rig.threads().await {
            let story =
                rig.engine.shown_history(&rig.admin, &thread.id, everything()).await.unwrap().messages.items;
            assert!(!format!("{} {story:?}", thread.title).contains("zebra"), "{}: {story:?}", thread.title);
        }
        assert_eq!(rig.found(&rig.admin, "zebra").await, NOTHING);
    }

    // The same words, said again, are new.
    let mut again = rig.session(&tree.path, "again");
    again.clock += TimeDelta::minutes(30);
    again.assistant("zebra done").save().unwrap();
    rig.refresh().await;
    assert_eq!(rig.found(&rig.admin, "zebra").await, ["fix"]);
}

#[tokio::test]
async fn a_client_that_sends_its_turns_again_brings_none_back() {
    let rig = Rig::new().await;
    let id = rig.lead("Lead").await;
    let turn = |id: &str, content: &str| Posted { id: Some(id.into()), content: content.into() };
    rig.engine.post_turns(&rig.admin, &id, vec![turn("a", "zebra")]).await.unwrap();
    rig.engine.purge_history(&rig.admin, &id).await.unwrap();
    rig.engine.post_turns(&rig.admin, &id, vec![turn("a", "zebra"), turn("b", "later")]).await.unwrap();
    assert_eq!(rig.said(&id).await, "later");
}

#[tokio::test]
async fn a_purge_leaves_no_trace_in_sqlites_files() {
    let rig = Rig::on_sqlite().await;
    let threads = [rig.lead("A").await, rig.lead("B").await, rig.lead("C").await, rig.lead("D").await];
    // Rows of mixed sizes and threads make SQLite move them between pages as their neighbours go.
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..600 {
        let index = random.usize(..threads.len());
        let content = format!("zebra{index} ").repeat([1, 5, 20, 60, 200][random.usize(..5)]);
        rig.engine.post_turns(&rig.admin, &threads[index], vec![Posted { id: None, content }]).await.unwrap();
    }
    for (index, id) in threads.iter().enumerate() {
        let word = format!("zebra{index}");
        assert_says(rig.files_holding(&word), "crewdeck.db");
        rig.engine.purge_history(&rig.admin, id).await.unwrap();
        assert_eq!(rig.files_holding(&word), "");
    }
}

#[tokio::test]
async fn a_purge_that_a_reader_holds_up_says_so_and_is_finished_later() {
    let rig = Rig::on_sqlite().await;
    let id = rig.lead("Lead").await;
    rig.engine.post_turns(&rig.admin, &id, vec![Posted { id: None, content: "zebra".into() }]).await.unwrap();
    let mut reader = AnyConnection::connect(&format!("sqlite://{}", rig.setup.database)).await.unwrap();
    reader.execute("BEGIN; SELECT COUNT(*) FROM history").await.unwrap();
    assert_says(rig.engine.purge_history(&rig.admin, &id).await.unwrap_err(), "may still hold traces");
    assert_eq!(rig.said(&id).await, "");
    assert_says(rig.files_holding("zebra"), "crewdeck.db");
    reader.close().await.unwrap();
    rig.engine.scrub().await.unwrap();
    assert_eq!(rig.files_holding("zebra"), "");
}

#[tokio::test]
async fn a_fork_that_has_a_thread_of_its_own_loses_its_copies() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let tree = rig.worktree(&shop, "fix");
    let mut session = rig.session(&tree.path, "first");
    session.user("hello").assistant("zebra done").save().unwrap();
    let mut fork = rig.session(&shop.path, "fork");
    fork.user("of its own").save().unwrap();
    let copied = fs::read_to_string(&session.file).unwrap();
    fs::write(&fork.file, copied.replace(tree.path.to_str().unwrap(), shop.path.to_str().unwrap())).unwrap();
    rig.refresh().await;
    assert_eq!(rig.found(&rig.admin, "zebra").await.len(), 2);
    rig.engine.purge_history(&rig.admin, &rig.on_branch("fix").await.id).await.unwrap();
    assert_eq!(rig.found(&rig.admin, "zebra").await, NOTHING);
    for thread in rig.threads().await {
        assert_eq!(rig.said(&thread.id).await, "");
    }
}
