//! The causes of conflicts, with real git.

use super::*;

#[tokio::test]
async fn a_conflict_names_its_files_and_the_prs_that_changed_them() {
    let mut rig = Rig::new().await;
    let shop = rig.shop().await;
    rig.world().repo(SHOP).git_dir = Some(shop.path.join(".git"));
    let base = shop.head().unwrap();
    let work = rig.worktree(&shop, "fix");
    for file in ["cart.js", "prix d'été.js", "alone.js"] {
        work.commit(file, "ours\n").unwrap();
    }
    shop.commit("cart.js", "theirs\n").unwrap();
    shop.git(["commit", "--quiet", "--amend", "--message=Add VAT (#41)"]).unwrap();
    let pushed = shop.commit("prix d'été.js", "theirs\n").unwrap();
    {
        let mut world = rig.world();
        let pr = world.open(SHOP, "fix");
        (pr.head, pr.base_head, pr.mergeable) = (work.head().unwrap(), base, "CONFLICTING".into());
    }

    rig.refresh().await;
    let worker = rig.on_branch("fix").await.id;
    // git goes on by itself when it takes longer than a refresh waits.
    while rig.causes(&worker).await[0].is_awaited {
        rig.refresh().await;
    }
    assert_eq!(
        rig.causes(&worker).await[0].whole_text(),
        format!(
            "cart.js, changed by #41 (Add VAT)\nprix d'été.js, changed by commit {} (Change prix d'été.js)",
            &pushed[..7]
        )
    );
}
