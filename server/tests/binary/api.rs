//! The JSON API's names and refusals.

use std::time::Duration;

use crewdeck_standin::git::Checkout;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::*;

/// Replaces what differs from run to run by its kind.
fn masked(value: &Value, home: &Home) -> Value {
    match value {
        Value::Object(fields) => fields
            .iter()
            .map(|(name, value)| {
                (
                    name.clone(),
                    if ["host", "bytes", "build_bytes", "inspected"].contains(&name.as_str()) {
                        json!("…")
                    } else {
                        masked(value, home)
                    },
                )
            })
            .collect(),
        Value::Array(items) => items.iter().map(|item| masked(item, home)).collect(),
        Value::String(text) if text.ends_with('Z') && chrono::DateTime::parse_from_rfc3339(text).is_ok() => {
            json!("TIME")
        }
        Value::String(text) => {
            let text = text.replace(home.path.to_str().unwrap(), "HOME");
            json!(
                text.split(' ')
                    .map(|word| if word.len() == 16 && word.as_bytes()[1] == b'-' { "ID" } else { word })
                    .collect::<Vec<_>>()
                    .join(" ")
            )
        }
        other => other.clone(),
    }
}

#[tokio::test]
async fn threads_notices_and_worktrees_have_these_fields() {
    let home = Home::new().await;
    let shop = Checkout::init(&home.path.join("shop"), Some("https://github.com/acme/shop.git")).unwrap();
    shop.add_worktree(&home.path.join("shop-cart"), "fix/cart").unwrap();
    home.github.world().open(SHOP, "fix/cart").set_checks(&[("test", "FAILURE")]).review("dev-b", "APPROVED");
    let server = home.serve(&["--repo", "shop"]).await;
    let report = server.refresh().await;
    let lead = server.create(json!({ "title": "Lead" })).await;
    let worker = server.list("/threads").await[0]["id"].clone();
    server
        .ok(
            &format!("PATCH /threads/{}", worker.as_str().unwrap()),
            json!({ "title": "Fix cart totals", "lead_id": lead }),
        )
        .await;
    let unread = server
        .call(
            "POST /threads",
            json!({ "title": "Not read yet", "pr_url": " HTTPS://github.com/acme/shop/pull/2/files#top " }),
        )
        .await;
    home.github.world().open(SHOP, "other");
    server.refresh().await;

    let notices = server.get(&format!("/notices?to={lead}")).await;
    assert_eq!((unread.0.as_u16(), &notices["items"][0]["about"]), (201, &worker));
    let answers = json!({ "refresh": report, "created": unread.1, "thread": server.list("/threads").await[0], "notices": notices, "worktrees": server.get("/worktrees").await });
    insta::assert_snapshot!(serde_json::to_string_pretty(&masked(&answers, &home)).unwrap());
}

#[tokio::test]
async fn a_patch_changes_what_it_names_and_null_clears() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    let lead = server.create(json!({ "title": "Lead" })).await;
    let path = format!("/threads/{}", server.worker(&home, Some(&lead), "fix").await);
    let patch = async |change| {
        let thread = server.ok(&format!("PATCH {path}"), change).await;
        json!([
            thread["lead_id"] == lead,
            thread["pr"]["number"],
            thread["archived"],
            thread["settled"],
            thread["watched"]
        ])
    };
    assert_eq!(patch(json!({})).await, json!([true, 1, false, false, true]));
    assert_eq!(
        patch(json!({ "archived": true, "settled": true, "watched": false })).await,
        json!([true, 1, true, true, false])
    );
    assert_eq!(
        patch(json!({ "lead_id": null, "pr_url": null, "settled": null })).await,
        json!([false, null, true, false, false])
    );

    server.ok(&format!("PUT {path}/leases/ci"), json!({ "ttl_seconds": 600 })).await;
    assert_eq!(server.get("/threads?running=true").await["items"][0]["title"], "fix");
    server.ok(&format!("DELETE {path}/leases/ci"), Value::Null).await;
    assert_eq!(server.get(&path).await["running"], false);

    server.ok(&format!("DELETE {path}"), Value::Null).await;
    assert_eq!(
        (
            server.call(&format!("GET {path}"), Value::Null).await.0.as_u16(),
            server.list("/threads").await.len()
        ),
        (404, 1)
    );
    assert_eq!(server.ok(&format!("POST {path}/restore"), Value::Null).await["title"], "fix");
}

#[tokio::test]
async fn bad_requests_are_problems_that_name_the_cause_and_store_nothing() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    for (line, body, status, cause) in [
        ("POST /threads", json!([]), 400, "must be a JSON object"),
        ("POST /threads", Value::Null, 400, "must be a JSON object"),
        ("POST /threads", json!({}), 422, "missing field `title`"),
        ("POST /threads", json!({ "title": 7 }), 422, "title: invalid type"),
        ("POST /threads", json!({ "title": "a", "lead": "t-1" }), 422, "unknown field `lead`"),
        ("POST /threads", json!({ "title": "a", "lead_id": "t-1" }), 422, "to be the lead"),
        ("POST /threads", json!({ "title": "a".repeat(1 << 20) }), 413, "the limit is 1 MB"),
        ("GET /threads?limit=1001", Value::Null, 422, "from 1 to 1000"),
        ("GET /threads?limit=many", Value::Null, 400, "limit: invalid digit"),
        ("GET /notices?cursor=x", Value::Null, 422, "is not a cursor"),
        ("GET /notices?to=t-1", Value::Null, 404, "no thread"),
        ("GET /threads/%00", Value::Null, 404, "no thread"),
        ("GET /threads/%ff", Value::Null, 400, "The path does not fit"),
        ("PUT /threads", Value::Null, 405, "does not take that method"),
        ("GET /nothing", Value::Null, 404, "nothing at this address"),
    ] {
        let (got, problem) = server.call(line, body).await;
        assert_eq!((got.as_u16(), &problem["status"]), (status, &json!(status)), "{line}: {problem}");
        assert_says(&problem["detail"], cause);
    }
    assert_eq!(server.get("/threads").await, json!({ "items": [], "next": null }));
}

#[tokio::test]
async fn every_route_in_the_openapi_document_exists_and_needs_a_token() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    let document = server.get("/openapi.json").await;
    let mut routes = Vec::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys() {
            let method = method.to_uppercase();
            let path = path.strip_prefix("/api/v1").unwrap();
            let line = format!("{method} {}", path.replace(['{', '}'], ""));
            assert_eq!(server.call_as("wrong", &line, Value::Null).await.0, 401, "{line}");
            assert!(
                !server.call(&line, Value::Null).await.1["detail"]
                    .to_string()
                    .contains("nothing at this address"),
                "{line}"
            );
            routes.push(format!("{method} {path}"));
        }
    }
    insta::assert_snapshot!(routes.join("\n"));
    assert_eq!(server.request(Method::GET, "/healthz").send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn a_thread_keeps_its_page_while_it_goes_into_the_trash() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    let path = format!("/threads/{}", server.create(json!({ "title": "Fickle" })).await);
    for delay in 0..30 {
        let page = server.request(Method::GET, &path).bearer_auth(&server.token).send();
        let trash = async {
            tokio::time::sleep(Duration::from_micros(delay * 300)).await;
            server.ok(&format!("DELETE {path}"), Value::Null).await;
        };
        assert_eq!(tokio::join!(page, trash).0.unwrap().status(), 200);
        server.ok(&format!("POST {path}/restore"), Value::Null).await;
    }
}
