//! Connecting a browser to GitHub, and who else can reach a write: nobody.

use std::os::unix::fs::PermissionsExt;

use crewdeck_standin::github::{CLIENT_SECRET, token_of};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::*;
use crate::team::{visit_as, with_github};

/// Returns the id and the head of a new PR.
async fn open_pr(server: &Server, home: &Home) -> (String, String) {
    server.worker(home, None, "fix").await;
    server.refresh().await;
    let id = server.list("/review").await[0]["id"].as_str().unwrap().to_owned();
    (id, home.github.world().pr(SHOP, 1).head.clone())
}

#[tokio::test]
async fn only_the_connected_browser_writes_and_its_token_is_in_no_file_and_no_log() {
    let home = Home::new().await;
    let token = home.token(&[]).await;
    let log = std::fs::File::create(home.path.join("server.log")).unwrap();
    let mut command = home.command(&["serve", "--refresh-every", "24h"]);
    let server = Server { token, ..Server::start(command.env("CREWDECK_LOG", "trace").stderr(log)).await };
    let (pr, head) = open_pr(&server, &home).await;
    let secret = token_of("dev-b");
    let writes = [
        (format!("POST /api/v1/prs/{pr}/reviews"), json!({ "head": head, "verdict": "approve" }).to_string()),
        (format!("POST /api/v1/prs/{pr}/merge"), json!({ "head": head, "method": "squash" }).to_string()),
    ];
    let mut browser = Browser::signed_in(&server, &server.token).await;
    assert_eq!(browser.go(&writes[0].0, &writes[0].1).await.0, 403);
    let (status, answer) = browser.go("PUT /api/v1/me/github", &json!({ "token": secret }).to_string()).await;
    assert_eq!((status, answer.as_str()), (200, r#"{"host":"github.com","login":"dev-b"}"#));

    // Not even with the browser's own cookies does a token or a host get through.
    let cookies: Vec<_> = browser.cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let code = server.ok("POST /hosts", Value::Null).await["code"].clone();
    let joined = server
        .request(reqwest::Method::POST, "/hosts/join")
        .json(&json!({ "code": code }))
        .send()
        .await
        .unwrap();
    let hosts_token = joined.json::<Value>().await.unwrap()["token"].as_str().unwrap().to_owned();
    for (bearer, refusal) in [(&server.token, 403), (&hosts_token, 401)] {
        for (line, body) in &writes {
            let request = server.request(reqwest::Method::POST, line.trim_start_matches("POST "));
            let response = request
                .bearer_auth(bearer)
                .header("cookie", cookies.join("; "))
                .body(body.clone())
                .send()
                .await;
            assert_eq!(response.unwrap().status(), refusal, "{line}");
        }
    }
    // Tools and hooks come by this route alone, and none of them is a write.
    let tools = server.request(reqwest::Method::POST, "/mcp").bearer_auth(&server.token);
    let tools = tools
        .header("accept", "application/json, text/event-stream")
        .json(&json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" }));
    let tools = tools.send().await.unwrap().text().await.unwrap();
    let names: Vec<_> =
        tools.split(r#""name":""#).skip(1).filter_map(|rest| rest.split('"').next()).collect();
    assert!(names.contains(&"comment_answer"));
    for name in names {
        let arguments = json!({ "thread_id": server.list("/threads").await[0]["id"] });
        let call = json!({ "tool": { "name": name, "arguments": arguments, "origin": {} } });
        if name != "thread_archive" {
            let request =
                server.request(reqwest::Method::POST, "/agent-calls").header("cookie", cookies.join("; "));
            request.json(&call).send().await.unwrap();
        }
    }
    let mut without_key = Browser::new(&server);
    without_key.cookies = browser.cookies.clone();
    without_key.cookies.retain(|name, _| !name.ends_with("-github"));
    assert_eq!(without_key.go(&writes[0].0, &writes[0].1).await.0, 403);
    assert_eq!(home.github.world().writes.done.len(), 0);

    let stale = json!({ "head": "c".repeat(40), "method": "squash" }).to_string();
    assert_eq!(browser.go(&writes[1].0, &stale).await.0, 409);
    for (line, body) in &writes {
        assert_eq!(browser.go(line, body).await.0, 200, "{line}");
    }
    assert_eq!(home.github.world().writes.done, ["dev-b addPullRequestReview", "dev-b mergePullRequest"]);
    eventually("the poll", async || server.list("/threads").await[0]["pr"]["state"] == "merged").await;

    let key = browser.cookies.iter().find(|(name, _)| name.ends_with("-github")).unwrap().1.clone();
    let backup = home.run(&["backup", "copy.db"]).await;
    assert_eq!(backup.code, Some(0), "{}", backup.stderr);
    assert_eq!(browser.go("DELETE /api/v1/me/github", "").await.0, 200);
    assert_eq!(browser.go(&writes[1].0, &writes[1].1).await.0, 403);
    server.stop(Signal::KILL).await;
    let holding = |text: &str| {
        let found =
            std::process::Command::new("grep").args(["-rlaF", "--", text]).arg(&home.path).output().unwrap();
        String::from_utf8(found.stdout).unwrap()
    };
    assert_says(holding("dev-b"), "copy.db");
    assert_says(holding("/me/github"), "server.log");
    assert_eq!([holding(&secret), holding(&key)], ["", ""]);
}

#[tokio::test]
async fn the_gh_login_is_only_for_the_owner_in_a_session_that_a_printed_link_opened() {
    let home = Home::new().await;
    let gh = home.path.join("gh");
    std::fs::write(&gh, format!("#!/bin/sh\necho {}\n", token_of("dev-g"))).unwrap();
    std::fs::set_permissions(&gh, PermissionsExt::from_mode(0o700)).unwrap();
    let token = home.token(&[]).await;
    home.token(&["dev-b", "--role", "admin"]).await;
    let path = format!("{}:{}", home.path.display(), std::env::var("PATH").unwrap());
    let server = Server::start(home.command(&["serve"]).env("PATH", path)).await;
    let by_link = async |args: &[&str], user: &str| {
        let printed = run(home.command(&[&["sign-in-link"], args].concat()).env("USER", user)).await.stdout;
        let code = printed.split("code=").nth(1).unwrap().split_whitespace().next().unwrap();
        let mut browser = Browser::new(&server);
        assert_eq!(browser.go(&format!("GET /sign-in?code={code}"), "").await.0, 200);
        browser
    };
    for (mut browser, may) in [
        (Browser::signed_in(&server, &token).await, false),
        (by_link(&["dev-b"], "dev-a").await, false),
        (by_link(&[], "someone-else").await, false),
        (by_link(&[], "dev-a").await, true),
    ] {
        assert_eq!(browser.go("GET /settings/github", "").await.1.contains("gh login"), may);
        let (status, page) =
            browser.go("POST /github/connect", "host=github.com&next=/settings/github").await;
        assert_eq!((status, page.contains("as dev-g")), (if may { 200 } else { 403 }, may));
    }
}

#[tokio::test]
async fn oauth_connects_the_browser_that_asked_and_signs_nobody_in() {
    let home = Home::new().await;
    let server = with_github(&home, CLIENT_SECRET).await;
    visit_as(&home, 7, "dev-o", ("acme", "active"));
    let begin = "GET /sign-in/github?write=1&next=/settings/github";
    assert_eq!(Browser::new(&server).go(begin, "").await.0, 401);
    let mut browser = Browser::signed_in(&server, &server.token).await;
    assert_says(browser.step(begin, "").await.headers()["location"].to_str().unwrap(), "scope=repo+workflow");
    assert_says(browser.go(begin, "").await.1, "Connected to github.com as dev-o");
    assert_eq!(browser.json("/me").await["name"], "dev-a");
    assert_eq!(server.list("/people").await.len(), 1);
}
