//! The queue counts what each PR does to its tests.

use super::*;

#[tokio::test]
async fn the_count_is_of_the_present_commit_or_is_not_shown() {
    let review = Review::new().await;
    let counted = async || {
        let queue = review.rig.queue(&review.rig.admin).await;
        queue.items[0].test_changes.map(|counts| counts.in_words())
    };
    let count = async || review.rig.engine.loops().test_counter.count_due().await.unwrap();
    review.shop.commit("cart.test.js", "it('adds', () => {\n  expect(sum()).toBe(2);\n});\n").unwrap();
    review.rebase().await;
    count().await;
    assert_eq!(counted().await, Some(None));

    review.work.commit("cart.test.js", "it.skip('adds', () => {\n  expect(sum()).toBe(2);\n});\n").unwrap();
    review.rig.world().pr(SHOP, 1).files = vec![("cart.test.js".into(), 1, 1)];
    review.push().await;
    assert_eq!(counted().await, None);
    count().await;
    assert_eq!(counted().await, Some(Some("1 test skipped".into())));
}
