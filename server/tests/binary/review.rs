//! `/review`, and `crewdeck status`.

use serde_json::{Value, json};

use crate::harness::{Home, SHOP, assert_says};

#[tokio::test]
async fn the_route_and_the_terminal_show_the_board_and_the_queue() {
    let home = Home::new().await;
    assert_says(home.run(&["status"]).await.stderr, "No Crewdeck is serving");
    let server = home.serve(&[]).await;
    let lead = server.create(json!({ "title": "Checkout" })).await;
    let done = server.worker(&home, None, "done").await;
    let broken = server.worker(&home, Some(&lead), "broken").await;
    let green = server.worker(&home, None, "green").await;
    home.github.world().finish(SHOP, 1, "MERGED");
    home.github.world().pr(SHOP, 2).set_checks(&[("unit\u{1b}[2J", "FAILURE")]);
    server.refresh().await;
    let claim = format!("PUT /review/{}/claim", server.list("/review").await[0]["id"].as_str().unwrap());
    server.ok(&claim, Value::Null).await;
    assert_eq!(server.call_as(&home.token(&["dev-b"]).await, &claim, Value::Null).await.0, 409);
    let items = server.list("/review").await;
    let promised = ["pr_url", "turn", "why", "claimed_by"].map(|field| items[0][field].as_str().unwrap());
    assert_eq!(
        promised,
        ["https://github.com/acme/shop/pull/3", "reviewer", "checks pass, no review yet", "dev-a"]
    );

    let board = home.run(&["status"]).await.stdout;
    let expected = format!(
        "THREAD            STATUS  AGENT  ACTIVE  PR      STATE  CHECKS             REVIEW    TITLE\n\
         {lead}  idle                                                               Checkout\n\
         {broken}  idle                   shop#2  open   failing: unit [2J  required    broken\n\
         {green}  idle                   shop#3  open   passing            required  green\n"
    );
    assert_eq!(board, expected);
    assert_says(home.run(&["status", "--all"]).await.stdout, &done);
    assert_says(home.run(&["status", "--review"]).await.stdout.lines().last().unwrap(), "stuck");
    let printed: Value =
        serde_json::from_str(&home.run(&["status", "--review", "--json"]).await.stdout).unwrap();
    assert_eq!(printed["items"], json!(items));
}
