//! What goes on happening in the demo. It changes only the stand-in and the leases, as GitHub and the
//! agents would; the engine finds out by itself.

use crewdeck_standin::git::Checkout;
use std::time::Duration;

use crewdeck_engine::Engine;
use crewdeck_standin::github::{GitHub, Pr};

use super::crew::{Crew, approve, checks, describe_push, object};

const SCENE_LASTS: Duration = Duration::from_secs(10);

/// A branch, whether its worker runs during the scene, and what happens to its PR.
type Scene = (&'static str, bool, fn(&mut Pr));

/// It ends where it began, but for the one merge.
const SCENES: [Scene; 12] = [
    ("fix/cart-totals", true, push),
    ("feat/order-summary", true, push),
    ("fix/cart-totals", false, |pr| checks(pr, "SUCCESS", "SUCCESS")),
    ("fix/webhook-retry", false, |pr| {
        (pr.state, pr.finished_at) = ("MERGED".into(), pr.finished_at.or(Some(chrono::Utc::now())))
    }),
    ("feat/order-summary", false, |pr| checks(pr, "SUCCESS", "SUCCESS")),
    ("feat/refund-keys", true, |pr| pr.mergeable = "MERGEABLE".into()),
    ("feat/guest-checkout", true, push),
    ("feat/guest-checkout", false, |pr| {
        checks(pr, "SUCCESS", "SUCCESS");
        approve(pr);
    }),
    ("fix/cart-totals", true, push),
    ("fix/cart-totals", false, |pr| checks(pr, "FAILURE", "FAILURE")),
    ("feat/refund-keys", false, |pr| pr.mergeable = "CONFLICTING".into()),
    ("feat/guest-checkout", false, object),
];

pub async fn play(standin: GitHub, engine: Engine, crew: Crew) {
    for (branch, runs, happen) in SCENES.into_iter().cycle() {
        tokio::time::sleep(SCENE_LASTS).await;
        let found = standin.world().repos.iter().find_map(|repo| {
            let pr = repo.prs.iter().find(|pr| pr.branch == branch)?;
            Some((repo.full_name.clone(), pr.clone()))
        });
        let Some((repo, mut pr)) = found else { continue };
        happen(&mut pr);
        if runs && pr.checks.iter().any(|check| check.result == "QUEUED") {
            // This fails only when the demo's folder is gone.
            let _ = commit_on(&mut pr, &crew.on_github[repo.as_str()]);
        }
        let number = pr.number;
        *standin.world().pr(&repo, number) = pr;
        // This fails only when the visitor has trashed the thread.
        let _ =
            engine.put_lease(&crew.admin, &crew.threads[branch], "agent", if runs { 20 } else { 1 }).await;
    }
}

/// Checks that are queued while the worker runs stand for a push, and [`play`] makes its commit.
fn push(pr: &mut Pr) {
    checks(pr, "IN_PROGRESS", "QUEUED");
}

/// Adds a market to the PR's module.
fn commit_on(pr: &mut Pr, repo: &Checkout) -> anyhow::Result<()> {
    let file = format!("src/{}.ts", pr.branch.rsplit('/').next().unwrap_or_default());
    repo.git(["switch", "--quiet", "--detach", &pr.head])?;
    let text = std::fs::read_to_string(repo.path.join(&file))?;
    let changed =
        if text.contains("'pl'") { text.replace("  'pl',\n", "") } else { text.replace("];", "  'pl',\n];") };
    repo.commit(&file, &changed)?;
    describe_push(pr, repo)
}
