//! Which changes this page shows. One with `data-follows` names the threads whose words, commands and cost it has.

use std::cell::RefCell;

use crate::{find, page};

thread_local! {
    /// Each thread that has changed since the page was drawn, with the revision.
    static CHANGED: RefCell<Vec<(String, i64)>> = const { RefCell::new(Vec::new()) };
}

pub fn note(threads: Vec<String>, revision: i64) {
    CHANGED.with_borrow_mut(|changed| {
        changed.retain(|(thread, _)| !threads.contains(thread));
        changed.extend(threads.into_iter().map(|thread| (thread, revision)));
    });
    check();
}

/// Each redraw ends with this too, since it may have brought a thread that changed while it was fetched.
pub fn check() {
    let shown = page::revision();
    let followed = find("[data-follows]").and_then(|element| element.get_attribute("data-follows"));
    let is_followed =
        |thread: &str| followed.as_ref().is_none_or(|ids| ids.split(' ').any(|id| id == thread));
    let is_outdated = CHANGED.with_borrow_mut(|changed| {
        changed.retain(|(_, revision)| *revision > shown);
        changed.iter().any(|(thread, _)| is_followed(thread))
    });
    if is_outdated {
        page::mark_outdated();
    }
}
