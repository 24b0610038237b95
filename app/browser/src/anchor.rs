//! Keeping the reader's place in a diff while files and comments come in above it. Not every browser does that by
//! itself, and none knows which line matters.

use web_sys::Element;

use crate::{document, find, window};

/// This far down, a point is below a file's sticky name.
const BELOW_THE_NAME: f32 = 60.0;

/// Runs a change of the page, and scrolls by as much as it has moved what the reader was looking at.
pub fn keeping_place(change: impl FnOnce()) {
    let anchors: Vec<_> =
        anchors().unwrap_or_default().into_iter().map(|anchor| (top(&anchor), anchor)).collect();
    change();
    if let Some((before, anchor)) = anchors.iter().find(|(_, anchor)| anchor.is_connected()) {
        window().scroll_by_with_x_and_y(0.0, top(anchor) - before);
    }
}

/// Returns the elements in the window that could hold the place, the best first.
fn anchors() -> Option<Vec<Element>> {
    let diff = find(".pr-diff")?.get_bounding_client_rect();
    if window().scroll_y().ok()? < 1.0 {
        return None;
    }
    let height = window().inner_height().ok()?.as_f64()?;
    let at_top = document().element_from_point((diff.left() + diff.width() / 2.0) as f32, BELOW_THE_NAME);
    let row_of = |element: Option<Element>| element?.closest(".pr-diff tr[id], .file, #f-pr").ok()?;
    let is_in_window = |element: &Element| (0.0..height).contains(&top(element));
    let picked = find(".ln.picked");
    let chosen =
        [row_of(document().active_element()), row_of(picked)].into_iter().flatten().filter(is_in_window);
    Some(chosen.chain(row_of(at_top)).collect())
}

fn top(element: &Element) -> f64 {
    element.get_bounding_client_rect().top()
}
