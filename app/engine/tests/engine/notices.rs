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
    let (first, second) = (rig.lead("First").await, rig.lead("Second").await);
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
    let (rig, chat) = (Rig::new().await, Sink::start().await.unwrap());
    rig.engine.set_chat_webhook(&rig.admin, Some(&format!("{}/secret-path", chat.url()))).await.unwrap();
    rig.worker(Some(&rig.lead("Lead").await), "<!channel> & @here [a](b)").await;
    chat.received().refuse_next = 2;
    rig.news(1, fail).await;

    let mut attempts = Vec::new();
    for _ in 0..5 {
        rig.engine.deliver_to_chat().await.unwrap();
        attempts.push(chat.received().attempts);
        if let Some(error) = rig.engine.chat_status(&rig.admin).await.unwrap().unwrap().error {
            assert!(error.contains("500") && !error.contains("secret-path"), "{error}");
        }
        rig.advance(TimeDelta::seconds(10));
    }
    assert_eq!(attempts, [1, 2, 2, 3, 3]);
    assert_eq!(
        chat.received().accepted[0]["text"],
        "<https://github.com/acme/shop/pull/1|#1> &lt;!channel&gt; &amp; @\u{200b}here [a]\u{200b}(b): checks failed: test (lead: Lead)"
    );
}

#[tokio::test]
async fn chat_hears_nothing_stale_or_routine() {
    let (rig, chat) = (Rig::new().await, Sink::start().await.unwrap());
    rig.engine.set_chat_webhook(&rig.admin, Some(&chat.url())).await.unwrap();
    rig.worker(Some(&rig.lead("Lead").await), "fix").await;
    rig.news(1, fail).await;
    rig.news(1, pass).await;
    rig.engine.deliver_to_chat().await.unwrap();
    assert_eq!(chat.received().attempts, 0);
    rig.news(1, merge).await;
    rig.engine.deliver_to_chat().await.unwrap();
    assert_says(&chat.received().accepted[0]["text"], "fix: merged");
}

#[tokio::test]
async fn a_webhook_url_must_be_safe_to_send_to() {
    let rig = Rig::new().await;
    for url in ["hooks.example/x", "http://hooks.example/x", "file:///tmp/x"] {
        assert_says(rig.engine.set_chat_webhook(&rig.admin, Some(url)).await.unwrap_err(), "cannot be used");
    }
}
