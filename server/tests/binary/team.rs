//! Coming onto the team: with GitHub, by invitation, and by the operator's link.

use crewdeck_standin::github::{CLIENT_ID, CLIENT_SECRET, Visitor};
use serde_json::{Value, json};

use crate::harness::{Browser, Home, Server, assert_says};

pub async fn with_github(home: &Home, secret: &str) -> Server {
    let app = [
        "--github-client-id",
        CLIENT_ID,
        "--github-client-secret",
        secret,
        "--github-sign-in-url",
        &home.github.url(),
    ];
    let allowed =
        ["--github-allow", "org:acme", "--github-allow", "team:other/devs", "--github-allow", "user:Listed"];
    home.serve(&[&app[..], &allowed].concat()).await
}

pub fn visit_as(home: &Home, id: u64, login: &str, membership: (&str, &str)) {
    home.github.world().visitor =
        Visitor { id, login: login.into(), memberships: [(membership.0.into(), membership.1.into())].into() };
}

#[tokio::test]
async fn github_lets_in_an_organisation_a_team_and_a_list_and_nobody_else() {
    let home = Home::new().await;
    let server = with_github(&home, CLIENT_SECRET).await;
    for (id, login, membership, known_as) in [
        (1, "in-org", ("acme", "active"), Some("in-org")),
        (2, "in-team", ("other/devs", "active"), Some("in-team")),
        (3, "listed", ("", ""), Some("listed")),
        (4, "outsider", ("other", "active"), None),
        (5, "not-yet", ("acme", "pending"), None),
        (1, "renamed", ("acme", "active"), Some("in-org")),
    ] {
        visit_as(&home, id, login, membership);
        let mut browser = Browser::new(&server);
        let (status, page) = browser.go("GET /sign-in/github?next=/inbox", "").await;
        assert_eq!(status, if known_as.is_some() { 200 } else { 403 }, "{login}: {page}");
        assert_says(page, if known_as.is_some() { "<title>Inbox" } else { "is not among those" });
        let me = browser.json("/me").await;
        assert_eq!((me["name"].as_str(), me["role"].as_str()), (known_as, known_as.map(|_| "member")));
    }
    let team = server.list("/people").await;
    assert_eq!(team.len(), 4);
    let removed = team.iter().find(|person| person["name"] == "in-org").unwrap()["id"].as_str().unwrap();
    server.ok(&format!("DELETE /people/{removed}"), Value::Null).await;
    assert_says(Browser::new(&server).go("GET /sign-in/github", "").await.1, "was removed");
    visit_as(&home, 6, "Dev-A", ("acme", "active"));
    assert_says(Browser::new(&server).go("GET /sign-in/github", "").await.1, "is taken here");
}

#[tokio::test]
async fn a_callback_counts_only_with_its_state_in_its_own_browser_and_once() {
    let home = Home::new().await;
    let server = with_github(&home, CLIENT_SECRET).await;
    visit_as(&home, 1, "in-org", ("acme", "active"));
    let begin = async |browser: &mut Browser<'_>| {
        let next =
            |response: reqwest::Response| format!("GET {}", response.headers()["location"].to_str().unwrap());
        let authorize = next(browser.step("GET /sign-in/github?next=//other.example", "").await);
        next(browser.step(&authorize, "").await)
    };
    let mut browser = Browser::new(&server);
    let mut victim = Browser::new(&server);
    let callback = begin(&mut browser).await;
    assert_eq!(browser.go(&format!("{callback}0"), "").await.0, 400);
    let callback = begin(&mut browser).await;
    assert_eq!(victim.go(&callback, "").await.0, 400);
    // With a state of its own, another browser still lacks the verifier.
    let own = begin(&mut victim).await;
    let stolen = format!("{}&{}", callback.split_once('&').unwrap().0, own.split_once('&').unwrap().1);
    assert_says(victim.go(&stolen, "").await.1, "bad_verification_code");
    assert_eq!(server.list("/people").await.len(), 1);

    let callback = begin(&mut browser).await;
    assert_eq!(browser.step(&callback, "").await.headers()["location"], "/");
    assert_eq!(browser.go(&callback, "").await.0, 400);
}

#[tokio::test]
async fn an_admin_connects_their_account_and_stays_who_they_were() {
    let home = Home::new().await;
    let server = with_github(&home, CLIENT_SECRET).await;
    visit_as(&home, 1, "in-org", ("acme", "active"));
    Browser::signed_in(&server, &server.token).await.go("GET /sign-in/github?connect=1", "").await;
    let mut later = Browser::new(&server);
    later.go("GET /sign-in/github", "").await;
    let me = later.json("/me").await;
    assert_eq!(me["name"], "dev-a");
    later.go("POST /actions/disconnect-github", &format!("person={}", me["id"].as_str().unwrap())).await;
    assert_eq!(later.json("/me").await["github_login"], Value::Null);
}

#[tokio::test]
async fn a_wrong_secret_or_half_a_set_up_says_so() {
    let home = Home::new().await;
    let ran = home.run(&["serve", "--github-client-id", "x", "--github-client-secret", "y"]).await;
    assert_eq!(ran.code, Some(2));
    assert_says(ran.stderr, "--github-allow");
    let server = with_github(&home, "wrong").await;
    assert_says(Browser::new(&server).go("GET /sign-in/github", "").await.1, "incorrect_client_credentials");
}

#[tokio::test]
async fn behind_a_proxy_links_use_the_public_address_and_every_cookie_is_secure() {
    let home = Home::new().await;
    let server = home.serve(&["--public-url", "https://deck.example.com"]).await;
    let url =
        server.ok("POST /invitations", json!({ "name": "dev-b", "role": "viewer" })).await["url"].clone();
    let code = url.as_str().unwrap().strip_prefix("https://deck.example.com/join?").unwrap();
    let mut browser = Browser::new(&server);
    browser.headers = vec![("host", "deck.example.com"), ("origin", "https://deck.example.com")];
    for _ in 0..2 {
        assert_says(browser.go(&format!("GET /join?{code}"), "").await.1, "dev-a invited you");
    }
    for (line, body) in [("POST /join", code), ("GET /", "")] {
        assert_says(browser.step(line, body).await.headers()["set-cookie"].to_str().unwrap(), "; Secure");
    }
    assert_eq!(browser.json("/me").await["role"], "viewer");
    assert_says(Browser::new(&server).go("POST /join", code).await.1, "was used");

    let link = home.run(&["sign-in-link"]).await.stdout;
    browser.go(&format!("GET {}", link.trim().strip_prefix("https://deck.example.com").unwrap()), "").await;
    assert_eq!(browser.json("/me").await["name"], "dev-a");
}

/// Returns the browser in which the invited person has joined.
async fn invited<'s>(server: &'s Server, name: &str, role: &str) -> Browser<'s> {
    let invitation = server.ok("POST /invitations", json!({ "name": name, "role": role })).await;
    let mut browser = Browser::new(server);
    browser.go("POST /join", invitation["url"].as_str().unwrap().split_once('?').unwrap().1).await;
    browser
}

async fn as_form(browser: &mut Browser<'_>) -> String {
    format!("person={}", browser.json("/me").await["id"].as_str().unwrap())
}

#[tokio::test]
async fn a_viewer_does_not_become_a_member_by_disconnecting() {
    let home = Home::new().await;
    let server = with_github(&home, CLIENT_SECRET).await;
    let mut viewer = invited(&server, "Vera", "viewer").await;
    visit_as(&home, 1, "another-login", ("acme", "active"));
    viewer.go("GET /sign-in/github?connect=1", "").await;
    let person = as_form(&mut viewer).await;
    viewer.go("POST /actions/disconnect-github", &person).await;
    let (status, page) = Browser::new(&server).go("GET /sign-in/github", "").await;
    assert_eq!((status, server.list("/people").await.len()), (403, 2));
    assert_says(page, "was disconnected from Vera");

    viewer.go("GET /sign-in/github?connect=1", "").await;
    let mut later = Browser::new(&server);
    later.go("GET /sign-in/github", "").await;
    assert_eq!(later.json("/me").await["role"], "viewer");
}

#[tokio::test]
async fn a_viewer_does_not_become_a_member_by_passing_over_their_invitation() {
    let home = Home::new().await;
    let server = with_github(&home, CLIENT_SECRET).await;
    let role_of = async |id, login| {
        visit_as(&home, id, login, ("acme", "active"));
        let mut browser = Browser::new(&server);
        browser.go("GET /sign-in/github", "").await;
        browser.json("/me").await["role"].clone()
    };
    server.ok("POST /invitations", json!({ "name": "bob", "role": "viewer" })).await;
    assert_eq!(role_of(1, "Bob").await, "viewer");
    assert_eq!(role_of(2, "nobody-is-unknown").await, "member");

    server.ok("POST /invitations", json!({ "name": "Vera", "role": "viewer" })).await;
    assert_eq!(role_of(3, "veras-login").await, "viewer");
    let mut vera = invited(&server, "Vera", "viewer").await;
    assert_eq!(role_of(4, "or-this-one").await, "viewer");
    visit_as(&home, 5, "vera-herself", ("acme", "active"));
    vera.go("GET /sign-in/github?connect=1", "").await;
    assert_eq!(role_of(6, "newcomer").await, "member");
}

#[tokio::test]
async fn an_admin_lets_a_person_back_in_who_is_then_told_of_each_use() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    let mut browser = invited(&server, "dev-b", "member").await;
    let person = as_form(&mut browser).await;
    assert_says(browser.go("POST /sign-out", "").await.1, "ask an admin for a recovery link");

    let mut admin = Browser::signed_in(&server, &server.token).await;
    assert_says(admin.go("GET /settings/people", "").await.1, "Recovery link");
    let page = admin.go("POST /actions/create-recovery-link", &person).await.1;
    admin.go("POST /recover", &page.split_once("/recover?").unwrap().1[..53]).await;
    let page = admin.go("POST /actions/dismiss-recoveries", "").await.1;
    assert!(page.contains("dev-b") && !page.contains("recovery link"), "{page}");

    let made = server.ok(&format!("POST /people/{}/recovery-link", &person[7..]), Value::Null).await;
    let code = made["url"].as_str().unwrap().split_once("/recover?").unwrap().1;
    for _ in 0..2 {
        assert_says(browser.go(&format!("GET /recover?{code}"), "").await.1, "Sign in as dev-b");
    }
    assert_says(browser.go("POST /recover", code).await.1, "had 2 sign-ins by an admin’s recovery link");
    assert_eq!(Browser::new(&server).go("POST /recover", code).await.0, 404);
    browser.go("POST /actions/dismiss-recoveries", "").await;
    assert_eq!(
        browser.go("GET /settings/access", "").await.1.matches("A link from dev-a was used").count(),
        2
    );
}

#[tokio::test]
async fn the_people_page_says_what_a_lesser_role_ends_and_removal_ends_sharing() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    let member = home.token(&["dev-b", "--role", "member"]).await;
    server.call_as(&member, "PATCH /me/waking", json!({ "state": "on" })).await;
    let id = server.call_as(&member, "PATCH /me", json!({ "shared": true })).await.1["id"].clone();
    let thread = server.call_as(&member, "POST /threads", json!({ "title": "Theirs" })).await.1["id"].clone();
    let id = id.as_str().unwrap();
    let read = format!("GET /threads/{}/messages", thread.as_str().unwrap());

    assert_says(server.page("/settings/people").await, "A change to viewer turns waking off.");
    let change = server.request(reqwest::Method::POST, "/actions/set-role").bearer_auth(&server.token);
    let answer = change.form(&[("person", id), ("role", "viewer")]).send().await.unwrap();
    assert_says(answer.text().await.unwrap(), "Role saved. That turns waking off.");
    assert_eq!(server.call(&read, Value::Null).await.0, 200);
    server.ok(&format!("DELETE /people/{id}"), Value::Null).await;
    assert_eq!(server.call(&read, Value::Null).await.0, 403);
}

#[tokio::test]
async fn another_repository_that_has_rules_already_keeps_them() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    let mut admin = Browser::signed_in(&server, &server.token).await;
    admin
        .go(
            "POST /actions/repo-rules",
            "repo=acme/shop&ignored_checks=lint&adopt_prefixes=codex/&adopt_authors=&review_bots=",
        )
        .await;
    let page = server.page("/settings").await;
    let form = page.split_once("Another repository").unwrap().1.split_once("action=\"").unwrap().1;
    let save = format!("POST {}", form.split('"').next().unwrap());
    for ignored in ["", "codecov"] {
        let fields =
            format!("repo=Acme/Shop&ignored_checks={ignored}&adopt_prefixes=&adopt_authors=&review_bots=");
        assert_eq!(admin.go(&save, &fields).await.0, 200);
    }
    assert_says(server.page("/settings").await, "ignores lint, codecov; adopts codex/");
}
