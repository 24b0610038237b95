//! Fitting a query to a server. GitHub validates the whole text first, so a field that it lacks has
//! to go, and so has every fragment that is not used.

use std::collections::BTreeSet;

use graphql_parser::query::{
    Definition, Document, OperationDefinition, ParseError, Selection, SelectionSet, TypeCondition,
};
use serde::{Deserialize, Serialize};

/// Something that a server's schema lacks.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Missing {
    Field { on: String, name: String },
    Type(String),
}

type Selections<'a> = SelectionSet<'a, &'a str>;

pub fn prune(text: &str, missing: &BTreeSet<Missing>) -> Result<String, ParseError> {
    let mut document = graphql_parser::parse_query::<&str>(text)?;
    for lack in missing {
        match lack {
            Missing::Type(name) => drop(remove(&mut document, &|_, within| within == Some(name))),
            Missing::Field { on, name } => {
                // Outside a fragment the text does not say a field's type, so its name has to do.
                if !remove(&mut document, &|selection, within| {
                    is_field(selection, name) && within == Some(on)
                }) {
                    remove(&mut document, &|selection, within| is_field(selection, name) && within.is_none());
                }
            }
        }
    }
    tidy(&mut document);
    Ok(document.to_string())
}

/// Drops empty and unused fragments until none is left.
fn tidy<'a>(document: &mut Document<'a, &'a str>) {
    loop {
        let spreads = std::cell::RefCell::new(BTreeSet::new());
        let fragments = document.definitions.iter().filter_map(|definition| match definition {
            Definition::Fragment(fragment) if !fragment.selection_set.items.is_empty() => Some(fragment.name),
            _ => None,
        });
        let filled: BTreeSet<_> = fragments.collect();
        let changed = remove(document, &|selection, _| match selection {
            Selection::FragmentSpread(spread) => {
                spreads.borrow_mut().insert(spread.fragment_name);
                !filled.contains(spread.fragment_name)
            }
            _ => false,
        });
        let before = document.definitions.len();
        document.definitions.retain(|definition| !matches!(definition, Definition::Fragment(fragment) if !spreads.borrow().contains(fragment.name)));
        if !changed && document.definitions.len() == before {
            return;
        }
    }
}

/// Is given a selection, and the type of the fragment that it stands directly in.
type Unwanted<'u, 'a> = &'u dyn Fn(&Selection<'a, &'a str>, Option<&str>) -> bool;

/// True if anything was removed.
fn remove<'a>(document: &mut Document<'a, &'a str>, unwanted: Unwanted<'_, 'a>) -> bool {
    let mut removed = false;
    for definition in &mut document.definitions {
        removed |= match definition {
            Definition::Operation(OperationDefinition::Query(query)) => {
                remove_from(&mut query.selection_set, Some("Query"), unwanted)
            }
            Definition::Fragment(fragment) => {
                remove_from(&mut fragment.selection_set, Some(type_of(&fragment.type_condition)), unwanted)
            }
            Definition::Operation(_) => false,
        };
    }
    removed
}

/// A field that loses all of its own selections goes too.
fn remove_from<'a>(
    selections: &mut Selections<'a>,
    within: Option<&str>,
    unwanted: Unwanted<'_, 'a>,
) -> bool {
    let mut removed = false;
    selections.items.retain_mut(|selection| {
        if unwanted(selection, within) {
            removed = true;
            return false;
        }
        let (inner, within) = match selection {
            Selection::Field(field) if !field.selection_set.items.is_empty() => {
                (&mut field.selection_set, None)
            }
            Selection::InlineFragment(inline) => {
                (&mut inline.selection_set, inline.type_condition.as_ref().map(type_of))
            }
            _ => return true,
        };
        removed |= remove_from(inner, within, unwanted);
        !inner.items.is_empty()
    });
    removed
}

fn type_of<'a>(TypeCondition::On(name): &TypeCondition<'a, &'a str>) -> &'a str {
    name
}

fn is_field<'a>(selection: &Selection<'a, &'a str>, name: &str) -> bool {
    matches!(selection, Selection::Field(field) if field.name == name)
}
