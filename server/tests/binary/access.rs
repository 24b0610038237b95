//! Sign-in, roles, and what keeps other sites out.

use crewdeck_standin::git::Checkout;
use crewdeck_standin::transcript::Transcript;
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
    let cookie = sign_in(&server).await;
    let id = server.create(json!({ "title": "Before" })).await;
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
    let viewer = home.token(&["dev-v", "--role", "viewer"]).await;
    let id = server.create(json!({ "title": "Thread" })).await;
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

#[tokio::test]
async fn a_shared_thread_shows_a_viewer_no_secret_by_any_route() {
    let home = Home::new().await;
    let shop = Checkout::init(&home.path.join("shop"), None).unwrap();
    let tree = shop.add_worktree(&home.path.join("fix"), "fix").unwrap();
    let token = format!("ghp_{}", "QZ7".repeat(12));
    let mut session = Transcript::new(&home.path, &tree.path, "s");
    // The page's one line of a command ends inside this token.
    let command = format!("{} {token} && cat .env", "x".repeat(148));
    session
        .user(&format!("Deploy with {token}"))
        .run(&command, "DB_PASSWORD=QZ7hunter", false)
        .save()
        .unwrap();
    let server = home.serve(&["--repo", "shop"]).await;
    server.refresh().await;
    server.ok("PATCH /me", json!({ "shared": true })).await;
    let id = server.list("/threads").await[0]["id"].as_str().unwrap().to_owned();
    let viewer = home.token(&["dev-v", "--role", "viewer"]).await;

    let get = async |token: &str, path: &str| {
        server.request(Method::GET, path).bearer_auth(token).send().await.unwrap().text().await.unwrap()
    };
    let tool = async |token: &str, name: &str, arguments: Value| {
        let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": name, "arguments": arguments } });
        let request = server
            .request(Method::POST, "/mcp")
            .bearer_auth(token)
            .header("accept", "application/json, text/event-stream");
        request.json(&call).send().await.unwrap().text().await.unwrap()
    };
    for (reader, is_owner) in [(&viewer, false), (&server.token, true)] {
        for path in [format!("/threads/{id}"), format!("/api/v1/threads/{id}/messages")] {
            let shown = get(reader, &path).await;
            assert_says(&shown, "DB_PASSWORD=");
            assert_eq!(shown.contains("QZ7"), is_owner, "{path}");
        }
        for brief in [
            get(reader, &format!("/threads/{id}/brief.txt")).await,
            get(reader, &format!("/api/v1/threads/{id}/brief")).await,
            tool(reader, "thread_brief", json!({ "thread_id": id })).await,
        ] {
            assert_says(brief, "Deploy with [secret masked]");
        }
        for (search, is_found) in [("deploy", true), ("ghp_QZ", is_owner)] {
            for found in [
                get(reader, &format!("/?q={search}")).await,
                get(reader, &format!("/api/v1/threads?q={search}")).await,
                tool(reader, "thread_list", json!({ "search": search })).await,
            ] {
                assert_eq!(found.contains(&id), is_found, "{search}: {found}");
            }
        }
        assert_eq!(get(reader, "/api/v1/me/export").await.contains("QZ7"), is_owner);
    }
    assert_eq!(server.call_as(&viewer, "POST /agui", json!({ "threadId": id, "runId": "1" })).await.0, 403);
}

/// Revokes the newest token whose row on the settings page says this.
async fn revoke(server: &Server, row_says: &str) {
    let page = server.page("/settings/access").await;
    let row = page.split("<li id=\"pass-").skip(1).find(|row| row.contains(row_says)).unwrap();
    let request = server.request(Method::POST, "/actions/revoke-token").bearer_auth(&server.token);
    assert_eq!(request.form(&[("id", row.split('"').next().unwrap())]).send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn a_browser_is_signed_out_with_the_token_that_signed_it_in() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    let mut by_token = Browser::signed_in(&server, &home.token(&["dev-b"]).await).await;
    let mut by_link = Browser::signed_in(&server, &home.token(&["dev-c"]).await).await;
    by_link.go(&format!("GET {}", home.run(&["sign-in-link", "dev-c"]).await.stdout.trim()), "").await;
    assert_eq!(by_token.go("POST /actions/invite", "name=early&role=admin").await.0, 200);
    revoke(&server, "dev-b · made").await;
    revoke(&server, "dev-c · made").await;
    assert_eq!(by_token.go("POST /actions/invite", "name=late&role=admin").await.0, 401);
    assert!(!server.page("/settings/people").await.contains("<b class=\"title\">early"));
    assert_eq!(by_link.json("/me").await["name"], "dev-c");
}

#[tokio::test]
async fn commands_on_the_servers_machine_outlive_the_revocation_of_their_token() {
    let home = Home::new().await;
    let token = home.token(&["--data-dir", "data"]).await;
    let server = Server { token, ..home.serve(&["--data-dir", "data"]).await };
    let published = || {
        let address: Value =
            serde_json::from_slice(&std::fs::read(home.path.join("data/server.json")).unwrap()).unwrap();
        address["token"].as_str().unwrap().to_owned()
    };
    let is_replaced = async |old: String, person: &str| {
        eventually("a new token", async || published() != old).await;
        assert_eq!(server.call_as(&old, "GET /me", Value::Null).await.0, 401);
        assert_eq!(server.call_as(&published(), "GET /me", Value::Null).await.1["name"], person);
        let ran = home.run(&["status", "--data-dir", "data"]).await;
        assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    };
    let old = published();
    revoke(&server, "commands on the server").await;
    is_replaced(old, "dev-a").await;

    let old = published();
    let second = home.token(&["dev-b", "--data-dir", "data"]).await;
    let owner = server.get("/me").await["id"].as_str().unwrap().to_owned();
    server.call_as(&second, &format!("DELETE /people/{owner}"), Value::Null).await;
    is_replaced(old, "dev-b").await;
    let old = published();
    Browser::signed_in(&server, &second)
        .await
        .go("POST /actions/reinstate-person", &format!("person={owner}"))
        .await;
    is_replaced(old, "dev-a").await;
}
