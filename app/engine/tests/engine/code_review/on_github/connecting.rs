//! Whose browser can write, and for how long.

use super::*;

#[tokio::test]
async fn a_token_works_only_with_its_session_and_its_key_and_ends_with_the_session() {
    let mut review = Review::on_github().await;
    let browser = review.browser(&review.rig.admin, "one").await;
    let pasted = TokenSource::Pasted(format!(" {}\n", token_of("dev-b")).into());
    let connected = review.rig.engine.connect_github(&browser, None, pasted).await.unwrap();
    assert_eq!((&*connected.host, &*connected.login), ("github.com", "dev-b"));
    let key = Some(connected.browser_key);
    review.rig.restart().await;

    let approve = review.verdict(ReviewVerdict::Approve, "");
    let other_session = review.browser(&review.rig.admin, "two").await;
    for refused in [
        browser.clone(),
        browser.clone().with_browser_key(Some("0".repeat(64).into())),
        other_session.with_browser_key(key.clone()),
        review.rig.admin.clone().with_browser_key(key.clone()),
    ] {
        assert!(matches!(review.write(&refused, approve.clone()).await, Err(Error::Forbidden(_))));
    }
    assert_eq!(review.written(), NOTHING);

    let browser = browser.with_browser_key(key);
    review.write(&browser, approve).await.unwrap();
    review.rig.engine.end_session("one").await.unwrap();
    review.browser(&review.rig.admin, "one").await;
    assert_says(review.write(&browser, review.merge()).await.unwrap_err(), "not connected");
    assert_eq!(review.written(), ["dev-b addPullRequestReview"]);
}

#[tokio::test]
async fn a_token_that_cannot_write_is_refused_with_what_it_lacks() {
    let review = Review::on_github().await;
    let Rig { engine, admin, .. } = &review.rig;
    let browser = review.browser(admin, "one").await;
    let refusal = async |caller: &Caller, host, token: &str| {
        engine.connect_github(caller, host, TokenSource::Pasted(token.into())).await.err().unwrap()
    };
    let good = token_of("dev-b");
    assert_says(refusal(&browser, None, "wrong").await, "does not accept that token");
    assert_says(refusal(&browser, None, "two words").await, "no GitHub token");
    assert_says(refusal(&browser, Some("stranger.example"), &good).await, "not a GitHub host");
    assert_says(refusal(admin, None, &good).await, "An API token cannot");
    let viewer = review.browser(&review.rig.person("dev-v", Role::Viewer).await, "viewer").await;
    assert_says(refusal(&viewer, None, &good).await, "Only a member");
    review.rig.world().scopes = "read:org".into();
    assert_says(refusal(&browser, None, &good).await, "lacks the scope `repo`");

    review.rig.world().scopes = "repo".into();
    let browser = review.connected("dev-b").await;
    review.rig.world().writes.lacking = vec!["pull_requests".into(), "contents".into()];
    let approve = review.verdict(ReviewVerdict::Approve, "");
    assert_says(
        review.write(&browser, approve.clone()).await.unwrap_err(),
        "write access to Pull requests in acme/shop",
    );
    assert_says(review.write(&browser, review.merge()).await.unwrap_err(), "write access to Contents");
    review.rig.world().revoked.push("dev-b".into());
    assert_says(review.write(&browser, approve).await.unwrap_err(), "expired or was revoked");
    assert_eq!(engine.pr_summary(&browser, &review.pr).await.unwrap().connected_as, None);
}
