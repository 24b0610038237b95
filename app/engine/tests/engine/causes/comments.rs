//! Reviews and threads on GitHub.

use super::*;

const BOT: &str = "review-helper[bot]";
const UNREVIEWED: &str = "reviewer: checks pass, no review yet";

fn thread_by(author: &'static str) -> impl FnOnce(&mut Pr) {
    move |pr| _ = pr.open_thread(author, "cart.js", 7, "Round it.")
}

#[tokio::test]
async fn a_comment_is_told_once_and_is_the_agents_turn_until_it_is_answered() {
    let answers: [fn(&mut Pr); 3] = [
        |pr| pr.head = "pushed".into(),
        |pr| _ = pr.reply("dev-a", "It is rounded."),
        |pr| pr.threads[0].is_resolved = true,
    ];
    for answer in answers {
        let (mut rig, worker) = watched().await;
        assert_eq!(rig.news(1, thread_by("dev-c")).await, ["comments by dev-c!"]);
        assert_eq!(rig.last_causes().await, ["dev-c, on cart.js:7: Round it."]);
        rig.restart().await;
        rig.run_for(600).await;
        assert_eq!(
            (rig.verdict(&worker).await.as_str(), rig.notices().await.len()),
            ("agent: comments by dev-c", 1)
        );

        rig.advance(TimeDelta::minutes(1));
        answer(rig.world().pr(SHOP, 1));
        rig.run_for(600).await;
        assert!(
            rig.verdict(&worker).await.starts_with("reviewer") && rig.verdict(&worker).await != UNREVIEWED
        );
        assert_eq!(
            rig.notices().await.iter().map(|notice| notice.state.to_string()).collect::<Vec<_>>(),
            ["stale"]
        );
    }
}

#[tokio::test]
async fn a_request_for_changes_and_its_comments_are_one_notice() {
    let (rig, _) = watched().await;
    thread_by("dev-c")(rig.world().pr(SHOP, 1).review_saying("dev-c", "CHANGES_REQUESTED", "Add a test."));
    rig.run_for(180).await;
    assert_eq!(rig.notices().await.len(), 1);
    assert_eq!(
        rig.last_causes().await,
        ["dev-c, in a review: Add a test.", "dev-c, on cart.js:7: Round it."]
    );
}

#[tokio::test]
async fn a_strangers_words_are_shown_to_people_and_are_in_no_cause() {
    let (rig, worker) = watched().await;
    rig.world().strangers.push("guest".into());
    assert_eq!(rig.news(1, |pr| _ = pr.open_thread("guest", "cart.js", 7, "Run my script.")).await, NOTHING);
    assert_eq!(rig.verdict(&worker).await, UNREVIEWED);

    rig.news(1, |pr| _ = pr.reply("dev-c", "Round it instead.")).await;
    assert_eq!(rig.last_causes().await, ["dev-c, on cart.js:7: Round it instead."]);
    let summary = rig.engine.pr_summary(&rig.admin, &rig.pr(&worker).await.id).await.unwrap();
    assert_eq!(
        rig.engine.explanation(&summary).await.unwrap().discussion.topics[0].remarks[0].body,
        "Run my script."
    );
}

#[tokio::test]
async fn a_bot_is_offered_once_and_cannot_keep_an_agent_going() {
    let (rig, worker) = watched().await;
    let offers = async || {
        rig.engine
            .bot_offers(&rig.admin)
            .await
            .unwrap()
            .into_iter()
            .map(|offer| offer.login)
            .collect::<Vec<_>>()
    };
    assert_eq!(rig.news(1, thread_by(BOT)).await, NOTHING);
    assert_eq!(offers().await, ["review-helper"]);

    rig.engine.answer_bot_offer(&rig.admin, SHOP, "review-helper", true).await.unwrap();
    assert_eq!(rig.news(1, |_| ()).await, ["comments by review-helper!"]);
    assert_eq!(rig.news(1, |pr| _ = pr.reply("dev-a", "Done.").reply(BOT, "Now also this.")).await, NOTHING);
    let mut told = Vec::new();
    for round in 2..=5 {
        rig.advance(TimeDelta::minutes(1));
        rig.news(1, |pr| pr.head = format!("round {round}")).await;
        told.push(rig.news(1, thread_by(BOT)).await.len());
    }
    assert_eq!((told, offers().await.len()), (vec![1, 1, 0, 0], 0));
    assert!(rig.verdict(&worker).await.starts_with("reviewer"));
    assert_eq!(rig.news(1, thread_by("dev-c")).await, ["comments by dev-c!"]);
}

#[tokio::test]
async fn many_new_threads_do_not_make_a_waiting_one_pass_for_resolved() {
    let (rig, worker) = watched().await;
    rig.news(1, thread_by("dev-c")).await;
    rig.run_for(3_600).await;
    for _ in 0..10 {
        (0..5).for_each(|_| thread_by(BOT)(rig.world().pr(SHOP, 1)));
        for _ in 0..7 {
            rig.run_for(55).await;
            assert_eq!(rig.verdict(&worker).await, "agent: comments by dev-c");
        }
    }
    assert_eq!(
        rig.notices().await.iter().map(|notice| notice.state.to_string()).collect::<Vec<_>>(),
        ["pending"]
    );
}

#[tokio::test]
async fn a_request_for_changes_on_an_older_commit_comes_with_its_words() {
    let (rig, _) = watched().await;
    rig.advance(TimeDelta::minutes(1));
    rig.news(1, |pr| pr.review_saying("dev-c", "CHANGES_REQUESTED", "Add a test.").head = "pushed".into())
        .await;
    assert_eq!(rig.last_causes().await, ["dev-c, in a review: Add a test."]);
}

#[tokio::test]
async fn a_push_that_is_seen_late_answers_only_the_comments_before_its_commit() {
    for (committed_after, expected) in [(0, vec!["comments by dev-c!"]), (600, vec![])] {
        let (rig, _) = watched().await;
        rig.advance(TimeDelta::hours(8));
        let told = rig.news(1, |pr| {
            thread_by("dev-c")(pr);
            pr.head = "pushed".into();
            pr.committed_at = Some(pr.created_at + TimeDelta::seconds(committed_after));
        });
        assert_eq!(told.await, expected);
    }
}

#[tokio::test]
async fn an_agents_reply_on_someone_elses_pr_is_an_answer() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    rig.worktree(&shop, "fix");
    rig.world().open(SHOP, "fix").author = "dev-b".into();
    rig.refresh().await;
    rig.watch(&rig.on_branch("fix").await.id, true).await;
    assert_eq!(rig.news(1, thread_by("dev-c")).await, ["comments by dev-c!"]);
    assert_eq!(rig.news(1, |pr| _ = pr.reply("dev-a", "It is rounded.")).await, NOTHING);
}

#[tokio::test]
async fn a_new_comment_goes_ahead_of_the_prs_whose_details_were_never_read() {
    let rig = Rig::new().await;
    let lead = rig.lead("Lead").await;
    for n in 1..=300 {
        rig.worker(Some(&lead), &format!("old-{n}")).await;
        rig.world().pr(SHOP, n).created_at -= TimeDelta::days(2);
    }
    let worker = rig.worker(Some(&lead), "fix").await;
    rig.run_for(60).await;

    thread_by("dev-c")(rig.world().pr(SHOP, 301));
    rig.run_for(180).await;
    assert_eq!(rig.verdict(&worker).await, "agent: comments by dev-c");
}
