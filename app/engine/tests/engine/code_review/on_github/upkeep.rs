//! Re-running failed jobs, marking a PR ready, and updating its branch.

use super::*;

#[tokio::test]
async fn failed_jobs_run_again_once_and_only_after_their_run_has_ended() {
    let review = Review::on_github().await;
    let browser = review.connected("dev-b").await;
    let rerun = async || review.rig.engine.rerun_failed_jobs(&browser, &review.pr, &review.head()).await;
    assert_says(rerun().await.unwrap_err(), "nothing to re-run");
    review.rig.news(1, |pr| _ = pr.set_checks(&[("test", "FAILURE"), ("lint", "IN_PROGRESS")])).await;
    assert_says(rerun().await.unwrap_err(), "still running");
    review.rig.news(1, |pr| _ = pr.set_checks(&[("test", "FAILURE"), ("lint", "FAILURE")])).await;
    review.rig.world().writes.lacking = vec!["actions".into()];
    assert_says(rerun().await.unwrap_err(), "write access to Actions");
    review.rig.world().writes.lacking.clear();

    review.next_write_meets(Mishap::LostAnswer);
    let (one, other) = tokio::join!(rerun(), rerun());
    assert!(one.is_ok() && other.is_ok(), "{one:?} {other:?}");
    assert_eq!(review.written(), ["dev-b rerun-failed-jobs"]);
    review.tick().await;
    assert_says(review.rig.verdict(&review.thread).await, "checks running");
    review.rig.news(1, fail).await;
    rerun().await.unwrap();
    assert_eq!(review.written().len(), 2);
}

#[tokio::test]
async fn a_draft_is_marked_ready_and_a_branch_is_updated_once() {
    let review = Review::on_github().await;
    let browser = review.connected("dev-b").await;
    review.rig.news(1, |pr| pr.draft = true).await;
    let head = review.head();
    for order in [Order::MarkReady { head: head.clone() }, Order::UpdateBranch { head: head.clone() }] {
        review.next_write_meets(Mishap::LostAnswer);
        for _ in 0..2 {
            review.write(&browser, order.clone()).await.unwrap();
        }
    }
    assert_eq!(review.written(), ["dev-b markPullRequestReadyForReview", "dev-b updatePullRequestBranch"]);
    review.tick().await;
    let status = review.rig.status(&review.thread).await;
    assert!(!status.draft && status.head != head);
}
