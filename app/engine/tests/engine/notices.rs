//! How people hear: the inbox and the chat webhook.

use crewdeck_engine::Caller;
use crewdeck_engine::watch::NoticeFilter;
use crewdeck_model::TimeDelta;
use crewdeck_model::person::Role;
use crewdeck_standin::Sink;

use crate::rig::*;

#[tokio::test]
async fn each_person_reads_for_themselves() {
    let rig = Rig::new().await;
    let viewer = rig.person("dev-v", Role::Viewer).await;
    let first = rig.lead("First").await;
    let second = rig.lead("Second").await;
    for (lead, branch) in [(&first, "a"), (&first, "b"), (&second, "c"), (&second, "d")] {
        rig.worker(Some(lead), branch).await;
    }
    for number in 1..=3 {
        rig.news(number, fail).await;
    }
    let unread = async |caller: &Caller| rig.engine.overview(caller).await.unwrap().unread;
    let seen = rig.notices().await;
    rig.engine.mark_read(&viewer, &seen[0].id).await.unwrap();
    assert_eq!((unread(&viewer).await, unread(&rig.admin).await), (2, 3));
    assert_eq!(
        rig.engine.recipients(&viewer).await.unwrap(),
        [(second.clone(), "Second".into(), 1), (first.clone(), "First".into(), 1)]
    );

    rig.engine.mark_all_read(&viewer, Some(&first), seen[2].seq).await.unwrap();
    let left = rig
        .engine
        .notices(&viewer, &NoticeFilter { unread_only: true, ..Default::default() }, everything())
        .await
        .unwrap();
    assert_eq!(left.items.iter().map(|notice| &notice.to.id).collect::<Vec<_>>(), [&second]);

    rig.news(4, fail).await;
    rig.engine.mark_all_read(&viewer, None, seen[2].seq).await.unwrap();
    assert_eq!(unread(&viewer).await, 1, "the one that came in meanwhile");
    rig.news(4, |pr| _ = pr.set_checks(&[("test", "SUCCESS")])).await;
    assert_eq!(unread(&viewer).await, 1, "a stale notice gives way to the recovery");
    assert_eq!(rig.notices().await.iter().filter(|notice| notice.read).count(), 1);
}

#[tokio::test]
async fn chat_gets_each_alert_once_escaped_after_backing_off() {
    let rig = Rig::new().await;
    let chat = Sink::start().await.unwrap();
    rig.engine.set_chat_webhook(&rig.admin, Some(&format!("{}/secret-path", chat.url()))).await.unwrap();
    rig.worker(Some(&rig.lead("Lead").await), "<!channel> & @here [a](b)").await;
    chat.received().refuse_next = 2;
    rig.news(1, fail).await;

    let mut attempts = Vec::new();
    for _ in 0..5 {
        rig.engine.loops().chat.deliver().await.unwrap();
        attempts.push(chat.received().attempts);
        if let Some(error) = rig.engine.chat_status(&rig.admin).await.unwrap().unwrap().error {
            assert!(error.contains("500") && !error.contains("secret-path"), "{error}");
        }
        rig.advance(TimeDelta::seconds(10));
    }
    assert_eq!(attempts, [1, 2, 2, 3, 3]);
    assert_eq!(
        chat.received().accepted[0]["text"],
        "<https://github.com/acme/shop/pull/1|#1> &lt;!channel&gt; &amp; @\u{200b}here [a]\u{200b}(b): \
         checks failed: test (lead: Lead)"
    );
}

/// A rig whose workers, one for each title, have all just failed.
async fn failed_with_chat(titles: &[&str]) -> (Rig, Sink) {
    let rig = Rig::new().await;
    let chat = Sink::start().await.unwrap();
    rig.engine.set_chat_webhook(&rig.admin, Some(&chat.url())).await.unwrap();
    let lead = rig.lead("Lead").await;
    for title in titles {
        rig.worker(Some(&lead), title).await;
    }
    rig.world().repo(SHOP).prs.iter_mut().for_each(fail);
    rig.refresh().await;
    (rig, chat)
}

fn lines_posted(chat: &Sink) -> usize {
    chat.received().accepted.iter().map(|message| message["text"].as_str().unwrap().lines().count()).sum()
}

async fn chat_error(rig: &Rig) -> String {
    rig.engine.chat_status(&rig.admin).await.unwrap().unwrap().error.unwrap_or_default()
}

#[tokio::test]
async fn a_refusal_shows_the_chats_own_reason_and_a_pause_is_kept() {
    let (rig, chat) = failed_with_chat(&["fix"]).await;
    chat.received().refusals.extend([(410, "channel_is_archived"), (429, "rate_limited")]);
    rig.engine.loops().chat.deliver().await.unwrap();
    assert_says(chat_error(&rig).await, "channel_is_archived");
    for (seconds, attempts) in [(10, 2), (89, 2), (1, 3)] {
        rig.advance(TimeDelta::seconds(seconds));
        rig.engine.loops().chat.deliver().await.unwrap();
        assert_eq!(chat.received().attempts, attempts);
    }
    assert_eq!((lines_posted(&chat), chat_error(&rig).await), (1, String::new()));
}

#[tokio::test]
async fn one_line_that_the_chat_refuses_holds_up_no_other() {
    let (rig, chat) = failed_with_chat(&["before", "poison", "after"]).await;
    chat.received().invalid_text = Some("poison");
    for _ in 0..2 {
        rig.engine.loops().chat.deliver().await.unwrap();
        rig.advance(TimeDelta::hours(1));
    }
    assert_eq!(
        (lines_posted(&chat), rig.engine.chat_status(&rig.admin).await.unwrap().unwrap().waiting),
        (2, 0)
    );
    assert_says(chat_error(&rig).await, "invalid_payload");
}

#[tokio::test]
async fn much_news_goes_out_in_messages_that_the_chat_takes() {
    let title = "語".repeat(120);
    let (rig, chat) = failed_with_chat(&[title.as_str(); 20]).await;
    rig.engine.loops().chat.deliver().await.unwrap();
    assert_eq!(lines_posted(&chat), 20);
    let received = chat.received();
    assert_eq!(received.attempts, received.accepted.len());
}

#[tokio::test]
async fn chat_hears_nothing_stale_or_routine() {
    let rig = Rig::new().await;
    let chat = Sink::start().await.unwrap();
    rig.engine.set_chat_webhook(&rig.admin, Some(&chat.url())).await.unwrap();
    rig.worker(Some(&rig.lead("Lead").await), "fix").await;
    rig.news(1, fail).await;
    rig.news(1, pass).await;
    rig.engine.loops().chat.deliver().await.unwrap();
    assert_eq!(chat.received().attempts, 0);
    rig.news(1, merge).await;
    rig.engine.loops().chat.deliver().await.unwrap();
    assert_says(&chat.received().accepted[0]["text"], "fix: merged");
}

#[tokio::test]
async fn a_webhook_url_must_be_safe_to_send_to() {
    let rig = Rig::new().await;
    for url in ["hooks.example/x", "http://hooks.example/x", "file:///tmp/x"] {
        assert_says(rig.engine.set_chat_webhook(&rig.admin, Some(url)).await.unwrap_err(), "cannot be used");
    }
}
