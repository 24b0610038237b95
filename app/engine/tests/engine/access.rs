//! Access ends when it is ended, and comes back only in plain sight.

use crewdeck_engine::Caller;
use crewdeck_engine::agents::WakingChange;
use crewdeck_engine::history::Posted;
use crewdeck_engine::threads::ThreadChange;
use crewdeck_model::TimeDelta;
use crewdeck_model::person::Role;
use crewdeck_model::watch::waking::Switch;
use secrecy::ExposeSecret;

use crate::rig::*;

impl Rig {
    /// Returns the caller of a new browser, whose session has this id.
    async fn browser(&self, id: &str, signed_in: &Caller) -> Caller {
        let until = self.engine.now() + TimeDelta::days(30);
        self.engine.save_session(id, &signed_in.sign_in(), "", until).await.unwrap();
        self.engine.caller_by_session(id).await.unwrap().unwrap()
    }

    async fn is_signed_in(&self, session: &str) -> bool {
        self.engine.caller_by_session(session).await.unwrap().is_some()
    }
}

#[tokio::test]
async fn revoking_a_token_ends_its_browsers_and_what_they_had_begun() {
    let rig = Rig::new().await;
    let engine = &rig.engine;
    let admin = &rig.admin;
    let leaked = rig.person("dev-a", Role::Admin).await;
    let other = rig.person("dev-a", Role::Admin).await;
    let member = rig.person("dev-b", Role::Member).await;
    rig.browser("from before the upgrade", admin).await;
    rig.setup.execute("UPDATE sessions SET token_unknown = 1").await;
    let thief = rig.browser("by the token", &leaked).await;
    rig.browser("by another token", &other).await;
    rig.browser("by a link", admin).await;
    let invitation = engine.invite(&thief, "friend", Role::Admin).await.unwrap();
    let (_, recovery) = engine.create_recovery_link(&thief, &member.id).await.unwrap();
    let join_code = engine.invite_host(&thief, None).await.unwrap();
    let unrelated = engine.invite(&other, "dev-c", Role::Member).await.unwrap();

    engine.revoke_token(admin, leaked.token.as_ref().unwrap()).await.unwrap();
    for (session, stays) in [
        ("by the token", false),
        ("from before the upgrade", false),
        ("by another token", true),
        ("by a link", true),
    ] {
        assert_eq!(rig.is_signed_in(session).await, stays, "{session}");
    }
    // A request of theirs was already under way.
    assert_says(engine.invite(&thief, "late", Role::Admin).await.unwrap_err(), "has just been ended");
    assert_says(engine.create_own_token(&leaked, "late").await.unwrap_err(), "has just been ended");
    assert_says(engine.accept_invitation(invitation.expose_secret()).await.unwrap_err(), "withdrawn");
    assert_says(engine.use_recovery_link(recovery.expose_secret()).await.unwrap_err(), "Ask an admin");
    assert_says(engine.join_host(join_code.expose_secret(), None).await.unwrap_err(), "That code");
    assert_eq!(engine.accept_invitation(unrelated.expose_secret()).await.unwrap().name, "dev-c");
}

#[tokio::test]
async fn an_invitation_replaces_the_earlier_one_however_the_name_is_spelled() {
    let rig = Rig::new().await;
    for (first, second) in [("Bob", "bob"), ("ÉVA", " éva ")] {
        let as_admin = rig.engine.invite(&rig.admin, first, Role::Admin).await.unwrap();
        let as_viewer = rig.engine.invite(&rig.admin, second, Role::Viewer).await.unwrap();
        assert_says(rig.engine.accept_invitation(as_admin.expose_secret()).await.unwrap_err(), "withdrawn");
        assert_eq!(rig.engine.accept_invitation(as_viewer.expose_secret()).await.unwrap().role, Role::Viewer);
    }
}

#[tokio::test]
async fn only_a_viewers_invitation_is_remembered_after_it_has_lapsed() {
    let rig = Rig::new().await;
    let engine = &rig.engine;
    let admin = &rig.admin;
    let code = engine.invite(admin, "dev-v", Role::Viewer).await.unwrap();
    engine.invite(admin, "dev-b", Role::Member).await.unwrap();
    rig.advance(TimeDelta::days(8));
    engine.invite(admin, "dev-c", Role::Member).await.unwrap();
    let names: Vec<_> =
        engine.invitations(admin).await.unwrap().into_iter().map(|invited| invited.name).collect();
    assert_eq!(names, ["dev-v", "dev-c"]);
    assert_says(engine.accept_invitation(code.expose_secret()).await.unwrap_err(), "more than a week old");
}

#[tokio::test]
async fn whoever_uses_a_recovery_link_cannot_hide_it_from_its_person() {
    let rig = Rig::new().await;
    let engine = &rig.engine;
    let admin = &rig.admin;
    let person = rig.person("dev-b", Role::Member).await;
    let told = async |browser: &Caller| engine.overview(browser).await.unwrap().recoveries.len();
    let link = async || engine.create_recovery_link(admin, &person.id).await.unwrap().1;
    let open = rig.browser("open", &person).await;
    let replaced = link().await;
    let code = link().await;
    assert_says(engine.use_recovery_link(replaced.expose_secret()).await.unwrap_err(), "replaced");
    assert_eq!(told(&open).await, 0);

    let snooping =
        rig.browser("the admin's", &engine.use_recovery_link(code.expose_secret()).await.unwrap()).await;
    assert_says(engine.use_recovery_link(code.expose_secret()).await.unwrap_err(), "was used");
    engine.dismiss_recoveries(&snooping).await.unwrap();
    assert_eq!((told(&snooping).await, told(&open).await), (0, 1));
    rig.advance(TimeDelta::hours(1));
    let own = rig
        .browser("their own", &engine.use_recovery_link(link().await.expose_secret()).await.unwrap())
        .await;
    assert_eq!((told(&own).await, &*engine.recoveries(&own).await.unwrap()[0].made_by), (2, "dev-a"));
    let latest = engine.audit(admin, None, everything()).await.unwrap().items;
    assert_eq!(
        [&*latest[1].words, &*latest[0].words],
        ["made a recovery link for dev-b", "was signed in by the recovery link that dev-a made"]
    );
}

#[tokio::test]
async fn a_recovery_link_ends_with_its_day_its_maker_or_its_person() {
    let rig = Rig::new().await;
    let engine = &rig.engine;
    let admin = &rig.admin;
    let maker = rig.person("dev-b", Role::Admin).await;
    let person = rig.person("dev-c", Role::Member).await;
    let is_dead =
        async |code: &str| assert_says(engine.use_recovery_link(code).await.unwrap_err(), "That link");
    let (_, code) = engine.create_recovery_link(admin, &person.id).await.unwrap();
    rig.advance(TimeDelta::days(1));
    is_dead(code.expose_secret()).await;
    let (_, code) = engine.create_recovery_link(&maker, &person.id).await.unwrap();
    let ended = engine.set_role(admin, &maker.id, Role::Member).await.unwrap();
    assert_eq!(ended.unwrap(), "ends 1 unused link that they made");
    is_dead(code.expose_secret()).await;
    let (_, code) = engine.create_recovery_link(admin, &person.id).await.unwrap();
    engine.remove_person(admin, &person.id).await.unwrap();
    engine.reinstate_person(admin, &person.id).await.unwrap();
    is_dead(code.expose_secret()).await;
}

#[tokio::test]
async fn what_a_removed_person_shared_is_private_and_stays_so_when_they_return() {
    let rig = Rig::new().await;
    let engine = &rig.engine;
    let admin = &rig.admin;
    let owner = rig.person("dev-b", Role::Member).await;
    engine.share_words(&owner, true).await.unwrap();
    let mut threads = Vec::new();
    for choice in [None, Some(true)] {
        let id = engine.create_thread(&owner, titled("Theirs")).await.unwrap().id;
        engine.post_turns(&owner, &id, vec![Posted { id: None, content: "zebra".into() }]).await.unwrap();
        engine
            .change_thread(&owner, &id, ThreadChange { shared: Some(choice), ..Default::default() })
            .await
            .unwrap();
        threads.push(id);
    }
    assert_eq!(rig.found(admin, "zebra").await.len(), 2);
    engine.remove_person(admin, &owner.id).await.unwrap();
    for id in &threads {
        assert_says(engine.messages(admin, id, everything()).await.unwrap_err(), "has not shared");
    }
    engine.reinstate_person(admin, &owner.id).await.unwrap();
    assert_eq!((rig.found(admin, "zebra").await.len(), rig.found(&owner, "zebra").await.len()), (0, 2));
}

#[tokio::test]
async fn a_change_to_viewer_says_what_it_ends_and_keeps_the_caps() {
    let rig = Rig::new().await;
    let engine = &rig.engine;
    let admin = &rig.admin;
    let person = rig.person("dev-b", Role::Member).await;
    engine.join_host(engine.invite_host(&person, None).await.unwrap().expose_secret(), None).await.unwrap();
    rig.setup.execute("UPDATE hosts SET name = 'laptop', version = '1' WHERE is_local = 0").await;
    let terms = WakingChange { state: Some(Switch::On), per_day: Some(7), ..WakingChange::default() };
    engine.change_waking(&person, terms).await.unwrap();
    assert_eq!(engine.set_role(admin, &person.id, Role::Admin).await.unwrap(), None);

    let said = "revokes the machine laptop; turns waking off";
    assert_eq!(engine.holdings(admin).await.unwrap()[&person.id].ended_by(Role::Viewer).unwrap(), said);
    assert_eq!(engine.set_role(admin, &person.id, Role::Viewer).await.unwrap().unwrap(), said);
    assert_says(&engine.audit(admin, None, everything()).await.unwrap().items[0].words, said);
    let waking = engine.waking(&person).await.unwrap().terms;
    assert_eq!((waking.state, waking.per_day), (Switch::Off, 7));
}

#[tokio::test]
async fn an_admin_who_disconnects_an_account_signs_its_browsers_out() {
    let rig = Rig::new().await;
    let person = rig.person("dev-b", Role::Member).await;
    rig.setup
        .execute(
            "UPDATE people SET github_account = 'github.com/1', github_login = 'wrong' WHERE name = 'dev-b'",
        )
        .await;
    rig.browser("theirs", &person).await;
    rig.engine.disconnect_github(&rig.admin, &person.id).await.unwrap();
    assert!(!rig.is_signed_in("theirs").await);
}

#[tokio::test]
async fn nothing_that_came_of_a_token_outlives_it_unless_its_holder_replaces_it() {
    let rig = Rig::new().await;
    let engine = &rig.engine;
    let works = async |token: &str| engine.caller_by_token(token).await.unwrap();
    let leaked = rig.person("dev-a", Role::Admin).await;
    let child = engine.create_own_token(&rig.browser("first", &leaked).await, "child").await.unwrap();
    let grandchild =
        engine.create_own_token(&works(child.expose_secret()).await.unwrap(), "grandchild").await.unwrap();
    let (_, code) = engine.create_recovery_link(&leaked, &leaked.id).await.unwrap();
    rig.browser("recovered", &engine.use_recovery_link(code.expose_secret()).await.unwrap()).await;
    engine.revoke_token(&rig.admin, leaked.token.as_ref().unwrap()).await.unwrap();
    assert!(works(grandchild.expose_secret()).await.is_none() && !rig.is_signed_in("recovered").await);

    let old = rig.person("dev-b", Role::Member).await;
    let new = engine.create_own_token(&old, "new").await.unwrap();
    engine.revoke_token(&old, old.token.as_ref().unwrap()).await.unwrap();
    assert!(works(new.expose_secret()).await.is_some());
}

#[tokio::test]
async fn an_admin_keeps_no_way_in_by_a_recovery_link_that_they_used() {
    let rig = Rig::new().await;
    let engine = &rig.engine;
    let admin = &rig.admin;
    let maker = rig.person("dev-b", Role::Admin).await;
    let person = rig.person("dev-c", Role::Member).await;
    let (_, code) = engine.create_recovery_link(&maker, &person.id).await.unwrap();
    let snooping =
        rig.browser("theirs", &engine.use_recovery_link(code.expose_secret()).await.unwrap()).await;
    let token = engine.create_own_token(&snooping, "kept").await.unwrap();
    engine.set_role(admin, &maker.id, Role::Member).await.unwrap();
    assert!(
        !rig.is_signed_in("theirs").await
            && engine.caller_by_token(token.expose_secret()).await.unwrap().is_none()
    );

    engine.remove_person(admin, &person.id).await.unwrap();
    engine.reinstate_person(admin, &person.id).await.unwrap();
    assert_says(engine.create_recovery_link(admin, &person.id).await.unwrap_err(), "has not signed in");
    rig.browser("back", &rig.person("dev-c", Role::Member).await).await;
    engine.create_recovery_link(admin, &person.id).await.unwrap();
}
