//! One press has one effect, whichever server it comes to again.

use crewdeck_engine::Press;
use crewdeck_model::live::{Done, ShownOnce};
use crewdeck_model::person::Role;

use crate::rig::*;

#[tokio::test]
async fn the_second_sending_waits_for_the_first_answer_and_a_secret_is_not_stored() {
    let mut rig = Rig::new().await;
    let press = Press::new(&rig.admin, "/actions/create-token", "press=1");
    assert!(rig.engine.begin_press(&press).await.unwrap().is_none());
    let secret = ShownOnce { title: "Token".into(), text: Some("cdk_1".into()), advice: String::new() };
    let done = Done { secret: Some(secret), ..Done::default() };
    let (second, ended) =
        tokio::join!(rig.engine.begin_press(&press), rig.engine.end_press(&press, Some(&done)));
    ended.unwrap();
    let text = |done: Option<Done>| done.unwrap().secret.unwrap().text;
    assert_eq!(text(second.unwrap()).as_deref(), Some("cdk_1"));

    rig.restart().await;
    assert_eq!(text(rig.engine.begin_press(&press).await.unwrap()), None);
    let anothers = Press::new(&rig.person("dev-b", Role::Member).await, "/actions/create-token", "press=1");
    assert!(rig.engine.begin_press(&anothers).await.unwrap().is_none());
}

#[tokio::test]
async fn what_was_refused_can_be_sent_again() {
    let rig = Rig::new().await;
    let press = Press::new(&rig.admin, "/actions/refresh", "press=1");
    for _ in 0..2 {
        assert!(rig.engine.begin_press(&press).await.unwrap().is_none());
        rig.engine.end_press(&press, None).await.unwrap();
    }
}
