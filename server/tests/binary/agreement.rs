//! The pages, the API and `crewdeck status` say the same of every PR.

use std::collections::{BTreeMap, BTreeSet};

use crewdeck_standin::github::{Fault, Pr};
use serde_json::{Value, json};

use crate::harness::*;

/// Returns the page's words, with one space wherever a tag or a gap was.
async fn words(server: &Server, path: &str) -> String {
    let page = server.page(path).await;
    let texts = page.split('<').filter_map(|part| Some(part.split_once('>')?.1));
    texts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

fn push(pr: &mut Pr) {
    pr.head.push('+');
}

fn approve(pr: &mut Pr) {
    pr.review("dev-c", "APPROVED");
}

#[tokio::test]
async fn after_any_history_the_pages_and_both_routes_agree() {
    let home = Home::new().await;
    let mut rng = fastrand::Rng::with_seed(3);
    let server = home.serve(&[]).await;
    let mut threads = Vec::new();
    for n in 0..4 {
        threads.push(server.worker(&home, None, &format!("work-{n}")).await);
    }
    threads.push(
        server.create(json!({ "title": "Twin", "pr_url": "https://github.com/acme/shop/pull/1" })).await,
    );
    let changes: [fn(&mut Pr); 6] = [
        push,
        approve,
        approve,
        |pr| _ = pr.review("dev-c", "CHANGES_REQUESTED"),
        |pr| pr.merge_state = if pr.merge_state == "CLEAN" { "BEHIND" } else { "CLEAN" }.into(),
        |pr| {
            _ = pr
                .set_checks(&[("test", if pr.checks[0].result == "SUCCESS" { "FAILURE" } else { "SUCCESS" })])
        },
    ];
    let mut turns_seen = BTreeSet::new();
    for step in 0..60 {
        let thread = &threads[rng.usize(..threads.len())];
        match rng.u8(..8) {
            0 => _ = server.call(&format!("DELETE /threads/{thread}"), Value::Null).await,
            1 | 2 => _ = server.call(&format!("POST /threads/{thread}/restore"), Value::Null).await,
            _ => {
                changes[rng.usize(..changes.len())](home.github.world().pr(SHOP, rng.u32(1..=4)));
                home.github.world().lasting_fault = (rng.u8(..6) == 0).then_some(Fault::Status(502));
                server.refresh().await;
            }
        }
        // A restore makes its PR due, so a pass may land between two of these requests.
        let (listed, queue, board, review) = loop {
            let listed = server.list("/threads").await;
            let queue = server.list("/review").await;
            let board = words(&server, "/").await;
            let review = words(&server, "/review").await;
            if listed == server.list("/threads").await {
                break (listed, queue, board, review);
            }
        };
        let verdict = |pr: &Value| (pr["id"].to_string(), (pr["turn"].clone(), pr["why"].clone()));
        let prs: BTreeMap<_, _> = listed.iter().map(|thread| verdict(&thread["pr"])).collect();
        assert_eq!(prs, queue.iter().map(verdict).collect(), "step {step}");

        let turn = |name: &str| queue.iter().filter(|item| item["turn"] == name).count();
        let ready = listed.iter().filter(|thread| thread["pr"]["ready_to_merge"] == true);
        let ready = BTreeSet::from_iter(ready.map(|thread| thread["pr"]["id"].to_string())).len();
        let sidebar =
            format!("Board {} threads Review {} waiting", listed.len(), turn("reviewer") + turn("merger"));
        for (page, figure) in [
            (&board, sidebar.clone()),
            (&review, sidebar),
            (&board, format!(" {} need", turn("agent"))),
            (&board, format!(" {} ready for review", turn("reviewer"))),
            (&board, format!(" {ready} ready to merge")),
            (&review, format!(" {} to review {} to merge", turn("reviewer"), turn("merger"))),
        ] {
            assert_says(page, &figure);
        }
        let rows = |name: &str| listed.iter().filter(|thread| thread["pr"]["turn"] == name).count();
        assert_eq!(board.matches("Ready for review").count(), rows("reviewer"), "step {step}");
        turns_seen.extend(queue.iter().map(|item| item["turn"].to_string()));
    }
    assert_eq!(turns_seen.len(), 4);
}

#[tokio::test]
async fn an_approval_of_an_older_commit_is_shown_as_that_everywhere() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    let thread = server.worker(&home, None, "fix").await;
    approve(home.github.world().pr(SHOP, 1));
    server.refresh().await;
    assert_says(words(&server, "/").await, "Approved by dev-c");

    push(home.github.world().pr(SHOP, 1));
    home.github.world().pr(SHOP, 1).mergeable = "CONFLICTING".into();
    server.refresh().await;
    for path in ["/".into(), format!("/threads/{thread}")] {
        let page = words(&server, &path).await;
        assert_says(&page, "Pushed since review");
        assert!(!page.contains("Approved") && !page.contains("Ready for review"), "{page}");
    }
    let pr = &server.get(&format!("/threads/{thread}")).await["pr"];
    assert_eq!((&pr["review"], &pr["pushed_since_review"]), (&json!("required"), &json!(true)));
    assert_says(home.run(&["status"]).await.stdout, "pushed since review");
}

#[tokio::test]
async fn in_an_outage_one_banner_says_why_and_no_page_draws_an_old_fact_as_current() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    let lead = server.create(json!({ "title": "Lead" })).await;
    let broken = server.worker(&home, Some(&lead), "broken").await;
    server.worker(&home, Some(&lead), "ready").await;
    home.github.world().pr(SHOP, 1).set_checks(&[("unit; e2e", "FAILURE")]);
    approve(home.github.world().pr(SHOP, 2));
    server.refresh().await;
    let card = format!(
        "/review?pr={}",
        server.get(&format!("/threads/{broken}")).await["pr"]["id"].as_str().unwrap()
    );
    assert_says(words(&server, "/review").await, "unit; e2e fails");
    assert_says(server.page(&card).await, "state bad");
    assert_says(words(&server, &format!("/threads/{lead}")).await, "Approved Ready to merge");

    home.github.world().lasting_fault = Some(Fault::Status(502));
    server.refresh().await;
    for path in ["/".into(), card, format!("/threads/{broken}")] {
        let html = server.page(&path).await;
        let page = words(&server, &path).await;
        assert_eq!(page.matches("Pull requests are not being refreshed").count(), 1, "{path}");
        // A notice is a dated event, and keeps its colour.
        let facts = html.split("id=\"notices").next().unwrap();
        assert!(!facts.contains("state bad") && !facts.contains("state good"), "{path}: {page}");
    }
    let board = words(&server, "/").await;
    assert_eq!(board.matches("answered 502").count(), 1);
    assert!(board.contains("2 not known") && !board.contains("Nothing waits"), "{board}");
}
