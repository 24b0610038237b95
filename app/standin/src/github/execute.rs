//! Just enough of a GraphQL executor: aliases, variables, fragments, connections and error paths.

use std::collections::HashMap;

use graphql_parser::query::{self as ast, Definition, OperationDefinition, Selection, TypeCondition};
use serde_json::{Map, Value, json};

use super::{World, objects};

pub type Field<'a> = ast::Field<'a, String>;
pub type Selections<'a> = ast::SelectionSet<'a, String>;

pub struct Document<'a> {
    pub root: Option<Selections<'a>>,
    pub is_mutation: bool,
    fragments: HashMap<String, ast::FragmentDefinition<'a, String>>,
    variables: &'a Map<String, Value>,
}

impl<'a> Document<'a> {
    pub fn new(parsed: ast::Document<'a, String>, variables: &'a Map<String, Value>) -> Self {
        let mut document = Self { root: None, is_mutation: false, fragments: HashMap::new(), variables };
        for definition in parsed.definitions {
            match definition {
                Definition::Operation(OperationDefinition::Query(query)) => {
                    document.root = Some(query.selection_set)
                }
                Definition::Operation(OperationDefinition::Mutation(mutation)) => {
                    (document.root, document.is_mutation) = (Some(mutation.selection_set), true)
                }
                Definition::Operation(_) => {}
                Definition::Fragment(fragment) => {
                    drop(document.fragments.insert(fragment.name.clone(), fragment))
                }
            }
        }
        document
    }

    /// The fields that apply to an object of this type; with no type, all that could.
    pub fn fields<'s>(&'s self, selections: &'s Selections<'a>, of_type: Option<&str>) -> Vec<&'s Field<'a>> {
        let applies = |TypeCondition::On(on): &TypeCondition<'a, String>| {
            of_type.is_none_or(|name| on == name || on == "Actor" && name == "User")
        };
        let expand = |selection: &'s Selection<'a, String>| match selection {
            Selection::Field(field) => vec![field],
            Selection::InlineFragment(inline) if inline.type_condition.as_ref().is_none_or(applies) => {
                self.fields(&inline.selection_set, of_type)
            }
            Selection::InlineFragment(_) => Vec::new(),
            Selection::FragmentSpread(spread) => {
                let fragment = self
                    .fragments
                    .get(&spread.fragment_name)
                    .filter(|fragment| applies(&fragment.type_condition));
                fragment.map(|fragment| self.fields(&fragment.selection_set, of_type)).unwrap_or_default()
            }
        };
        selections.items.iter().flat_map(expand).collect()
    }

    pub fn arguments(&self, field: &Field<'a>) -> Map<String, Value> {
        field.arguments.iter().map(|(name, value)| (name.clone(), self.value(value))).collect()
    }

    fn value(&self, value: &ast::Value<'a, String>) -> Value {
        match value {
            ast::Value::Variable(name) => self.variables.get(name).cloned().unwrap_or_default(),
            ast::Value::Int(number) => json!(number.as_i64()),
            ast::Value::String(text) | ast::Value::Enum(text) => json!(text),
            ast::Value::List(items) => items.iter().map(|item| self.value(item)).collect(),
            _ => Value::Null,
        }
    }
}

pub fn run(world: &World, document: &Document<'_>, cost: i64) -> Value {
    let Some(root) = &document.root else {
        return json!({ "errors": [{ "message": "No operation was given" }] });
    };
    let rate_limit = json!({ "__typename": "RateLimit", "cost": cost, "remaining": world.remaining(), "resetAt": world.resets_at() });
    let mut run = Run { world, document, path: Vec::new(), errors: Vec::new() };
    match run.complete(&json!({ "__typename": "Query", "rateLimit": rate_limit }), root) {
        Ok(data) if run.errors.is_empty() => json!({ "data": data }),
        Ok(data) => json!({ "data": data, "errors": run.errors }),
        Err(invalid) => json!({ "errors": [invalid] }),
    }
}

struct Run<'r, 'a> {
    world: &'r World,
    document: &'r Document<'a>,
    path: Vec<Value>,
    errors: Vec<Value>,
}

impl<'a> Run<'_, 'a> {
    /// `Err` refuses the whole query.
    fn complete(&mut self, value: &Value, selections: &Selections<'a>) -> Result<Value, Value> {
        match value {
            Value::Array(items) => items
                .iter()
                .enumerate()
                .map(|(index, item)| self.below(json!(index), item, selections))
                .collect(),
            Value::Object(object) => match object.get("__error") {
                Some(error) => {
                    self.errors.push(
                        json!({ "type": error["type"], "message": error["message"], "path": self.path }),
                    );
                    Ok(Value::Null)
                }
                None => self.object(value, selections),
            },
            scalar => Ok(scalar.clone()),
        }
    }

    fn below(&mut self, step: Value, value: &Value, selections: &Selections<'a>) -> Result<Value, Value> {
        self.path.push(step);
        let completed = self.complete(value, selections);
        self.path.pop();
        completed
    }

    fn object(&mut self, object: &Value, selections: &Selections<'a>) -> Result<Value, Value> {
        let type_name = object["__typename"].as_str().unwrap_or_default();
        let mut answer = Map::new();
        for field in self.document.fields(selections, Some(type_name)) {
            let args = self.document.arguments(field);
            let computed = objects::computed(self.world, object, &field.name, &args);
            let too_old = self
                .world
                .missing_fields
                .iter()
                .any(|missing| missing.split_once('.') == Some((type_name, &field.name)));
            let value = if too_old { None } else { computed.as_ref().or(object.get(&field.name)) };
            let Some(value) = value else {
                return Err(json!({
                    "message": format!("Field '{}' doesn't exist on type '{type_name}'", field.name),
                    "extensions": { "code": "undefinedField", "typeName": type_name, "fieldName": field.name },
                }));
            };
            let key = field.alias.as_ref().unwrap_or(&field.name);
            let mut page = connection(value, &args);
            if let (Some(Value::Object(page)), Value::Object(more)) =
                (&mut page, &object[format!("__{}", field.name)])
            {
                page.extend(more.clone());
            }
            let completed = self.below(json!(key), page.as_ref().unwrap_or(value), &field.selection_set)?;
            answer.insert(key.clone(), completed);
        }
        Ok(answer.into())
    }
}

/// One page of a list, when the field asks for one. A cursor is an index.
fn connection(value: &Value, args: &Map<String, Value>) -> Option<Value> {
    let all = value.as_array()?;
    let count = |name: &str| Some(args.get(name)?.as_u64()? as usize);
    let after =
        args.get("after").and_then(|cursor| cursor.as_str()?.parse().ok()).unwrap_or(0).min(all.len());
    let page = match (count("first"), count("last")) {
        (Some(first), _) => after..all.len().min(after + first),
        (None, last) => all.len().saturating_sub(last?)..all.len(),
    };
    let info = json!({ "__typename": "PageInfo", "hasNextPage": page.end < all.len(), "endCursor": page.end.to_string() });
    Some(json!({ "__typename": "Connection", "totalCount": all.len(), "pageInfo": info, "nodes": all[page] }))
}
