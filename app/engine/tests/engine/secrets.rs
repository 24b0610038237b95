//! A shared thread's secrets are its owner's alone.

use crewdeck_engine::history::Posted;
use crewdeck_engine::review::ReviewFilter;
use crewdeck_engine::threads::ThreadChange;
use crewdeck_model::brief::Request;
use crewdeck_model::person::Role;

use crate::rig::*;

/// Every secret below has this in it, and nothing else does.
const MARK: &str = "QZ7QZ7";

fn token() -> String {
    format!("ghp_{}", MARK.repeat(6))
}

#[tokio::test]
async fn every_way_of_reading_masks_secrets_for_all_but_the_owner() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let mut session = rig.session(&rig.worktree(&shop, "fix").path, "s");
    session
        .user(&format!("Deploy with {}", token()))
        .run(&format!("GH_TOKEN={} cat .env", token()), &format!("PORT=80\nDB_PASSWORD={MARK}"), false)
        .compact(&format!("The user gave \u{1b}[1mAPI_KEY\u{1b}[0m={MARK}"))
        .assistant(&format!("Deployed to postgres://shop:{MARK}@db"))
        .save()
        .unwrap();
    rig.refresh().await;
    let engine = &rig.engine;
    let id = rig.on_branch("fix").await.id;
    let number = rig.world().open(SHOP, "fix").number;
    let change = ThreadChange {
        shared: Some(Some(true)),
        pr_url: Some(Some(url(SHOP, number))),
        ..Default::default()
    };
    rig.change(&id, change).await;
    rig.refresh().await;
    let viewer = rig.person("dev-v", Role::Viewer).await;
    let admin = rig.person("dev-b", Role::Admin).await;
    let pr = rig.pr(&id).await.id;

    for (reader, is_owner) in [(&viewer, false), (&admin, false), (&rig.admin, true)] {
        let queue = engine.review_queue(reader, &ReviewFilter::default(), 0, Some(&pr)).await.unwrap();
        let card = queue.card.unwrap();
        let ways = [
            format!("{:?}", engine.messages(reader, &id, everything()).await.unwrap().items),
            format!("{:?}", engine.latest_messages(reader, &id).await.unwrap()),
            format!("{:?}", engine.shown_history(reader, &id, everything()).await.unwrap().messages.items),
            card.asked.unwrap(),
            card.answered.unwrap(),
        ];
        for seen in ways {
            assert_says(&seen, "Deploy");
            assert_eq!(
                (seen.contains(MARK), seen.contains("[secret masked]")),
                (is_owner, !is_owner),
                "{seen}"
            );
        }
        assert!(!engine.brief(reader, &id, Request::default()).await.unwrap().text.contains(MARK));
        for search in [&token(), "ghp_q", "shop:q", MARK] {
            assert_eq!(rig.found(reader, search).await.len(), usize::from(is_owner), "{search}");
        }
        assert_eq!(rig.found(reader, "deployed postgres://shop").await.len(), 1);
    }
}

#[tokio::test]
async fn a_secret_that_history_cut_in_two_shows_neither_half() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let mut session = rig.session(&rig.worktree(&shop, "fix").path, "s");
    let body = format!("{}\n", MARK.repeat(10)).repeat(90);
    session.user("Look").run(
        "cat key",
        &format!("top\n-----BEGIN PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----\nend"),
        false,
    );
    // History keeps about 2,000 characters of the end, which here begin inside the token.
    session.run(
        "cat log",
        &format!("top\n{}{}\n{}end", "a line\n".repeat(500), token(), "a line\n".repeat(280)),
        false,
    );
    session.save().unwrap();
    rig.refresh().await;
    rig.engine.share_words(&rig.admin, true).await.unwrap();
    let id = rig.on_branch("fix").await.id;
    let viewer = rig.person("dev-v", Role::Viewer).await;
    let own = rig.messages(&id).await;
    let shared = rig.engine.messages(&viewer, &id, everything()).await.unwrap().items;
    for index in [1, 2] {
        let own = &own[index].text;
        let shared = &shared[index].text;
        assert!(own.contains("cut …]") && own.contains(MARK) && !own.contains("ghp_"), "{own}");
        assert!(
            shared.starts_with("top") && shared.ends_with("end") && !shared.contains(['Q', 'Z']),
            "{shared}"
        );
    }
}

#[tokio::test]
async fn a_title_holds_no_secret_wherever_it_comes_from() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    rig.session(&shop.path, "s").user(&format!("Try ghp_\u{feff}{}", MARK.repeat(6))).save().unwrap();
    rig.refresh().await;
    rig.lead(&format!("Rotate {}", token())).await;
    let titles: Vec<_> = rig.threads().await.into_iter().map(|thread| thread.title).collect();
    assert_eq!(titles, ["Try [secret masked]", "Rotate [secret masked]"]);
    assert_eq!(rig.found(&rig.admin, "rotate ghp_").await, NOTHING);
}

#[tokio::test]
async fn words_that_an_earlier_release_indexed_are_sorted_at_the_start() {
    let mut rig = Rig::new().await;
    let id = rig.lead("Old").await;
    let viewer = rig.person("dev-v", Role::Viewer).await;
    let turns = (0..150).map(|n| Posted { id: None, content: format!("word{n} {}", token()) });
    rig.engine.post_turns(&rig.admin, &id, turns.collect()).await.unwrap();
    rig.engine.share_words(&rig.admin, true).await.unwrap();
    rig.setup.execute("UPDATE history_words SET audience = 'unsorted'").await;
    assert_eq!(rig.found(&viewer, MARK).await, NOTHING);
    rig.restart().await;
    assert_eq!(rig.found(&viewer, "word0 word149").await, ["Old"]);
    assert_eq!(rig.found(&viewer, MARK).await, NOTHING);
    assert_eq!(rig.found(&rig.admin, MARK).await, ["Old"]);
}
