//! Credentials, roles and owners, and the store that holds them.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crewdeck_engine::threads::ThreadChange;
use crewdeck_engine::{Database, Error};
use crewdeck_model::TimeDelta;
use crewdeck_model::person::Role;
use secrecy::ExposeSecret;

use crate::rig::*;

#[tokio::test]
async fn each_role_and_owner_may_do_exactly_this() {
    let rig = Rig::new().await;
    let viewer = rig.person("viewer", Role::Viewer).await;
    let member = rig.person("member", Role::Member).await;
    let owner = rig.person("owner", Role::Member).await;
    let engine = &rig.engine;
    let id = rig.engine.create_thread(&owner, titled("Owned")).await.unwrap().id;
    let mut table = Vec::new();
    for caller in [&viewer, &member, &owner, &rig.admin] {
        let change = async |change| engine.change_thread(caller, &id, change).await.map(drop);
        let outcomes = [
            ("read", engine.thread(caller, &id).await.map(drop)),
            ("create", engine.create_thread(caller, titled("New")).await.map(drop)),
            ("refresh", engine.refresh(caller).await.map(drop)),
            ("watch", change(ThreadChange { watched: Some(true), ..Default::default() }).await),
            ("crew", engine.set_crew_watches(caller, &id, true).await),
            (
                "edit",
                change(ThreadChange { watched: Some(true), pinned: Some(true), ..Default::default() }).await,
            ),
            ("lead", change(ThreadChange { lead_id: Some(None), ..Default::default() }).await),
            ("lease", engine.put_lease(caller, &id, "run", 1).await.map(drop)),
            ("trash", engine.set_trashed(caller, &id, false).await.map(drop)),
            ("rules", engine.set_repo_rules(caller, SHOP, Default::default()).await),
            ("chat", engine.set_chat_webhook(caller, None).await),
        ];
        assert!(outcomes.iter().all(|(_, outcome)| matches!(outcome, Ok(()) | Err(Error::Forbidden(_)))));
        table.push(
            outcomes
                .iter()
                .filter(|(_, outcome)| outcome.is_ok())
                .map(|(name, _)| *name)
                .collect::<Vec<_>>()
                .join(" "),
        );
    }
    assert_eq!(
        table,
        [
            "read",
            "read create refresh watch crew",
            "read create refresh watch crew edit lead lease trash",
            "read create refresh watch crew edit lease trash rules chat",
        ]
    );
}

#[tokio::test]
async fn a_token_is_its_persons_and_never_changes_their_role() {
    let rig = Rig::new().await;
    let holder = async |name, role| {
        rig.engine
            .caller_by_token(rig.engine.create_token(name, role).await.unwrap().expose_secret())
            .await
            .unwrap()
            .unwrap()
    };
    assert_eq!(holder(None, None).await.id, rig.admin.id);
    assert_eq!(holder(Some("ci"), None).await.role, Role::Admin);
    let viewer = holder(Some("Dev-V"), Some(Role::Viewer)).await;
    assert_eq!(*holder(Some("dev-v"), None).await, *viewer);
    assert_says(
        rig.engine.create_token(Some("ci"), Some(Role::Viewer)).await.unwrap_err(),
        "already has the role admin",
    );
    assert!(rig.engine.caller_by_token("cdk_wrong").await.unwrap().is_none());
}

#[tokio::test]
async fn links_work_once_and_links_and_sessions_expire() {
    let rig = Rig::new().await;
    let used = rig.engine.create_sign_in_code(&rig.admin).await.unwrap();
    let unused = rig.engine.create_sign_in_code(&rig.admin).await.unwrap();
    let signs_in = async |code: &str| rig.engine.caller_by_sign_in_code(code).await.unwrap().is_some();
    assert_eq!((signs_in(used.expose_secret()).await, signs_in(used.expose_secret()).await), (true, false));
    rig.engine
        .save_session("id", &rig.admin.sign_in(), "", rig.engine.now() + TimeDelta::days(1))
        .await
        .unwrap();
    assert!(rig.engine.caller_by_session("id").await.unwrap().is_some());
    rig.advance(TimeDelta::days(1));
    assert_eq!(
        (signs_in(unused.expose_secret()).await, rig.engine.caller_by_session("id").await.unwrap().is_some()),
        (false, false)
    );
}

#[tokio::test]
async fn sqlites_files_are_private_and_hold_no_secret() {
    let mut rig = Rig::new().await;
    let folder = rig.root.join("new folder?#%41");
    rig.setup.database = Database::in_folder(&folder);
    rig.restart().await;
    let owner = rig.engine.local_owner().await.unwrap();
    let secrets = [
        rig.engine.create_token(None, None).await.unwrap(),
        rig.engine.create_sign_in_code(&owner).await.unwrap(),
        "session-id".into(),
    ];
    rig.engine
        .save_session(secrets[2].expose_secret(), &owner.sign_in(), "", rig.engine.now())
        .await
        .unwrap();

    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    let files: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    let everything: String =
        files.iter().map(|file| String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned()).collect();
    assert!(
        files.iter().all(|file| file.metadata().unwrap().permissions().mode() & 0o777 == 0o600),
        "{files:?}"
    );
    assert!(
        everything.contains(owner.id.as_str())
            && !secrets.iter().any(|secret| everything.contains(secret.expose_secret()))
    );
}

#[tokio::test]
async fn a_database_from_a_newer_release_is_refused() {
    let rig = Rig::new().await;
    rig.setup
        .execute(
            "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time) \
             SELECT 9999, description, success, checksum, 0 FROM _sqlx_migrations WHERE version = 1",
        )
        .await;
    assert_says(rig.setup.open().await.err().unwrap(), "written by a newer release");
    // The rig opens the store once more when it is dropped.
    rig.setup.execute("DELETE FROM _sqlx_migrations WHERE version = 9999").await;
}
