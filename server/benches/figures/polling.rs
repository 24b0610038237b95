//! What a refresh of 1,000 PRs costs in requests.

use crewdeck_model::TimeDelta;
use crewdeck_standin::github::Pr;
use serde_json::json;

use crate::Figures;
use crate::harness::{Home, Server};

pub const PRS: usize = 1_000;
const REPOS: usize = 20;

/// Opens the `n`th PR, two days ago, and gives its URL.
pub fn open(home: &Home, n: usize) -> String {
    let repo = format!("acme/repo-{}", n % REPOS);
    let mut world = home.github.world();
    let pr = world.open(&repo, &format!("work-{n}"));
    pr.created_at -= TimeDelta::days(2);
    format!("https://github.com/{repo}/pull/{}", pr.number)
}

pub fn change(home: &Home, n: usize, change: impl FnOnce(&mut Pr)) {
    change(&mut home.github.world().repos[n % REPOS].prs[n / REPOS]);
}

/// A server that has read all the PRs once. One in seven fails.
pub async fn knowing_all(home: &Home) -> Server {
    let server = home.serve(&[]).await;
    for n in 0..PRS {
        server.create(json!({ "title": "Work", "pr_url": open(home, n) })).await;
    }
    (0..PRS).step_by(7).for_each(|n| change(home, n, |pr| _ = pr.set_checks(&[("test", "FAILURE")])));
    server.refresh().await;
    home.github.world().requests.clear();
    server
}

pub async fn refresh(figures: &mut Figures) {
    let home = Home::on_sqlite().await;
    let server = knowing_all(&home).await;
    assert_eq!(server.refresh().await["polled"], PRS);
    let world = home.github.world();
    figures.at_most("requests to refresh 1,000 known open PRs", world.requests.len() as f64, 45.0);
    figures.at_most("requests in flight at once", world.most_in_flight as f64, 1.0);
}
