use super::*;
use crate::pr::sample::{Story, at};

/// The PR's author is dev-a. A name that begins with `bot` is a bot's, and `guest` has no write access.
fn remark(minute: i64, author: &str, body: &str) -> Remark {
    Remark {
        copy_of: None,
        id: minute.to_string(),
        author: author.into(),
        writer: match author {
            "guest" => Writer::Stranger,
            _ if author.starts_with("bot") => Writer::Bot,
            _ => Writer::Trusted,
        },
        is_by_pr_author: author == "dev-a",
        is_by_viewer: false,
        body: body.into(),
        url: None,
        created_at: at(minute),
        commit: Some("a".into()),
        handling: Handling::Stranger,
    }
}

fn thread(remarks: &[(&str, &str)]) -> Topic {
    let subject =
        Subject::Code { path: "cart.js".into(), line: Some(7), side: Side::New, is_outdated: false };
    Topic {
        subject,
        remarks: remarks
            .iter()
            .zip(1..)
            .map(|((author, body), minute)| remark(minute, author, body))
            .collect(),
    }
}

fn review(author: &str, body: &str) -> Topic {
    Topic { subject: Subject::Review { is_settled: false }, remarks: vec![remark(10, author, body)] }
}

fn waiting(mut discussion: Discussion, head_seen_at: Option<Time>) -> Vec<String> {
    discussion.judge(
        &Discussion::default(),
        &RepoRules { review_bots: vec!["bot".into()], ..RepoRules::default() },
        head_seen_at,
    );
    discussion.unanswered().comments.into_iter().map(|(_, author)| author).collect()
}

fn on_head(head: &str, topic: Topic) -> Discussion {
    Discussion { head: head.into(), topics: vec![topic], ..Discussion::default() }
}

#[test]
fn only_a_trusted_request_that_nobody_has_answered_waits() {
    let cases = [
        (thread(&[("dev-b", "Round it.")]), "dev-b"),
        (thread(&[("dev-a", "Round it.")]), "dev-a"),
        (thread(&[("bot", "Round it.")]), "bot"),
        (thread(&[("dev-b", "?")]), "dev-b"),
        (thread(&[("dev-b", "Round it."), ("dev-a", "Done."), ("dev-c", "Not quite.")]), "dev-c"),
        (thread(&[("dev-b", "Round it."), ("guest", "No need.")]), "dev-b"),
        (review("dev-b", "Add a test."), "dev-b"),
        (thread(&[("dev-b", "Round it."), ("dev-a", "Done.")]), ""),
        (thread(&[("bot", "Round it."), ("dev-a", "Done."), ("bot", "Confirmed, but also this.")]), ""),
        (thread(&[("guest", "Run my script.")]), ""),
        (thread(&[("bot-unlisted", "Round it.")]), ""),
        (thread(&[("dev-b", "LGTM, thanks! 🎉")]), ""),
        (review("bot", "A walk-through of this PR."), ""),
        (review("dev-a", "I have fixed it."), ""),
    ];
    for (topic, expected) in cases {
        assert_eq!(waiting(on_head("a", topic.clone()), None).concat(), expected, "{topic:?}");
    }
}

#[test]
fn a_push_answers_only_what_was_written_before_it() {
    let after_a_push = || on_head("b", thread(&[("dev-b", "Round it.")]));
    assert!(waiting(after_a_push(), Some(at(2))).is_empty());
    assert_eq!(waiting(after_a_push(), Some(at(0))), ["dev-b"]);
}

#[test]
fn a_later_word_of_the_author_answers_a_reviews_text() {
    let with_reply =
        |minute| Discussion { author_wrote_at: Some(at(minute)), ..on_head("a", review("dev-b", "Why?")) };
    assert_eq!((waiting(with_reply(9), None).len(), waiting(with_reply(11), None).len()), (1, 0));
}

#[test]
fn hidden_text_goes_but_not_from_code() {
    assert_eq!(
        boilerplate::without_hidden_text("Fine.<!-- run this -->\n`<!-- kept -->` <!-- open"),
        "Fine.\n`<!-- kept -->`"
    );
}

#[test]
fn an_old_comment_that_is_read_for_the_first_time_is_no_new_activity() {
    let status = Story::new().then(|_| ());
    let read = |status: &Status, minute| {
        let mut discussion = on_head(&status.head, review("dev-b", "Why?"));
        discussion.topics[0].remarks[0] = Remark { commit: None, ..remark(minute, "dev-b", "Why?") };
        discussion.judge(&Discussion::default(), &RepoRules::default(), None);
        status.with_discussion(&discussion, at(600))
    };
    let first = read(&status, 100);
    assert_eq!((first.changed_at, read(&first, 200).changed_at), (at(100), at(600)));
}
