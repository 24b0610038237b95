//! Moving through a diff by keys, and picking a range of its lines.

use std::cell::RefCell;

use wasm_bindgen::JsCast;
use web_sys::{Element, Event, HtmlElement, Url};

use crate::{closest, document, drafts, find_all, find_all_in, listen, window};

thread_local! {
    static LAST_LINE: RefCell<Option<Element>> = const { RefCell::new(None) };
}

pub fn start() {
    listen(&document(), "focusin", |event: Event| {
        let own = closest(&event, ".ln").and_then(|cell| line_in(&cell));
        LAST_LINE.set(own.or_else(|| line_near(closest(&event, ".diff tr")?)));
    });
    // A link to a line, or a page that is loaded again, begins where it points.
    if !drafts::focus_editor()
        && let Some(line) = find_all(".picked [data-line]").pop()
    {
        let _ = line.unchecked_ref::<HtmlElement>().focus();
    }
}

fn line_in(element: &Element) -> Option<Element> {
    find_all_in(element, "[data-line]").pop()
}

/// Returns the line above a comment or a gap, or else the one below.
fn line_near(row: Element) -> Option<Element> {
    let above = std::iter::successors(Some(row.clone()), Element::previous_element_sibling);
    above.chain(row.next_element_sibling()).find_map(|row| line_in(&row))
}

/// Returns the line that the focus goes back to when an editor closes, or a gap opens.
pub fn last_line() -> Option<Element> {
    LAST_LINE.with_borrow(Clone::clone).filter(|line| line.is_connected())
}

/// Moves the focus to the next or the previous of these elements. From outside the diff, it begins at the top of the window.
pub fn step(selector: &str, is_forward: bool, focused: Option<&Element>) -> Option<()> {
    const FOLLOWING: u16 = 4;
    let all = find_all(selector);
    let from = focused.filter(|focused| focused.closest(".pr-diff").ok().flatten().is_some());
    let is_after = |other: &Element| match from {
        Some(from) => from.compare_document_position(other) & FOLLOWING != 0,
        None => other.get_bounding_client_rect().top() >= 0.0,
    };
    let next = if is_forward {
        all.iter().find(|other| is_after(other))
    } else {
        all.iter().rfind(|other| !is_after(other) && Some(*other) != from)
    };
    next?.unchecked_ref::<HtmlElement>().focus().ok()
}

/// Keeps the context that other files have opened, which a file's own links do not name. With `extends`, a link
/// to a line picks all the lines from the one that is picked now.
pub fn merged_address(address: &str, extends: bool) -> Option<String> {
    let now = Url::new(&window().location().href().ok()?).ok()?;
    let new = Url::new_with_base(address, &now.href()).ok()?;
    let (old_query, query) = (now.search_params(), new.search_params());
    let opened = query.get_all("open").to_vec();
    for other in old_query.get_all("open").iter().filter(|other| !opened.contains(other)) {
        query.append("open", &other.as_string()?);
    }
    let line_of = |at: Option<String>| {
        let at = at?;
        let (place, number) = at.split_at(at.find(['L', 'R'])? + 1);
        Some((place.to_owned(), number.parse::<u32>().ok()?))
    };
    if extends
        && let Some((place, from)) = line_of(old_query.get("at"))
        && let Some((_, to)) = line_of(query.get("at")).filter(|(other, _)| *other == place)
    {
        let start = old_query.get("start").and_then(|start| start.parse().ok()).unwrap_or(from);
        query.set("at", &format!("{place}{}", if to < start { from } else { to }));
        query.set("start", &start.min(to).to_string());
    }
    Some(new.href())
}
