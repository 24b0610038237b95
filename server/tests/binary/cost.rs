//! `crewdeck cost`, and the same figures as a file.

use crewdeck_standin::git::Checkout;
use crewdeck_standin::transcript::Transcript;
use reqwest::Method;
use serde_json::json;

use crate::harness::{Home, assert_says};

#[tokio::test]
async fn the_terminal_the_route_and_the_file_agree_and_no_cell_is_a_formula() {
    let home = Home::new().await;
    let shop = Checkout::init(&home.path.join("shop"), None).unwrap();
    let mut session = Transcript::new(&home.path, &shop.path, "s");
    session.user("=1+1;@SUM(A1), \"é\"").spends("claude-opus-5", 300_000, 0).assistant("One");
    session.spends("-house", 7, 1).assistant("Two").save().unwrap();
    let server = home.serve(&["--repo", shop.path.to_str().unwrap()]).await;
    server.refresh().await;

    let by_model = home.run(&["cost", "--by", "model"]).await;
    let rows: Vec<_> =
        by_model.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(
        rows[1..4],
        [
            "claude-opus-5 $1.50 300,000 0 0 0",
            "-house unpriced 7 1 0 0",
            "Total $1.50 + unpriced 300,007 1 0 0"
        ]
    );
    assert_says(by_model.stderr, "-house");
    assert_eq!(server.get("/cost").await["total"]["cost_usd"], 1.5);

    let file = home.run(&["cost", "--csv"]).await.stdout;
    assert_says(&file, r#""'=1+1;'@SUM(A1), ""é""""#);
    assert_says(&file, r#""'-house","","no_pr",7,1,0,0,"unpriced""#);
    let served =
        server.request(Method::GET, "/api/v1/cost.csv").bearer_auth(&server.token).send().await.unwrap();
    assert_eq!(served.bytes().await.unwrap(), file.as_bytes());

    assert_says(home.run(&["cost", "--days", "0"]).await.stderr, "366");
    assert_eq!(server.call("PUT /me/budget", json!({ "per_day_usd": -1 })).await.0, 422);
}
