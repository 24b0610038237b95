//! What the board says when it is searched or filtered.

use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn a_filtered_board_says_what_it_leaves_out() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    let lead = server.create(json!({ "title": "Checkout" })).await;
    server.worker(&home, Some(&lead), "cart").await;
    server.worker(&home, Some(&lead), "tax").await;
    let old = server.create(json!({ "title": "Zebra" })).await;
    server.ok(&format!("PATCH /threads/{old}"), json!({ "archived": true })).await;

    assert!(!server.page("/").await.contains(" in all"));
    for (query, words) in [
        ("q=cart", "2 workers in all"),
        ("q=zebra", "Only settled threads match"),
        ("q=okapi", "No thread on the board matches"),
        ("q=okapi", "Try fewer words"),
        ("show=running", "Look elsewhere"),
        ("show=running", "Show the whole board"),
        ("show=running&q=cart", "Show all that match"),
    ] {
        assert_says(server.page(&format!("/?{query}")).await, words);
    }
}
