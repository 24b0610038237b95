//! Merging, and what is shown before and after.

use crewdeck_engine::github_writes::Merging;
use crewdeck_model::write::Write;

use super::*;

impl Review {
    async fn approved() -> (Self, Caller) {
        let review = Self::on_github().await;
        review.rig.news(1, approve).await;
        let browser = review.connected("dev-b").await;
        (review, browser)
    }

    async fn merging(&self, caller: &Caller, is_redraw: bool) -> Merging {
        let summary = self.rig.engine.pr_summary(caller, &self.pr).await.unwrap();
        self.rig.engine.merging(caller, &summary, is_redraw).await.unwrap()
    }
}

#[tokio::test]
async fn a_push_or_another_base_between_reading_and_merging_merges_nothing() {
    let (review, browser) = Review::approved().await;
    let (order, shown) = (review.merge(), review.head());
    review.rig.world().pr(SHOP, 1).base = "release".into();
    assert_says(review.write(&browser, order.clone()).await.unwrap_err(), "now goes into \"release\"");
    review.rig.world().pr(SHOP, 1).base = "main".into();
    review.next_write_meets(Mishap::Push("c".repeat(40)));
    for cause in ["Head branch was modified", "now at ccccccc"] {
        let refusal = review.write(&browser, order.clone()).await;
        assert!(matches!(&refusal, Err(Error::Conflict(why)) if why.contains(cause)), "{refusal:?}");
    }
    review.tick().await;
    assert_ne!(review.rig.status(&review.thread).await.head, shown);
    assert!(matches!(review.write(&browser, order).await, Err(Error::Conflict(_))));
    assert_eq!(review.written(), NOTHING);
}

#[tokio::test]
async fn a_double_click_and_a_lost_answer_each_give_one_merge() {
    for mishap in [None, Some(Mishap::LostAnswer), Some(Mishap::LostAnswerAndOutage)] {
        let (review, browser) = Review::approved().await;
        if let Some(mishap) = mishap {
            review.next_write_meets(mishap.clone());
            assert_eq!(review.write(&browser, review.merge()).await.is_ok(), mishap == Mishap::LostAnswer);
            review.rig.world().lasting_fault = None;
        }
        let (one, other) =
            tokio::join!(review.write(&browser, review.merge()), review.write(&browser, review.merge()));
        assert!(one.is_ok() && other.is_ok(), "{one:?} {other:?}");
        assert_eq!(review.written(), ["dev-b mergePullRequest"]);
        let words = format!(
            "asked GitHub, as dev-b, to merge acme/shop#1 at {} (squash), which it did",
            &review.head()[..7]
        );
        assert_eq!(review.audited().await, [words]);
    }
}

#[tokio::test]
async fn the_repositorys_rules_decide_the_method_the_queue_and_auto_merge() {
    let (review, browser) = Review::approved().await;
    review.rig.world().repo(SHOP).forbidden_methods = vec!["SQUASH".into()];
    assert_says(review.write(&browser, review.merge()).await.unwrap_err(), "It allows: merge, rebase");
    review.rig.world().repo(SHOP).forbidden_methods.clear();

    review.rig.world().pr(SHOP, 1).in_stack = true;
    assert!(review.merging(&browser, false).await.offer.unwrap().unwrap().is_in_a_stack);
    assert_says(
        review.write(&browser, review.merge()).await.unwrap_err(),
        "every pull request below it, so do it at https://",
    );
    review.rig.world().pr(SHOP, 1).in_stack = false;

    review.rig.world().pr(SHOP, 1).merge_state = "BLOCKED".into();
    assert_says(
        review.write(&browser, review.merge()).await.unwrap_err(),
        "GitHub refused: Repository rule violations",
    );
    review.rig.world().repo(SHOP).allows_auto_merge = true;
    let later =
        Order::Merge { head: review.head(), base: None, method: MergeMethod::Rebase, when_ready: true };
    for order in [later.clone(), Order::StopAutoMerge, later, Order::StopAutoMerge] {
        review.write(&browser, order).await.unwrap();
    }
    assert_eq!(review.written().len(), 4);

    review.rig.world().pr(SHOP, 1).merge_state = "CLEAN".into();
    review.rig.world().repo(SHOP).has_merge_queue = true;
    assert_eq!(
        review.write(&browser, review.merge()).await.unwrap().write,
        Write::Enqueue { head: review.head() }
    );
    review.tick().await;
    assert_eq!(review.rig.verdict(&review.thread).await, "waiting: in the merge queue");
    review.rig.world().pr(SHOP, 1).queued = false;
    review.write(&browser, review.merge()).await.unwrap();
    assert!(review.rig.world().pr(SHOP, 1).queued);
}

#[tokio::test]
async fn it_names_what_is_open_before_and_what_conflicts_after() {
    let (review, browser) = Review::approved().await;
    assert_eq!(review.merging(&browser, false).await.concerns, NOTHING);
    let asked = review.rig.world().requests.len();
    review.merging(&browser, true).await;
    assert_eq!(review.rig.world().requests.len(), asked, "a redraw asked GitHub");

    for branch in ["clashes", "apart"] {
        review.rig.worker(None, branch).await;
    }
    review.rig.world().pr(SHOP, 2).review("dev-c", "APPROVED").conflicts_with = vec![1];
    approve(review.rig.world().pr(SHOP, 3));
    review.comment(&browser, 10, "Hm.").await;
    review.rig.news(1, |pr| fail(pr.open_thread("dev-c", CART, 10, "Why?"))).await;
    assert_eq!(
        review.merging(&browser, false).await.concerns,
        ["Failing: test.", "1 unresolved thread on GitHub.", "You have 1 draft that you have not sent."]
    );

    review.rig.advance(TimeDelta::seconds(1));
    review.write(&browser, review.merge()).await.unwrap();
    review.tick().await;
    let Merging { aftermath, next, .. } = review.merging(&browser, false).await;
    let aftermath = aftermath.unwrap();
    assert_eq!(aftermath.conflicting.iter().map(|item| item.pr.reference.number).collect::<Vec<_>>(), [2]);
    assert_eq!((aftermath.clean, aftermath.unknown, next.unwrap().pr.reference.number), (1, 0, 3));
}
