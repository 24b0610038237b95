//! Removing people, whose words are whose, the audit trail, and usage.

use crewdeck_engine::history::Posted;
use crewdeck_engine::threads::ThreadChange;
use crewdeck_model::TimeDelta;
use crewdeck_model::brief::Request;
use crewdeck_model::consent::{Answer, Signals};
use crewdeck_model::person::Role;
use crewdeck_model::reclaim::Action;
use crewdeck_model::usage::{Event, Section};
use secrecy::ExposeSecret;

use crate::rig::{Rig, assert_says, everything, titled};

#[tokio::test]
async fn removal_ends_every_way_in_and_spares_the_last_admin() {
    let rig = Rig::new().await;
    let engine = &rig.engine;
    let first = &rig.admin;
    assert_says(engine.remove_person(first, &first.id).await.unwrap_err(), "the last admin");
    assert_says(engine.set_role(first, &first.id, Role::Member).await.unwrap_err(), "the last admin");
    let second = rig.person("dev-b", Role::Admin).await;
    let token = engine.create_own_token(first, "x").await.unwrap();
    let link = engine.create_sign_in_code(first).await.unwrap();
    let invitation = engine.invite(first, "friend", Role::Admin).await.unwrap();
    engine.save_session("s", &first.sign_in(), "", engine.now() + TimeDelta::days(1)).await.unwrap();
    let thread = rig.lead("Stays").await;

    engine.remove_person(&second, &first.id).await.unwrap();
    // Their own request was already under way.
    assert!(engine.remove_person(first, &second.id).await.is_err());
    assert_says(engine.invite(&second, "DEV-A", Role::Member).await.unwrap_err(), "was removed");
    assert_eq!(engine.local_owner().await.unwrap().id, second.id);
    assert_eq!(engine.thread(&second, &thread).await.unwrap().owner, "dev-a");
    engine.reinstate_person(&second, &first.id).await.unwrap();
    assert!(engine.caller_by_token(token.expose_secret()).await.unwrap().is_none());
    assert!(engine.caller_by_session("s").await.unwrap().is_none());
    assert!(engine.caller_by_sign_in_code(link.expose_secret()).await.unwrap().is_none());
    assert!(engine.accept_invitation(invitation.expose_secret()).await.is_err());
}

#[tokio::test]
async fn an_invitation_lapses_and_never_signs_in_someone_who_exists() {
    let rig = Rig::new().await;
    let engine = &rig.engine;
    let admin = &rig.admin;
    assert_says(engine.invite(admin, "Dev-A", Role::Admin).await.unwrap_err(), "on the team already");
    let overtaken = engine.invite(admin, "dev-b", Role::Member).await.unwrap();
    let old = engine.invite(admin, "dev-c", Role::Member).await.unwrap();
    rig.person("dev-b", Role::Member).await;
    assert_says(
        engine.accept_invitation(overtaken.expose_secret()).await.unwrap_err(),
        "on the team already",
    );
    rig.advance(TimeDelta::days(7));
    assert_says(engine.accept_invitation(old.expose_secret()).await.unwrap_err(), "more than a week old");
}

#[tokio::test]
async fn words_are_their_owner_s_until_shared_for_all_or_for_one() {
    let rig = Rig::new().await;
    let engine = &rig.engine;
    let owner = rig.person("dev-b", Role::Member).await;
    let id = engine.create_thread(&owner, titled("Title")).await.unwrap().id;
    engine.post_turns(&owner, &id, vec![Posted { id: None, content: "zebra".into() }]).await.unwrap();
    for (for_all, for_one, is_readable) in
        [(false, None, false), (true, None, true), (true, Some(false), false), (false, Some(true), true)]
    {
        engine.share_words(&owner, for_all).await.unwrap();
        engine
            .change_thread(&owner, &id, ThreadChange { shared: Some(for_one), ..ThreadChange::default() })
            .await
            .unwrap();
        for (reader, may) in [(&rig.admin, is_readable), (&owner, true)] {
            let ways = [
                engine.messages(reader, &id, everything()).await.is_ok(),
                engine.brief(reader, &id, Request::default()).await.is_ok(),
                !engine.shown_history(reader, &id, everything()).await.unwrap().messages.items.is_empty(),
                !rig.found(reader, "zebra").await.is_empty(),
            ];
            assert_eq!(ways, [may; 4], "{for_all} {for_one:?}");
            assert_eq!(rig.found(reader, "title").await, ["Title"]);
        }
    }
    engine.set_trashed(&rig.admin, &id, true).await.unwrap();
    assert_eq!(engine.shown_history(&rig.admin, &id, everything()).await.unwrap().messages.items, []);
    assert_eq!(engine.export(&owner).await.unwrap().threads[0].1[0].content, "zebra");
    assert!(engine.export(&rig.admin).await.unwrap().threads.is_empty());
}

#[tokio::test]
async fn the_host_owner_s_sessions_stay_out_of_another_person_s_thread() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let tree = rig.worktree(&shop, "fix");
    let other = rig.person("dev-b", Role::Member).await;
    let first = crewdeck_engine::threads::NewThread {
        worktree: Some(tree.path.display().to_string()),
        ..titled("Got here first")
    };
    rig.engine.create_thread(&other, first).await.unwrap();
    rig.session(&tree.path, "s").user("zebra").save().unwrap();
    rig.refresh().await;
    assert_eq!(
        (rig.found(&other, "zebra").await.len(), rig.found(&rig.admin, "zebra").await),
        (0, vec!["fix".into()])
    );

    // Nor does removing the owner hand their machine's sessions to anyone.
    rig.engine.set_role(&rig.admin, &other.id, Role::Admin).await.unwrap();
    let other = rig.person("dev-b", Role::Admin).await;
    rig.engine.remove_person(&other, &rig.admin.id).await.unwrap();
    rig.session(&shop.path, "later").user("zebra").save().unwrap();
    rig.engine.refresh(&other).await.unwrap();
    assert_eq!((rig.found(&other, "zebra").await.len(), rig.found(&rig.admin, "zebra").await.len()), (0, 2));
}

#[tokio::test]
async fn the_audit_trail_says_who_toggled_reclaimed_shared_and_invited() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let tree = rig.worktree(&shop, "fix");
    rig.refresh().await;
    let engine = &rig.engine;
    let thread = rig.on_branch("fix").await;
    let member = rig.person("dev-b", Role::Member).await;
    for _ in 0..2 {
        engine.set_watches(&member, std::slice::from_ref(&thread.id), true).await.unwrap();
        rig.change(&thread.id, ThreadChange { shared: Some(Some(true)), ..ThreadChange::default() }).await;
    }
    engine.act_on_worktree(&rig.admin, &thread.worktree.unwrap().id, Action::Reclaim).await.unwrap();
    engine
        .accept_invitation(engine.invite(&rig.admin, "dev-c", Role::Viewer).await.unwrap().expose_secret())
        .await
        .unwrap();
    let entries = engine.audit(&rig.admin, None, everything()).await.unwrap().items.into_iter().rev();
    assert_eq!(
        entries
            .map(|entry| format!("{} {}", entry.person.unwrap_or_default(), entry.words))
            .collect::<Vec<_>>(),
        [
            " added dev-b as member, from the command line".into(),
            " made a token for dev-b, from the command line".into(),
            format!("dev-b switched on the watch of \"fix\" ({})", thread.id),
            format!("dev-a shared the conversation of \"fix\" ({})", thread.id),
            format!("dev-a reclaimed the worktree {}", tree.path.display()),
            "dev-a invited dev-c as viewer".into(),
            "dev-c joined as viewer, invited by dev-a".into(),
        ]
    );
}

#[tokio::test]
async fn usage_is_summed_kept_ninety_days_and_refused_once_a_grant_has_lapsed() {
    let rig = Rig::new().await;
    let engine = &rig.engine;
    let admin = &rig.admin;
    let view = async |milliseconds| {
        engine
            .record_usage(admin, Signals::default(), "b", Event::Page { name: Section::Board, milliseconds })
            .await
    };
    engine.answer_consent(admin, Some(Answer::Granted)).await.unwrap();
    view(None).await.unwrap();
    rig.advance(TimeDelta::days(1));
    for milliseconds in 1..=40 {
        view(Some(milliseconds)).await.unwrap();
    }
    let usage = engine.usage(admin).await.unwrap();
    assert_eq!(
        (usage.pages[0].count, usage.pages[0].median_ms, usage.pages[0].slow_ms),
        (41, Some(20), Some(38))
    );
    assert_eq!(usage.days[87..].iter().map(|(_, views)| *views).collect::<Vec<_>>(), [0, 1, 40]);

    rig.advance(TimeDelta::days(89));
    engine.loops().retention.drop_old_usage().await.unwrap();
    assert_eq!(engine.own_usage(admin).await.unwrap(), 40);
    rig.advance(TimeDelta::days(95));
    assert_says(view(None).await.unwrap_err(), "not measured");
}
