//! GitHub's published price of a query: one request for each connection and possible parent,
//! summed, divided by 100 and rounded, and at least 1.

use super::execute::{Document, Selections};

pub fn points(document: &Document<'_>) -> i64 {
    let requests = document.root.as_ref().map_or(0, |root| requests(document, root, 1));
    ((requests + 50) / 100).max(1)
}

fn requests<'a>(document: &Document<'a>, selections: &Selections<'a>, parents: i64) -> i64 {
    let of_field = |field| {
        let args = document.arguments(field);
        let page = args.get("first").or(args.get("last")).and_then(|size| size.as_i64());
        let listed = args.get("ids").and_then(|ids| Some(ids.as_array()?.len() as i64));
        page.map_or(0, |_| parents)
            + requests(document, &field.selection_set, parents * page.or(listed).unwrap_or(1))
    };
    document.fields(selections, None).into_iter().map(of_field).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_connections_multiply() {
        // 1 + 100 + 100 × 50 requests.
        let query = "query { a(first: 100) { nodes { ...B } } } fragment B on A { b(first: 50) { nodes { \
            c(last: 60) { id } } } }";
        let variables = serde_json::Map::new();
        assert_eq!(points(&Document::new(graphql_parser::parse_query(query).unwrap(), &variables)), 51);
    }
}
