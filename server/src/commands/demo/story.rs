//! What goes on happening in the demo. It changes only the stand-in and the leases, as GitHub and the
//! agents would; the engine finds out by itself.

use std::time::Duration;

use crewdeck_engine::Engine;
use crewdeck_standin::github::{GitHub, Pr};

use super::crew::{Crew, approve, checks};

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
    ("feat/guest-checkout", false, |pr| _ = pr.review("dev-c", "CHANGES_REQUESTED")),
];

pub async fn play(standin: GitHub, engine: Engine, crew: Crew) {
    for (branch, runs, happen) in SCENES.into_iter().cycle() {
        tokio::time::sleep(SCENE_LASTS).await;
        standin
            .world()
            .repos
            .iter_mut()
            .flat_map(|repo| &mut repo.prs)
            .filter(|pr| pr.branch == branch)
            .for_each(happen);
        // This fails only when the visitor has trashed the thread.
        let _ =
            engine.put_lease(&crew.admin, &crew.threads[branch], "agent", if runs { 20 } else { 1 }).await;
    }
}

fn push(pr: &mut Pr) {
    pr.head = format!("{}{}", &pr.head[1..], &pr.head[..1]);
    checks(pr, "IN_PROGRESS", "QUEUED");
}
