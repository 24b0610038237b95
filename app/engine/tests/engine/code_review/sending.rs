//! Sending comments, the agent's answers, and whose turn it is meanwhile.

use crewdeck_agents::tools::Tool;
use crewdeck_engine::agents::{ToolOutcome, WakingChange};
use crewdeck_model::watch::waking::Switch;
use serde_json::json;

use super::*;

impl Review {
    async fn send(&self, caller: &Caller) -> Vec<CommentState> {
        self.rig
            .engine
            .send_comments(caller, &self.pr, None)
            .await
            .unwrap()
            .iter()
            .map(|comment| comment.state)
            .collect()
    }

    pub async fn runs(&self) -> usize {
        self.rig.engine.runs(&self.rig.admin, &self.thread, everything()).await.unwrap().items.len()
    }

    pub async fn answer(&self, caller: &Caller, comment: &Comment) -> Result<(), Error> {
        let tool =
            Tool::parse("comment_answer", json!({ "comment_id": comment.id, "body": "Done." })).unwrap();
        self.rig.engine.use_tool(caller, &Default::default(), tool).await.map(drop)
    }

    async fn listed_for_the_agent(&self) -> Vec<String> {
        let tool = Tool::parse("comment_list", json!({ "thread_id": self.thread })).unwrap();
        let Ok(ToolOutcome::Comments(page)) =
            self.rig.engine.use_tool(&self.rig.admin, &Default::default(), tool).await
        else {
            panic!("no list")
        };
        page.items.into_iter().map(|comment| comment.body).collect()
    }
}

#[tokio::test]
async fn drafts_go_out_as_one_message_once_and_an_answer_hands_the_pr_back() {
    let review = Review::new().await;
    let Rig { engine, admin, .. } = &review.rig;
    let first = review.comment(admin, 10, "Round it.").await;
    let second = review.comment(admin, 11, "And this.").await;
    assert_eq!(review.listed_for_the_agent().await, NOTHING);
    let (one, other) = tokio::join!(review.send(admin), review.send(admin));
    assert_eq!([one, other].concat(), [CommentState::Sent; 2]);
    assert_eq!(review.runs().await, 1);
    assert_says(review.rig.said(&review.thread).await, "\"src/cart.js\", line 10 of commit");
    assert_says(review.rig.said(&review.thread).await, "| total;\n> Round it.");
    assert_eq!(review.rig.verdict(&review.thread).await, "agent: comments were sent");
    assert_eq!(engine.pr_summary(admin, &review.pr).await.unwrap().reviewed, Some(first.head.clone()));

    for comment in [&first, &first, &second] {
        review.answer(admin, comment).await.unwrap();
    }
    assert_eq!(review.rig.verdict(&review.thread).await, "reviewer: checks pass, back for a second look");
    assert_eq!(review.told(admin).await, ["The agent answered review comments"]);
    assert_eq!(review.comments(admin).await[0].replies.len(), 1);

    engine.resolve_comment(admin, &review.pr, &first.id).await.unwrap();
    engine.reopen_comment(admin, &review.pr, &second.id, "Not quite.").await.unwrap();
    assert_eq!(review.told(admin).await, NOTHING);
    assert_eq!(review.send(admin).await, [CommentState::Sent]);
    assert_says(
        review.rig.said(&review.thread).await,
        "You answered:\n> Done.\ndev-a replied:\n> Not quite.",
    );
    assert_eq!(review.listed_for_the_agent().await, ["And this."]);
    engine.resolve_comment(admin, &review.pr, &second.id).await.unwrap();
    assert_eq!(review.rig.verdict(&review.thread).await, "reviewer: checks pass, no review yet");
}

#[tokio::test]
async fn a_teammates_comments_wait_for_the_owner_and_a_push_hands_the_pr_back() {
    let review = Review::new().await;
    let Rig { engine, admin, .. } = &review.rig;
    let member = review.teammate().await;
    let seen = review.comment(&member, 10, "Round it.").await;
    assert_eq!(review.send(&member).await, [CommentState::Waiting]);
    review.comment(&member, 11, "Sent after the owner looked.").await;
    review.send(&member).await;
    assert_eq!(review.told(admin).await, ["dev-b has comments for your agent, which wait for you"]);
    assert_eq!((review.runs().await, review.listed_for_the_agent().await), (0, Vec::new()));
    assert_eq!(
        review.rig.verdict(&review.thread).await,
        "reviewer: checks pass, comments wait for its owner"
    );

    let ids = [seen.id.clone()];
    assert!(matches!(engine.release_comments(&member, &review.pr, &ids).await, Err(Error::Forbidden(_))));
    for _ in 0..2 {
        engine.release_comments(admin, &review.pr, &ids).await.unwrap();
    }
    assert_eq!((review.runs().await, review.listed_for_the_agent().await), (1, vec!["Round it.".into()]));
    assert!(matches!(review.answer(&member, &seen).await, Err(Error::Forbidden(_))));

    let late = review.comments(admin).await.remove(1).id;
    engine.resolve_comment(admin, &review.pr, &late).await.unwrap();
    for text in ["rounded;", "rounded again;"] {
        review.work.commit("NOTES.md", text).unwrap();
        review.push().await;
    }
    assert_eq!(review.rig.verdict(&review.thread).await, "reviewer: checks pass, back for a second look");
    assert_eq!(review.told(&member).await, ["The agent pushed after your comments"]);
}

#[tokio::test]
async fn an_allowed_teammates_comments_go_straight_within_the_owners_caps() {
    let review = Review::new().await;
    let Rig { engine, admin, .. } = &review.rig;
    let member = review.teammate().await;
    engine.allow_reviewer(admin, &member.id, true).await.unwrap();
    for (state, per_day, expected) in [
        (Switch::Off, 1, CommentState::Sent),
        (Switch::Off, 1, CommentState::Waiting),
        (Switch::Paused, 9, CommentState::Waiting),
        (Switch::On, 9, CommentState::Sent),
    ] {
        engine
            .change_waking(
                admin,
                WakingChange { state: Some(state), per_day: Some(per_day), ..Default::default() },
            )
            .await
            .unwrap();
        review.comment(&member, 10, "Round it.").await;
        assert_eq!(review.send(&member).await, [expected]);
    }
}

#[tokio::test]
async fn with_no_agent_here_the_drafts_stay_and_are_copied_as_a_prompt() {
    let review = Review::new().await;
    let Rig { engine, admin, .. } = &review.rig;
    let cloud = review.rig.worker(None, "cloud").await;
    review.rig.refresh().await;
    let pr = review.rig.pr(&cloud).await;
    let new = NewComment { head: pr.last_known().unwrap().head.clone(), anchor: None };
    engine.add_comment(admin, &pr.id, new, "Add a test.").await.unwrap();
    assert_says(
        engine.send_comments(admin, &pr.id, None).await.unwrap_err(),
        "Copy the comments as a prompt",
    );
    let prompt = engine.comments_as_prompt(admin, &pr.id).await.unwrap();
    assert_says(prompt.text, "on the whole pull request:\n> Add a test.");
    engine.mark_passed_on(admin, &pr.id, &prompt.comments).await.unwrap();
    assert_eq!(review.rig.verdict(&cloud).await, "agent: comments were sent");
    assert_eq!(engine.next_to_review(admin, &pr.id).await.unwrap(), Some(review.pr.clone()));
    assert_eq!(engine.next_to_review(admin, &review.pr).await.unwrap(), None);
}

#[tokio::test]
async fn each_reviewer_hears_only_of_their_own_comments() {
    let review = Review::new().await;
    let Rig { engine, admin, .. } = &review.rig;
    let member = review.teammate().await;
    engine.allow_reviewer(admin, &member.id, true).await.unwrap();
    let first = review.comment(admin, 10, "Round it.").await;
    review.comment(&member, 11, "And this.").await;
    review.send(admin).await;
    review.send(&member).await;
    review.answer(admin, &first).await.unwrap();
    assert_eq!(review.rig.verdict(&review.thread).await, "agent: comments were sent");
    assert_eq!(review.told(&member).await, NOTHING);
    engine.stop_runs(admin, &review.thread).await.unwrap();
    assert_says(&review.told(&member).await[0], "failed or was stopped");
    assert_eq!(review.told(admin).await, ["The agent answered review comments"]);
}

#[tokio::test]
async fn an_editor_that_is_still_open_sends_nothing_twice_and_keeps_a_reply_private() {
    let review = Review::new().await;
    let Rig { engine, admin, .. } = &review.rig;
    let member = review.teammate().await;
    let sent = review.comment(&member, 10, "Round it.").await;
    assert!(engine.mark_passed_on(&member, &review.pr, std::slice::from_ref(&sent.id)).await.is_err());
    review.send(&member).await;
    let editor = crewdeck_engine::code_review::Draft::At(review.on(Side::New, 10, 10));
    engine.save_draft(&member, &review.pr, editor, "Round it.", false).await.unwrap();
    assert_eq!(review.send(&member).await, []);
    engine.save_reply(&member, &review.pr, &sent.id, "Half a th").await.unwrap();
    assert_eq!(review.comments(&member).await[0].unsent_reply, "Half a th");
    assert_eq!(review.comments(admin).await[0].unsent_reply, "");
}
