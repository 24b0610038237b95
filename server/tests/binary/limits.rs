//! Each limit, at it and past it, on a server with a cap on its memory and its processor time.

use crewdeck_model::limits::*;
use crewdeck_standin::git::Checkout;
use crewdeck_standin::transcript::Transcript;
use reqwest::Method;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use crate::harness::*;

async fn capped(home: &Home) -> Server {
    let token = home.token(&[]).await;
    let caps = "ulimit -d 1000000; ulimit -t 120; ulimit -n 4096";
    Server {
        token,
        ..Server::start(&mut home.limited(caps, &["serve", "--repo", "shop", "--refresh-every", "24h"])).await
    }
}

#[tokio::test]
async fn bodies_titles_messages_and_nesting() {
    let home = Home::new().await;
    let server = capped(&home).await;
    let id = server.create(json!({ "title": "語".repeat(TITLE_CHARS) })).await;
    let messages = format!("/api/v1/threads/{id}/messages");
    let turn = |content: String| json!({ "messages": [{ "role": "user", "content": content }] }).to_string();
    let nested = |depth| format!("{{\"messages\":{}{}}}", "[".repeat(depth), "]".repeat(depth));
    let many = json!({ "messages": vec![json!({ "role": "user", "content": "x" }); MESSAGES_PER_POST + 1] })
        .to_string();
    for (path, body, status, words) in [
        ("/api/v1/threads", json!({ "title": "x".repeat(TITLE_CHARS + 1) }).to_string(), 422, "limit is 300"),
        ("/api/v1/threads", " ".repeat((1 << 20) + 1), 413, "limit is 1 MB"),
        (&messages, " ".repeat((16 << 20) + 1), 413, "limit is 16 MB"),
        ("/actions/create-thread", "x".repeat((256 << 10) + 1), 413, "256 KB"),
        (&messages, turn("x".repeat(MESSAGE_CHARS + 1)), 422, "limit is 2,000,000"),
        (&messages, many, 422, "limit is 10,000"),
        (&messages, nested(1_000_000), 400, "recursion limit"),
        (&messages, turn("語".repeat(MESSAGE_CHARS)), 200, "語"),
        (&messages, turn("> ".repeat(100_000) + &"*[".repeat(100_000)), 200, "> >"),
    ] {
        let response =
            server.request(Method::POST, path).bearer_auth(&server.token).body(body).send().await.unwrap();
        assert_eq!(response.status(), status, "{words}");
        assert!(response.text().await.unwrap().contains(words), "{words}");
    }
    assert!(server.page(&format!("/threads/{id}")).await.contains("</html>"));
}

#[tokio::test]
async fn transcript_lines() {
    let home = Home::new().await;
    let shop = Checkout::init(&home.path.join("shop"), None).unwrap();
    let mut session = Transcript::new(&home.path, &shop.path, "one");
    session.user("Before").user(&"x".repeat(TRANSCRIPT_LINE_BYTES));
    session
        .line(&format!("{{\"type\":\"user\",\"message\":{}\n", "[".repeat(1_000_000)))
        .assistant("After")
        .save()
        .unwrap();
    let server = capped(&home).await;
    server.refresh().await;
    let path = format!("/threads/{}", server.list("/threads").await[0]["id"].as_str().unwrap());
    let said: Vec<_> = server
        .list(&format!("{path}/messages"))
        .await
        .iter()
        .map(|message| message["content"].clone())
        .collect();
    assert_eq!(said, ["Before", "After"]);
    assert_says(server.page(&path).await, "2 damaged lines were skipped");
}

#[tokio::test]
async fn sign_in_attempts() {
    let home = Home::new().await;
    let server = capped(&home).await;
    let attempt = async |from: &str, token: &str| {
        let request = server.request(Method::POST, "/sign-in").header("x-forwarded-for", from);
        request.body(format!("token={token}")).send().await.unwrap().status()
    };
    for _ in 0..SIGN_IN_FAILURES_A_MINUTE {
        assert_eq!(attempt("192.0.2.1", "wrong").await, 401);
    }
    assert_eq!(attempt("192.0.2.9, 192.0.2.1", &server.token).await, 429);
    assert_eq!(attempt("192.0.2.2", &server.token).await, 303);
}

#[tokio::test]
async fn streams_for_one_person() {
    let home = Home::new().await;
    let server = capped(&home).await;
    let other = home.token(&["dev-b"]).await;
    let open = async |token: &str| {
        let mut request =
            format!("{}/live", server.origin.replace("http", "ws")).into_client_request().unwrap();
        request.headers_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
        tokio_tungstenite::connect_async(request).await.map_err(|error| error.to_string())
    };
    let mut tabs = Vec::new();
    for _ in 0..STREAMS_PER_PERSON {
        tabs.push(open(&server.token).await.unwrap());
    }
    assert_says(open(&server.token).await.err().unwrap(), "429");
    assert_eq!(
        server.call("POST /agui", json!({ "threadId": "t", "runId": "r", "state": Value::Null })).await.0,
        429
    );
    assert!(open(&other).await.is_ok());
    tabs.pop();
    eventually("a free place", async || open(&server.token).await.is_ok()).await;
}
