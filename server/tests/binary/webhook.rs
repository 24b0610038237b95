//! Deliveries from GitHub.

use hmac::{Hmac, KeyInit, Mac};
use reqwest::Method;
use serde_json::json;
use sha2::Sha256;

use crate::harness::*;

async fn deliver(server: &Server, secret: &str, body: &str) -> u16 {
    let signature = hex::encode(
        Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(body).finalize().into_bytes(),
    );
    let request = server
        .request(Method::POST, "/webhooks/github")
        .header("x-hub-signature-256", format!("sha256={signature}"));
    request.body(body.to_owned()).send().await.unwrap().status().as_u16()
}

#[tokio::test]
async fn a_signed_delivery_hastens_one_poll_and_what_it_claims_is_not_believed() {
    let home = Home::new().await;
    let server = home.serve(&["--webhook-secret", "secret"]).await;
    let id = server.worker(&home, None, "named").await;
    server.worker(&home, None, "other").await;
    server.refresh().await;
    home.github.world().pr(SHOP, 1).draft = true;
    home.github.world().requests.clear();

    let claim = json!({
        "action": "closed", "pull_request": { "number": 1, "merged": true, "body": "x".repeat(3 << 20) },
        "repository": { "html_url": "https://github.com/acme/shop" },
    });
    assert_eq!(deliver(&server, "wrong", &claim.to_string()).await, 401);
    assert_eq!(deliver(&server, "secret", "not JSON").await, 400);
    assert_eq!(deliver(&server, "secret", "payload=%7B%22zen%22%3A%22ping%22%7D").await, 200);
    assert_eq!(deliver(&server, "secret", &claim.to_string()).await, 200);

    let pr = async || server.get(&format!("/threads/{id}")).await["pr"].clone();
    eventually("the poll", async || pr().await["draft"] == true).await;
    assert_eq!(pr().await["state"], "open");
    assert_eq!(
        home.github.world().requests.iter().map(|request| request.ids.clone()).collect::<Vec<_>>(),
        [["PR_0_1"]]
    );
}

#[tokio::test]
async fn without_a_secret_every_delivery_is_refused() {
    let home = Home::new().await;
    assert_eq!(deliver(&home.serve(&[]).await, "", "{}").await, 404);
}
