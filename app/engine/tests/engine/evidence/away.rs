//! The night, by crew.

use crewdeck_engine::Caller;
use crewdeck_engine::threads::ThreadChange;
use crewdeck_model::TimeDelta;
use crewdeck_model::person::Role;
use crewdeck_model::pr::PullRequest;

use crate::rig::*;

impl Rig {
    async fn away(&self, caller: &Caller) -> Vec<String> {
        let numbers = |prs: &[PullRequest]| prs.iter().map(|pr| pr.reference.number).collect::<Vec<_>>();
        let mut crews = Vec::new();
        for crew in self.engine.since_away(caller).await.unwrap().crews {
            let needy: Vec<_> = crew.needs_you.iter().map(|thread| thread.title.as_str()).collect();
            let lead = crew.lead.map_or("Nobody".into(), |(_, title)| title);
            let (merged, fixed) = (numbers(&crew.merged), numbers(&crew.fixed));
            crews.push(format!(
                "{lead}: merged {merged:?}, fixed {fixed:?}, needs {needy:?}, {}",
                crew.cost.in_words()
            ));
        }
        crews
    }
}

#[tokio::test]
async fn it_tells_what_happened_since_each_person_caught_up_and_what_is_dealt_with_is_not_new() {
    let mut rig = Rig::new().await;
    let tree = rig.tree_with_pr().await;
    rig.refresh().await;
    let teammate = rig.person("dev-b", Role::Member).await;
    let lead = rig.lead("Checkout").await;
    let fix = rig.on_branch("fix").await.id;
    rig.change(&fix, ThreadChange { lead_id: Some(Some(lead.clone())), ..ThreadChange::default() }).await;
    for worker in [fix, rig.worker(Some(&lead), "broken").await, rig.worker(None, "alone").await] {
        rig.watch(&worker, true).await;
    }
    rig.refresh().await;
    assert_eq!(rig.away(&rig.admin).await, NOTHING);

    rig.advance(TimeDelta::hours(1));
    for number in [1, 2] {
        assert_eq!(rig.news(number, fail).await.len(), 1);
    }
    let mut session = rig.session(&tree.path, "s");
    session.clock = rig.engine.now();
    session.spends("claude-opus-5", 200_000, 0).user("Mend it").assistant("Mended").save().unwrap();
    rig.advance(TimeDelta::hours(1));
    rig.news(1, pass).await;
    rig.world().finish(SHOP, 1, "MERGED");
    rig.world().finish(SHOP, 3, "MERGED");
    rig.refresh().await;

    let alone = "Nobody: merged [3], fixed [], needs [], $0.00";
    assert_eq!(
        rig.away(&rig.admin).await,
        [r#"Checkout: merged [1], fixed [1], needs ["broken"], $1.00"#, alone]
    );
    let notices = rig.notices().await;
    let is_new: Vec<_> = notices.iter().filter(|notice| notice.wakes()).map(|notice| !notice.read).collect();
    assert_eq!(is_new, [false, true]);

    rig.advance(TimeDelta::seconds(5));
    rig.engine.catch_up(&rig.admin, rig.engine.now()).await.unwrap();
    assert_eq!(rig.away(&rig.admin).await, NOTHING);
    assert_eq!(rig.away(&teammate).await, ["Checkout: merged [1], fixed [1], needs [], $0.00", alone]);
}

#[tokio::test]
async fn a_request_for_changes_is_not_new_once_a_push_has_answered_it() {
    let mut rig = Rig::new().await;
    rig.shop().await;
    rig.watch(&rig.worker(None, "fix").await, true).await;
    rig.refresh().await;
    rig.news(1, |pr| _ = pr.review("dev-c", "CHANGES_REQUESTED")).await;
    assert!(!rig.notices().await[0].read);
    rig.news(1, |pr| pr.head = "f".repeat(40)).await;
    assert!(rig.notices().await[0].read);
}

#[tokio::test]
async fn a_merge_fixes_nothing_and_an_outage_hides_nothing() {
    let mut rig = Rig::new().await;
    rig.shop().await;
    for branch in ["merged", "mended", "broken"] {
        rig.watch(&rig.worker(None, branch).await, true).await;
    }
    rig.refresh().await;
    rig.news(2, fail).await;
    rig.advance(TimeDelta::seconds(5));
    rig.engine.catch_up(&rig.admin, rig.engine.now()).await.unwrap();
    rig.advance(TimeDelta::minutes(5));
    for number in [1, 3] {
        rig.news(number, fail).await;
    }
    rig.news(2, pass).await;
    rig.world().finish(SHOP, 1, "MERGED");
    rig.refresh().await;
    let expected = [r#"Nobody: merged [1], fixed [2], needs ["broken"], $0.00"#];
    assert_eq!(rig.away(&rig.admin).await, expected);
    rig.advance(TimeDelta::hours(2));
    assert!(rig.threads().await[2].pr.as_ref().unwrap().current().is_none());
    assert_eq!(rig.away(&rig.admin).await, expected);
}
