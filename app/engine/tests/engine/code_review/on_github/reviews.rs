//! Reviews with their drafts, and threads.

use crewdeck_model::discussion::{AGENTS_ANSWER, Topic};

use super::*;

impl Review {
    async fn topics(&self) -> Vec<Topic> {
        let summary = self.rig.engine.pr_summary(&self.rig.admin, &self.pr).await.unwrap();
        self.rig.engine.explanation(&summary).await.unwrap().discussion.topics
    }

    async fn states(&self) -> Vec<CommentState> {
        self.comments(&self.rig.admin).await.iter().map(|comment| comment.state).collect()
    }

    /// Returns all that was sent to the agent, and all that a notice would bring it.
    async fn for_the_agent(&self) -> String {
        let causes = self.rig.notices().await.into_iter().flat_map(|notice| notice.causes);
        self.rig.said(&self.thread).await + &causes.map(|cause| cause.text).collect::<String>()
    }
}

#[tokio::test]
async fn drafts_become_line_comments_and_those_outside_the_hunks_go_into_the_text() {
    let review = Review::on_github().await;
    let Rig { engine, admin, .. } = &review.rig;
    let browser = review.connected("dev-b").await;
    for (side, first, last, body) in [
        (Side::New, 7, 13, "The whole hunk."),
        (Side::Old, 10, 10, "The old line."),
        (Side::New, 13, 14, "Half outside."),
        (Side::New, 25, 25, "Far away."),
    ] {
        engine.add_comment(admin, &review.pr, review.on(side, first, last), body).await.unwrap();
    }
    engine
        .add_comment(admin, &review.pr, NewComment { head: review.head(), anchor: None }, "In all.")
        .await
        .unwrap();
    let teammate = review.teammate().await;
    review.comment(&teammate, 10, "Not mine to send.").await;

    let written =
        review.write(&browser, review.verdict(ReviewVerdict::RequestChanges, "Close.")).await.unwrap();
    assert_eq!(written.warnings, NOTHING);
    let pr = review.rig.world().pr(SHOP, 1).clone();
    let threads: Vec<_> = pr
        .threads
        .iter()
        .map(|thread| (thread.is_left, thread.start_line, thread.line, &*thread.comments[0].body))
        .collect();
    assert_eq!(threads, [(false, Some(7), 13, "The whole hunk."), (true, None, 10, "The old line.")]);
    assert_eq!(
        pr.reviews[0].body,
        "Close.\n\n#### More comments\n\n**On** `src/cart.js`, lines 13 to 14:\n\nHalf outside.\n\n\
         **On** `src/cart.js`, line 25:\n\nFar away.\n\nIn all."
    );
    assert_eq!(review.states().await, [CommentState::Posted; 5]);
    assert_eq!(engine.pr_summary(admin, &review.pr).await.unwrap().reviewed, Some(review.head()));
    review.tick().await;
    assert_says(review.rig.verdict(&review.thread).await, "changes requested by dev-b");
    assert_says(&review.audited().await[0], "as dev-b, to request changes to acme/shop#1");
}

#[tokio::test]
async fn a_comment_that_github_refuses_or_leaves_out_is_never_dropped() {
    let review = Review::on_github().await;
    let admin = &review.rig.admin;
    let browser = review.connected("dev-b").await;
    review.comment(admin, 10, "One.").await;
    review.comment(admin, 11, "Two.").await;
    review.next_write_meets(Mishap::DroppedThread);
    let written = review.write(&browser, review.verdict(ReviewVerdict::Comment, "")).await.unwrap();
    assert_says(&written.warnings[0], "does not have 1 comment");
    let second_click = review.write(&browser, review.verdict(ReviewVerdict::Comment, "")).await.unwrap();
    assert_eq!((second_click.warnings, review.written().len()), (written.warnings, 1));
    assert_eq!(review.states().await, [CommentState::Posted, CommentState::Draft]);
    review.rig.advance(TimeDelta::minutes(1));
    review.write(&browser, review.verdict(ReviewVerdict::Comment, "")).await.unwrap();
    assert_says(&review.rig.world().pr(SHOP, 1).reviews[1].body, "line 11:\n\nTwo.");

    // GitHub now shows none of the PR's lines.
    review.comment(admin, 12, "Three.").await;
    let head = review.head();
    review.rig.world().pr(SHOP, 1).base_head = head;
    review.write(&browser, review.verdict(ReviewVerdict::Comment, "")).await.unwrap();
    assert_says(&review.rig.world().pr(SHOP, 1).reviews[2].body, "line 12:\n\nThree.");
    assert_eq!(review.states().await, [CommentState::Posted; 3]);
}

#[tokio::test]
async fn a_refusal_says_why_and_keeps_the_drafts() {
    let review = Review::on_github().await;
    let (own, other) = (review.connected("dev-a").await, review.connected("dev-b").await);
    assert_says(
        review.write(&other, review.verdict(ReviewVerdict::Comment, " ")).await.unwrap_err(),
        "Only an approval",
    );
    review.comment(&own, 10, "Round it.").await;
    let approve = review.verdict(ReviewVerdict::Approve, "");
    assert_says(review.write(&own, approve.clone()).await.unwrap_err(), "press Mark reviewed");
    review.rig.world().pr(SHOP, 1).review("dev-b", "PENDING");
    assert_says(review.write(&other, approve.clone()).await.unwrap_err(), "pending review");
    review.rig.world().pr(SHOP, 1).reviews.clear();
    review.rig.world().writes.lacking = vec!["pull_requests".into()];
    assert_says(review.write(&other, approve.clone()).await.unwrap_err(), "Resource not accessible");
    review.rig.world().writes.lacking.clear();
    review.rig.world().pr(SHOP, 1).head = "c".repeat(40);
    assert!(
        matches!(review.write(&other, approve).await, Err(Error::Conflict(why)) if why.contains("now at ccccccc"))
    );
    assert_eq!((review.written().len(), review.states().await), (0, vec![CommentState::Draft]));
}

#[tokio::test]
async fn a_double_click_and_a_lost_answer_each_give_one_review() {
    for mishap in
        [None, Some(Mishap::LostAnswer), Some(Mishap::LostAnswerAndOutage), Some(Mishap::LostRequest)]
    {
        let mut review = Review::on_github().await;
        let browser = review.connected("dev-b").await;
        review.comment(&browser, 10, "Round it.").await;
        review.comment(&browser, 25, "Far away.").await;
        let order = review.verdict(ReviewVerdict::Comment, "");
        if let Some(mishap) = mishap.clone() {
            review.next_write_meets(mishap.clone());
            let first = review.write(&browser, order.clone()).await;
            assert_eq!(first.is_ok(), mishap == Mishap::LostAnswer, "{mishap:?}");
            if first.is_err() {
                assert_eq!(review.states().await, [CommentState::Draft; 2]);
                assert_says(&review.audited().await[0], "no answer came");
            }
            review.rig.world().lasting_fault = None;
            review.rig.restart().await;
            review.rig.advance(TimeDelta::minutes(1));
        }
        let (one, other) = tokio::join!(review.write(&browser, order.clone()), review.write(&browser, order));
        assert!(one.is_ok() && other.is_ok(), "{mishap:?}: {one:?} {other:?}");
        assert_eq!(review.written(), ["dev-b addPullRequestReview"], "{mishap:?}");
        assert_eq!(review.states().await, [CommentState::Posted; 2]);
        let audited = review.audited().await;
        assert_eq!(audited.iter().filter(|words| words.ends_with("which it did")).count(), 1, "{audited:?}");
    }
}

#[tokio::test]
async fn a_comment_reaches_the_agent_once_whether_or_not_it_is_also_sent_there() {
    for (login, to_agent) in [("dev-b", true), ("dev-b", false), ("dev-a", true)] {
        let review = Review::on_github().await;
        review.rig.watch(&review.thread, true).await;
        let browser = review.connected(login).await;
        review.comment(&browser, 10, "Round it.").await;
        review.comment(&browser, 25, "Far away.").await;
        let order = Order::Review {
            head: review.head(),
            verdict: if login == "dev-a" { ReviewVerdict::Comment } else { ReviewVerdict::RequestChanges },
            body: "My summary.".into(),
            to_agent,
        };
        review.write(&browser, order).await.unwrap();
        review.tick().await;
        review.rig.refresh().await;
        assert_eq!(review.runs().await, usize::from(to_agent));
        let told = review.for_the_agent().await;
        for words in ["Round it.", "Far away.", "My summary."] {
            assert_eq!(told.matches(words).count(), 1, "{words} with {to_agent} in {told}");
        }
    }
}

#[tokio::test]
async fn the_agents_answer_is_posted_once_does_not_come_back_to_it_and_the_thread_is_resolved() {
    let review = Review::on_github().await;
    let browser = review.connected("dev-b").await;
    let comment = review.comment(&browser, 10, "Round it.").await;
    let order = Order::Review {
        head: review.head(),
        verdict: ReviewVerdict::Comment,
        body: String::new(),
        to_agent: true,
    };
    review.write(&browser, order).await.unwrap();
    review.answer(&review.rig.admin, &comment).await.unwrap();
    review.tick().await;
    let opening = review.topics().await.remove(0).remarks.remove(0);
    assert_eq!(opening.copy_of, Some(comment.id));

    let reply = |body: &str| Order::Reply { thread: opening.id.clone(), body: body.into() };
    review.next_write_meets(Mishap::LostAnswer);
    for _ in 0..2 {
        review.write(&browser, reply(&format!("{AGENTS_ANSWER} It is done."))).await.unwrap();
    }
    review.tick().await;
    assert_eq!(review.topics().await[0].remarks.len(), 2);
    assert_eq!(review.rig.verdict(&review.thread).await, "reviewer: checks pass, back for a second look");
    review.write(&browser, reply("Not quite.")).await.unwrap();
    review.tick().await;
    assert_eq!(review.rig.verdict(&review.thread).await, "agent: comments by dev-b");

    review.write(&browser, Order::Resolve { thread: opening.id.clone() }).await.unwrap();
    review.tick().await;
    assert_eq!(review.topics().await, []);
    assert_eq!(review.written().len(), 4);
}

#[tokio::test]
async fn a_visit_settles_a_review_that_got_no_answer() {
    let review = Review::on_github().await;
    let browser = review.connected("dev-b").await;
    review.comment(&browser, 10, "Round it.").await;
    review.next_write_meets(Mishap::LostAnswerAndOutage);
    let order = Order::Review {
        head: review.head(),
        verdict: ReviewVerdict::Comment,
        body: "In all.".into(),
        to_agent: true,
    };
    assert_says(review.write(&browser, order).await.unwrap_err(), "not known to have arrived");
    assert_eq!(review.states().await, [CommentState::Draft]);
    assert_eq!(review.rig.engine.pr_summary(&browser, &review.pr).await.unwrap().unanswered_writes.len(), 1);
    review.rig.world().lasting_fault = None;
    review.rig.engine.settle_writes(&browser, &review.pr).await.unwrap();
    assert_eq!((review.states().await, review.runs().await), (vec![CommentState::Sent; 2], 1));
    assert_says(&review.audited().await[0], "which it did");
}

#[tokio::test]
async fn an_approval_is_sent_anew_only_after_another_review_and_starts_no_agent() {
    let review = Review::on_github().await;
    let browser = review.connected("dev-b").await;
    let approve = Order::Review {
        head: review.head(),
        verdict: ReviewVerdict::Approve,
        body: "Good.".into(),
        to_agent: true,
    };
    for _ in 0..2 {
        review.write(&browser, approve.clone()).await.unwrap();
        review.rig.advance(TimeDelta::minutes(1));
    }
    assert_eq!(review.written().len(), 1);
    review.rig.world().pr(SHOP, 1).review_saying("dev-b", "COMMENTED", "Wait.");
    review.write(&browser, approve).await.unwrap();
    assert_eq!((review.written().len(), review.runs().await), (2, 0));
}
