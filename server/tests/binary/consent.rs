//! The gate, through HTTP: what it says, what is stored, and what the browser keeps.

use serde_json::{Value, json};

use crate::harness::{Browser, Home, assert_says};

const VIEW: &str = r#"{"kind":"page","name":"board","milliseconds":40}"#;
const GPC: (&str, &str) = ("sec-gpc", "1");

fn from(country: &'static str) -> (&'static str, &'static str) {
    ("cf-ipcountry", country)
}

impl Browser<'_> {
    async fn answer(&mut self, answer: Option<&str>) {
        assert_eq!(self.go("PUT /api/v1/consent", &json!({ "answer": answer }).to_string()).await.0, 200);
    }

    /// How many events are stored, and whether this browser has an identifier.
    async fn traces(&mut self) -> (usize, bool) {
        let events = self.json("/me/export").await["events"].as_array().unwrap().len();
        (events, self.cookies.keys().any(|name| name.ends_with("-measure")))
    }
}

#[tokio::test]
async fn each_row_of_the_table_decides_the_route_the_banner_and_what_is_stored() {
    let home = Home::new().await;
    let server = home.serve(&["--country-header", "CF-IPCountry", "--ask-country", "ch"]).await;
    let mut viewer = Browser::signed_in(&server, &home.token(&["dev-b", "--role", "viewer"]).await).await;
    for (headers, answer, measure, ask) in [
        (vec![from("US")], None, true, false),
        (vec![from("DE")], None, false, true),
        (vec![from("GB")], None, false, true),
        (vec![from("JE")], None, false, true),
        (vec![from("XX")], None, false, true),
        (vec![], None, false, true),
        (vec![from("US")], Some("denied"), false, false),
        (vec![GPC, from("US")], None, false, false),
        (vec![GPC, from("US")], Some("granted"), true, false),
        (vec![GPC, from("DE")], Some("granted"), true, false),
        (vec![GPC, from("DE")], None, false, false),
        (vec![("dnt", "1"), from("US")], None, true, false),
        (vec![("dnt", "1"), from("DE")], None, false, true),
        (vec![("sec-gpc", "0"), from("US")], None, true, false),
        (vec![("sec-gpc", "0"), GPC, from("US")], None, false, false),
        (vec![("x-vercel-ip-country", "US")], None, false, true),
        (vec![from("US"), from("DE")], None, false, true),
        (vec![from("CH")], None, false, true),
    ] {
        viewer.headers = headers.clone();
        viewer.answer(Some("denied")).await;
        viewer.answer(answer).await;
        assert_eq!(
            viewer.json("/consent").await,
            json!({ "measure": measure, "ask": ask, "answer": answer }),
            "{headers:?}"
        );
        assert_eq!(viewer.go("GET /", "").await.1.contains("May Crewdeck count"), ask, "{headers:?}");
        assert_eq!(viewer.go("POST /usage", VIEW).await.0, if measure { 204 } else { 409 });
        assert_eq!(viewer.traces().await, (usize::from(measure), measure), "{headers:?}");
    }
}

#[tokio::test]
async fn with_no_header_named_everyone_is_asked_and_an_answer_is_one_person_s() {
    let home = Home::new().await;
    let server = home.serve(&[]).await;
    let mut other = Browser::signed_in(&server, &home.token(&["dev-b"]).await).await;
    other.headers = vec![from("US")];
    assert_eq!(server.ok("PUT /consent", json!({ "answer": "granted" })).await["measure"], true);
    assert_eq!(other.json("/consent").await, json!({ "measure": false, "ask": true, "answer": null }));
    for body in [json!({}), json!({ "answer": "yes" })] {
        assert_eq!(server.call("PUT /consent", body).await.0, 422);
    }
    assert_eq!(server.get("/consent").await["answer"], "granted");
    let (status, support) = Browser::new(&server).go("GET /.well-known/gpc.json", "").await;
    assert_eq!((status, &serde_json::from_str::<Value>(&support).unwrap()["gpc"]), (200, &json!(true)));
}

#[tokio::test]
async fn gpc_removes_the_identifier_and_declining_also_the_events() {
    let home = Home::new().await;
    let server = home.serve(&["--country-header", "CF-IPCountry"]).await;
    let mut browser = Browser::signed_in(&server, &server.token).await;
    browser.headers = vec![from("US")];
    browser.go("POST /usage", VIEW).await;
    for smuggled in
        [r#"{"kind":"page","name":"Fix cart"}"#, r#"{"kind":"page","name":"board","title":"Fix cart"}"#]
    {
        assert_eq!(browser.go("POST /usage", smuggled).await.0, 422);
    }
    assert_eq!(browser.traces().await, (1, true));
    assert_says(browser.go("GET /settings/usage", "").await.1, "40 ms");
    browser.headers.push(GPC);
    assert_eq!(browser.traces().await, (1, false));
    browser.headers.pop();
    browser.go("POST /usage", VIEW).await;
    browser.step("POST /actions/consent", "answer=denied").await;
    assert!(!browser.cookies.keys().any(|name| name.ends_with("-measure")));
    assert_eq!(browser.traces().await, (0, false));
}
