//! Sign-in, roles, and what keeps other sites out.

use reqwest::{Method, Response};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::*;

fn header<'a>(response: &'a Response, name: &str) -> &'a str {
    response.headers().get(name).map_or("", |value| value.to_str().unwrap())
}

async fn sign_in(server: &Server) -> String {
    let response = server.http.get(&server.sign_in_link).send().await.unwrap();
    header(&response, "set-cookie").split(';').next().unwrap().to_owned()
}

#[tokio::test]
async fn nothing_is_shown_without_sign_in() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    let id = server.create(json!({ "title": "Secret plans" })).await;
    for path in [
        "/",
        "/worktrees",
        "/inbox",
        "/settings",
        "/threads/new",
        &format!("/threads/{id}"),
        "/live",
        "/api/v1/openapi.json",
        "/nothing",
    ] {
        for accept in ["text/html", "*/*"] {
            let response = server.request(Method::GET, path).header("accept", accept).send().await.unwrap();
            assert_eq!(response.status(), 401, "{path}");
            assert!(!response.text().await.unwrap().contains("Secret plans"));
        }
    }
    assert_eq!(server.request(Method::POST, "/actions/refresh").send().await.unwrap().status(), 401);
    assert_says(server.page("/").await, "Secret plans");
}

#[tokio::test]
async fn the_link_works_once_and_its_session_outlives_a_restart_until_sign_out() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    server.http.head(&server.sign_in_link).send().await.unwrap();
    let response = server.http.get(&server.sign_in_link).send().await.unwrap();
    let (cookie, attributes) = header(&response, "set-cookie").split_once(';').unwrap();
    assert!(
        attributes.contains("HttpOnly")
            && attributes.contains("SameSite=Lax")
            && !attributes.contains("Secure"),
        "{attributes}"
    );
    let again = server.http.get(&server.sign_in_link).send().await.unwrap();
    assert_eq!((again.status().as_u16(), header(&again, "set-cookie")), (401, ""));

    let address = server.origin.replace("http://", "");
    assert_eq!(server.stop(Signal::TERM).await.code(), Some(0));
    let server = home.serve(&["--listen", &address]).await;
    let status = async |method, path| {
        server.request(method, path).header("cookie", cookie).send().await.unwrap().status().as_u16()
    };
    assert_eq!(
        [
            status(Method::GET, "/").await,
            status(Method::POST, "/sign-out").await,
            status(Method::GET, "/").await
        ],
        [200, 303, 401]
    );
}

#[tokio::test]
async fn another_site_can_change_nothing_and_another_name_can_read_nothing() {
    let home = Home::new().await;
    let server = home.serve(&["--public-url", "https://deck.example"]).await;
    let (cookie, id) = (sign_in(&server).await, server.create(json!({ "title": "Before" })).await);
    let rename = async |headers: &[(&str, &str)], title: &str| {
        let request = server
            .request(Method::POST, "/actions/rename-thread")
            .header("cookie", &cookie)
            .form(&[("thread", id.as_str()), ("title", title)]);
        headers
            .iter()
            .fold(request, |request, (name, value)| request.header(*name, *value))
            .send()
            .await
            .unwrap()
            .status()
            .as_u16()
    };
    assert_eq!(rename(&[("origin", &server.origin)], "After").await, 200);
    assert_eq!(rename(&[("origin", "https://deck.example"), ("host", "deck.example")], "After").await, 200);
    for headers in [
        &[("origin", "https://other.example")][..],
        &[("origin", "http://127.0.0.1:1")],
        &[("origin", "null")],
        &[("sec-fetch-site", "same-site")],
        &[("origin", "http://other.example"), ("host", "other.example")],
    ] {
        assert_eq!(rename(headers, "Forged").await, 403, "{headers:?}");
    }
    assert_eq!(server.get(&format!("/threads/{id}")).await["title"], "After");

    let get = |path| server.request(Method::GET, path).header("cookie", &cookie);
    assert_eq!(get("/").header("host", "localhost.other.example").send().await.unwrap().status(), 403);
    assert_eq!(
        get("/live")
            .header("upgrade", "websocket")
            .header("origin", "https://other.example")
            .send()
            .await
            .unwrap()
            .status(),
        403
    );
    let page = get("/").send().await.unwrap();
    let policy = header(&page, "content-security-policy");
    assert!(policy.contains("default-src 'none'") && !policy.contains("unsafe-inline"), "{policy}");
    assert_eq!(header(&page, "cache-control"), "private, no-store");
}

#[tokio::test]
async fn a_viewer_changes_nothing_by_any_route() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    let (viewer, id) =
        (home.token(&["dev-v", "--role", "viewer"]).await, server.create(json!({ "title": "Thread" })).await);
    assert_eq!(server.call_as(&viewer, "GET /threads", Value::Null).await.0, 200);
    let (status, problem) =
        server.call_as(&viewer, &format!("PATCH /threads/{id}"), json!({ "watched": true })).await;
    assert_eq!(status, 403);
    assert_says(&problem["detail"], "you are dev-v (viewer)");
    let form = server
        .request(Method::POST, "/actions/watch")
        .bearer_auth(&viewer)
        .form(&[("thread", id.as_str()), ("watched", "true")]);
    assert_eq!(form.send().await.unwrap().status(), 403);
    assert_eq!(server.get(&format!("/threads/{id}")).await["watched"], false);
}
