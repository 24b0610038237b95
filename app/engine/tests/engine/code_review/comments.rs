//! Drafts, and how comments follow their lines.

use crewdeck_engine::code_review::Draft;

use super::*;

#[tokio::test]
async fn a_draft_is_private_and_is_one_draft_however_often_it_is_saved() {
    let review = Review::new().await;
    let Rig { engine, admin, .. } = &review.rig;
    let member = review.teammate().await;
    let save = async |first, body, suggests| {
        engine
            .save_draft(&member, &review.pr, Draft::At(review.on(Side::New, first, 10)), body, suggests)
            .await
            .unwrap();
        review.comments(&member).await.into_iter().map(|comment| comment.body).collect::<Vec<_>>()
    };
    assert_eq!(save(10, "Rou", false).await, ["Rou"]);
    assert_eq!(save(10, "", false).await, NOTHING);
    assert_eq!(save(9, "Round\r\nit.", true).await, ["Round\nit.\n\n```suggestion\nline 9;\ntotal;\n```"]);

    let id = review.comments(&member).await.remove(0).id;
    assert_eq!(review.comments(admin).await, []);
    assert!(engine.save_draft(admin, &review.pr, Draft::Id(id.clone()), "Mine now", false).await.is_err());
    engine.discard_draft(admin, &review.pr, Draft::Id(id.clone())).await.unwrap();
    assert_eq!(engine.export(&member).await.unwrap().comments.len(), 1);
    engine.discard_draft(&member, &review.pr, Draft::Id(id)).await.unwrap();
    assert_eq!(review.comments(&member).await, []);
}

#[tokio::test]
async fn a_comment_on_nothing_is_refused_with_the_cause() {
    let review = Review::new().await;
    let in_file = |path: &str| NewComment {
        anchor: Some(Anchor { path: path.into(), lines: None }),
        ..review.on(Side::New, 1, 1)
    };
    for (new, body, cause) in [
        (review.on(Side::New, 31, 31), "Hi", "has 30 lines"),
        (review.on(Side::New, 0, 0), "Hi", "from line 0"),
        (review.on(Side::New, 5, 4), "Hi", "from line 5 to line 4"),
        (review.on(Side::New, 1, 1), " ", "empty"),
        (review.on(Side::New, 1, 1), &"é".repeat(10_001), "10,000 characters"),
        (in_file("../x"), "Hi", "no file"),
        (in_file("src"), "Hi", "no file"),
        (NewComment { head: "--all".into(), anchor: None }, "Hi", "has not been seen at"),
    ] {
        assert_says(
            review.rig.engine.add_comment(&review.rig.admin, &review.pr, new, body).await.unwrap_err(),
            cause,
        );
    }
    assert_eq!(review.comments(&review.rig.admin).await, []);
}

#[tokio::test]
async fn comments_follow_their_lines_across_a_rebase_an_edit_and_a_rename() {
    let review = Review::new().await;
    let Rig { engine, admin, .. } = &review.rig;
    for (side, first, last) in [(Side::New, 10, 10), (Side::New, 20, 22), (Side::Old, 10, 10)] {
        engine.add_comment(admin, &review.pr, review.on(side, first, last), "Why?").await.unwrap();
    }
    let places = async || {
        let place = |comment: Comment| match comment.place {
            Place::Found(anchor) => anchor.in_words(),
            other => format!("{other:?}"),
        };
        review.comments(admin).await.into_iter().map(place).collect::<Vec<_>>()
    };
    review.rebase().await;
    assert_eq!(
        places().await,
        ["src/cart.js, line 12", "src/cart.js, lines 22 to 24", "src/cart.js, old line 12"]
    );
    review.work.git(["mv", CART, "src/basket.js"]).unwrap();
    let text = std::fs::read_to_string(review.work.path.join("src/basket.js")).unwrap();
    review.work.commit("src/basket.js", &text.replace("total;", "sum;\nrounded;")).unwrap();
    review.push().await;
    let gone = r#"Gone { path: "src/basket.js", near: Some(13) }"#;
    assert_eq!(places().await, [gone, "src/basket.js, lines 23 to 25", "src/basket.js, old line 12"]);

    review.rig.world().pr(SHOP, 1).head = "f".repeat(40);
    review.rig.refresh().await;
    assert_eq!(places().await, ["Unknown"; 3]);
}
