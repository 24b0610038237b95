//! A refresh of 1,000 PRs, beside one `gh pr view` for each.

use crewdeck_standin::github::{Pr, TOKEN};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::harness::{Home, run};
use crate::polling::{PRS, knowing_all};
use crate::{Figures, cpu};

/// What Crewdeck's poll reads, less the merge queue, which `gh pr view` does not offer.
const FIELDS: &str = "id,number,state,createdAt,closedAt,mergedAt,headRefName,headRefOid,headRepository,author,title,updatedAt,isDraft,baseRefName,mergeable,mergeStateStatus,reviewDecision,latestReviews,statusCheckRollup";
const ROUNDS: usize = 10;

pub async fn gh(figures: &mut Figures) {
    let home = Home::on_sqlite().await;
    let server = knowing_all(&home).await;
    let mut prs = Vec::new();
    for repo in &mut home.github.world().repos {
        repo.prs.iter_mut().step_by(3).for_each(|pr| _ = pr.review("dev-b", "APPROVED"));
        prs.extend(repo.prs.iter().map(|pr| (repo.full_name.clone(), pr.clone())));
    }
    home.github.world().hourly_points = i64::MAX;
    let requests = || std::mem::take(&mut home.github.world().requests).len();
    let cores = std::thread::available_parallelism().unwrap().get();

    // In turns, so that whatever else the machine does falls on both alike.
    let mut our_requests = 0;
    let mut their_requests = 0;
    let ours_before = cpu::of(&server);
    let theirs_before = cpu::of_finished_commands();
    for share in prs.chunks(PRS / ROUNDS) {
        assert_eq!(server.refresh().await["polled"], PRS);
        our_requests = our_requests.max(requests());
        stream::iter(share).for_each_concurrent(cores, |(repo, pr)| view(&home, repo, pr)).await;
        their_requests += requests();
    }
    let ours = (cpu::of(&server) - ours_before) / ROUNDS as f64;
    let theirs = cpu::of_finished_commands() - theirs_before;

    figures.note("requests of `gh pr view` for 1,000 PRs", their_requests as f64);
    figures.at_least("that, over those of a refresh", their_requests as f64 / our_requests as f64, 20.0);
    figures.note("CPU seconds of a refresh", ours);
    figures.note("CPU seconds of `gh pr view` for 1,000 PRs", theirs);
    figures.at_least("that, over those of a refresh", theirs / ours, 100.0);
}

async fn view(home: &Home, repo: &str, pr: &Pr) {
    let mut gh = Command::new(std::env::var_os("GH").expect("scripts/bench sets GH"));
    // gh speaks plain HTTP only to this host. With the stand-in as its proxy, it can reach nothing else.
    gh.args(["pr", "view", &pr.number.to_string(), "--json", FIELDS])
        .args(["--repo", &format!("github.localhost/{repo}")])
        .current_dir(&home.path)
        .env_clear()
        .envs(["HTTP_PROXY", "HTTPS_PROXY"].map(|name| (name, home.github.url())))
        .envs([("GH_TOKEN", TOKEN), ("GH_NO_UPDATE_NOTIFIER", "1"), ("DO_NOT_TRACK", "1")])
        .env("HOME", &home.path);
    let ran = run(&mut gh).await;
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    let answer: Value = serde_json::from_str(&ran.stdout).unwrap();
    for (pointer, expected) in [
        ("/number", json!(pr.number)),
        ("/title", json!(pr.title)),
        ("/state", json!(pr.state)),
        ("/author/login", json!(pr.author)),
        ("/headRefOid", json!(pr.head)),
        ("/mergeable", json!(pr.mergeable)),
        ("/reviewDecision", json!(pr.decision)),
        ("/latestReviews/0/state", json!(pr.reviews.first().map(|review| &review.state))),
        ("/statusCheckRollup/0/conclusion", json!(pr.checks[0].result)),
    ] {
        assert_eq!(answer.pointer(pointer).unwrap_or(&Value::Null), &expected, "{pointer} in {answer}");
    }
}
