//! What keeps the work small when the store is large.

use crewdeck_engine::PageRequest;
use crewdeck_engine::threads::ThreadChange;
use crewdeck_engine::worktrees::InventoryFilter;
use crewdeck_model::TimeDelta;
use crewdeck_model::limits::MESSAGE_CHARS;

use crate::rig::*;

#[tokio::test]
async fn a_page_of_long_messages_ends_early_and_the_next_goes_on_from_there() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let mut session = rig.session(&rig.worktree(&shop, "fix").path, "s");
    for letter in ["a", "b", "c", "d", "e"] {
        session.user(&letter.repeat(MESSAGE_CHARS * 3 / 4));
    }
    session.save().unwrap();
    rig.refresh().await;
    let id = rig.on_branch("fix").await.id;
    let letters = |messages: &[crewdeck_engine::history::Message]| -> String {
        messages.iter().map(|message| &message.text[..1]).collect()
    };

    let mut pages = Vec::new();
    let mut cursor = Some(String::new());
    while let Some(at) = cursor {
        let page =
            rig.engine.messages(&rig.admin, &id, PageRequest::new(None, Some(&at)).unwrap()).await.unwrap();
        pages.push(letters(&page.items));
        cursor = page.next;
    }
    assert_eq!(pages, ["ab", "cd", "e"]);
    let shown = rig.engine.shown_history(&rig.admin, &id, everything()).await.unwrap().messages;
    assert_eq!((letters(&shown.items).as_str(), shown.next.is_some()), ("ed", true));
    let (first, more_after) = rig.engine.messages_after(&rig.admin, &id, 0).await.unwrap();
    let (second, _) = rig.engine.messages_after(&rig.admin, &id, more_after.unwrap()).await.unwrap();
    assert_eq!([letters(&first), letters(&second)], ["ab", "cd"]);
}

#[tokio::test]
async fn what_a_worker_says_concerns_only_its_own_pages_and_its_leads() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let mut session = rig.session(&rig.worktree(&shop, "fix").path, "s");
    session.spends("claude-sonnet-4-5", 10, 10).user("Fix it").assistant("Looking").save().unwrap();
    rig.refresh().await;
    let (lead, worker) = (rig.lead("Lead").await, rig.on_branch("fix").await.id);
    rig.change(&worker, ThreadChange { lead_id: Some(Some(lead.clone())), ..ThreadChange::default() }).await;
    let changed = async |session: &mut crewdeck_standin::transcript::Transcript| {
        let before = rig.overview().await.revision;
        session.save().unwrap();
        rig.engine.follow_transcripts().await.unwrap();
        rig.engine.threads_changed_between(before, rig.overview().await.revision)
    };
    assert_eq!(
        changed(session.run("npm test", "ok", false).assistant("Done")).await,
        Some([lead, worker].into())
    );
    let renamed = session.line("{\"type\":\"custom-title\",\"customTitle\":\"Totals\"}\n");
    assert_eq!(changed(renamed).await, None, "a title shows on many pages");
}

#[tokio::test]
async fn a_large_first_import_gives_the_threads_that_a_small_one_would() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    let mut oldest = rig.session(&shop.path, "oldest");
    oldest.clock -= TimeDelta::minutes(30);
    oldest.user("Begin").save().unwrap();
    std::fs::File::open(&oldest.file).unwrap().set_modified(oldest.clock.into()).unwrap();
    for n in 0..210 {
        rig.session(&shop.path, &format!("other-{n}")).user(&format!("Task {n}")).save().unwrap();
    }
    let mut cleared = rig.session(&shop.path, "cleared");
    cleared.clock = oldest.clock + TimeDelta::seconds(1);
    cleared.user("<command-name>/clear</command-name>").user("Go on").save().unwrap();
    while rig.engine.follow_transcripts().await.unwrap().is_zero() {}

    let threads = rig.threads().await;
    assert_eq!(threads.len(), 211);
    let first = threads.iter().find(|thread| thread.title == "Begin").unwrap();
    assert_says(rig.said(&first.id).await, "Go on");
    let listing = rig
        .engine
        .inventory(&rig.admin, &InventoryFilter::default())
        .await
        .unwrap()
        .groups
        .remove(0)
        .rows
        .remove(0);
    assert_eq!(listing.threads.len(), 1, "the main checkout's row does not read every session");
}

#[tokio::test]
async fn the_inventory_is_searched_for_a_first_prompt_only_by_those_who_may_read_it() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    rig.session(&shop.path, "s").user("Fix the login redirect").save().unwrap();
    rig.refresh().await;
    let filter = InventoryFilter { search: "~/shop Redirect".into(), ..InventoryFilter::default() };
    let teammate = rig.person("dev-b", crewdeck_model::person::Role::Member).await;
    for (caller, found) in [(&rig.admin, 1), (&teammate, 0)] {
        assert_eq!(rig.engine.inventory(caller, &filter).await.unwrap().disk.worktrees, found);
    }
}
