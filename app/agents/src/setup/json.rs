//! Editing a JSON file as a tree that keeps its layout.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

/// Returns the text as it was unless its meaning changes, and no text if nothing is left of it.
pub fn in_json(text: &str, change: impl FnOnce(&CstObject) -> Result<(), String>) -> Result<String, String> {
    let json = if text.trim().is_empty() { "{}\n" } else { text };
    let not_json = |error: &dyn std::fmt::Display| format!("it is not JSON ({error})");
    // The tree's own parser forgives what the agents do not.
    serde_json::from_str::<serde::de::IgnoredAny>(json).map_err(|error| not_json(&error))?;
    let tree = CstRootNode::parse(json, &ParseOptions::default()).map_err(|error| not_json(&error))?;
    let root = tree.object_value().ok_or("it is not a JSON object")?;
    let before = tree.to_serde_value();
    change(&root)?;
    Ok(match tree.to_serde_value() {
        after if after == before => text.into(),
        _ if root.properties().is_empty() => String::new(),
        _ => tree.to_string(),
    })
}

/// The object is made if it is needed, and dropped if this empties it.
pub fn within(
    parent: &CstObject,
    key: &str,
    change: impl FnOnce(&CstObject) -> Result<(), String>,
) -> Result<(), String> {
    let was_empty = parent.object_value(key).is_some_and(|object| object.properties().is_empty());
    let object = parent.object_value_or_create(key).ok_or(format!("{key} is not an object"))?;
    change(&object)?;
    if object.properties().is_empty()
        && !was_empty
        && let Some(emptied) = parent.get(key)
    {
        emptied.remove();
    }
    Ok(())
}

/// Makes Crewdeck's part of a list, which `ours_in` finds in each element, be `wanted`.
pub fn set_in_list(
    parent: &CstObject,
    key: &str,
    wanted: Vec<Value>,
    ours_in: impl Fn(CstNode) -> Vec<CstNode>,
) -> Result<(), String> {
    let was_empty = parent.array_value(key).is_some_and(|list| list.elements().is_empty());
    let list = parent.array_value_or_create(key).ok_or(format!("{key} is not a list"))?;
    let ours: Vec<_> = list.elements().into_iter().flat_map(ours_in).collect();
    if ours.iter().filter_map(CstNode::to_serde_value).collect::<Vec<_>>() != wanted {
        ours.into_iter().for_each(CstNode::remove);
        wanted.into_iter().for_each(|entry| drop(list.append(input(entry))));
    }
    if list.elements().is_empty()
        && !was_empty
        && let Some(emptied) = parent.get(key)
    {
        emptied.remove();
    }
    Ok(())
}

pub fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.into_iter().map(|(key, value)| (key, input(value))).collect())
        }
    }
}
