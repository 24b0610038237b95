//! Changing the document in place, so that focus, scroll, open folds and typed text all stay.

use wasm_bindgen::JsCast;
use web_sys::{Element, FocusOptions, HtmlElement, Node};

use crate::{diff, document, files, find_all, forms, pointer};

/// The attributes that only the browser knows of, such as whether a fold is open.
const BROWSERS_OWN: [&str; 5] = ["open", "aria-busy", forms::SENDING, forms::PRESS, pointer::RESTING];

pub fn morph(old: &Element, new: &Element) {
    let focused = document().active_element();
    let row = find_all("[data-row]").iter().position(|row| row.contains(focused.as_deref()));
    let mut leftovers = Vec::new();
    update(old, new, &mut leftovers);
    // Only now: a row that moved to a later group was still needed until that group's turn.
    for node in leftovers {
        let _ = node.parent_node().map(|parent| parent.remove_child(&node));
    }
    // A row that is gone hands the focus to the one in its place.
    let heir = || {
        let rows = find_all("[data-row]");
        rows.get(row?).or(rows.last())?.query_selector("th a, a, button").ok()?
    };
    // Moving an element takes the focus from it.
    let focused = focused.filter(|focused| focused.is_connected()).or_else(diff::last_line).or_else(heir);
    if let Some(focused) = focused.filter(|focused| document().active_element().as_ref() != Some(focused)) {
        let options = FocusOptions::new();
        options.set_prevent_scroll(true);
        let _ = focused.unchecked_ref::<HtmlElement>().focus_with_options(&options);
    }
}

fn update(old: &Node, new: &Node, leftovers: &mut Vec<Node>) {
    if old.is_equal_node(Some(new)) {
        return;
    }
    match (old.dyn_ref::<Element>(), new.dyn_ref::<Element>()) {
        // The server knows nothing of what such an element shows.
        (Some(old), _) if old.has_attribute("data-browser-state") => {}
        (Some(old), Some(new)) if files::keeps(old, new) => {}
        (Some(old), Some(new)) => {
            update_attributes(old, new);
            update_children(old, new, leftovers);
        }
        _ => old.set_node_value(new.node_value().as_deref()),
    }
}

fn update_attributes(old: &Element, new: &Element) {
    let names = |element: &Element| {
        element
            .get_attribute_names()
            .into_iter()
            .filter_map(|name| name.as_string())
            .filter(|name| !BROWSERS_OWN.contains(&name.as_str()))
    };
    for name in names(old).filter(|name| !new.has_attribute(name)) {
        let _ = old.remove_attribute(&name);
    }
    for name in names(new) {
        let value = new.get_attribute(&name);
        if old.get_attribute(&name) != value {
            let _ = old.set_attribute(&name, &value.unwrap_or_default());
        }
    }
}

fn update_children(old: &Node, new: &Node, leftovers: &mut Vec<Node>) {
    let mut last: Option<Node> = None;
    let after = |last: &Option<Node>| last.as_ref().map_or_else(|| old.first_child(), Node::next_sibling);
    for wanted in siblings(new.first_child()) {
        let here = after(&last);
        let kind = kind_of(&wanted);
        let twin = match id_of(&wanted) {
            Some(id) => document()
                .get_element_by_id(&id)
                .map(Node::from)
                .filter(|twin| twin.node_name() == wanted.node_name()),
            None => siblings(here.clone()).find(|node| id_of(node).is_none() && kind_of(node) == kind),
        };
        // A new element starts empty, so that any row in it that exists already is moved, not copied.
        let Some(node) = twin.or_else(|| {
            let is_left_alone =
                wanted.dyn_ref::<Element>().is_some_and(|new| new.has_attribute("data-browser-state"));
            document().import_node_with_deep(&wanted, is_left_alone).ok()
        }) else {
            continue;
        };
        if siblings(here.clone()).any(|later| later == node) {
            // Stepping over what lies between leaves the node, and all that is in it, unmoved.
            leftovers.extend(siblings(here).take_while(|between| *between != node));
        } else {
            leftovers.retain(|leftover| *leftover != node);
            let _ = old.insert_before(&node, here.as_ref());
        }
        update(&node, &wanted, leftovers);
        last = Some(node);
    }
    leftovers.extend(siblings(after(&last)));
}

fn siblings(first: Option<Node>) -> impl Iterator<Item = Node> {
    std::iter::successors(first, Node::next_sibling)
}

fn id_of(node: &Node) -> Option<String> {
    node.dyn_ref::<Element>()?.get_attribute("id")
}

/// What a node without an id must share with another to be taken for it.
fn kind_of(node: &Node) -> (String, Option<String>) {
    let mark = |element: &Element| match element.local_name().as_str() {
        "option" => element.get_attribute("value"),
        "form" => element.get_attribute("action"),
        "input" | "select" | "textarea" => element.get_attribute("name"),
        _ => element.get_attribute("class")?.split(' ').next().map(str::to_owned),
    };
    (node.node_name(), node.dyn_ref().and_then(mark))
}
