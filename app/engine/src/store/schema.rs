//! Holds `migrations/schema.sql` against what the migrations make.

use std::path::Path;

use super::Store;

const HEADER: &str = "-- The tables as they are after every migration. This file is generated, and is never run.\n\
    -- To write it anew: UPDATE_SCHEMA=1 cargo test -p crewdeck-engine --lib schema\n";

#[tokio::test]
async fn the_schema_file_shows_the_tables_as_they_are() -> Result<(), Box<dyn std::error::Error>> {
    let (store, _folder) = Store::temporary().await;
    let definitions = sql!(
        "SELECT type, sql FROM sqlite_schema WHERE sql IS NOT NULL AND tbl_name <> '_sqlx_migrations' \
         ORDER BY tbl_name, type DESC, name"
    );
    let mut schema = HEADER.to_owned();
    for (kind, definition) in store.read().await?.all::<(String, String)>(definitions).await? {
        schema += &if kind == "table" {
            format!("\n{};\n", one_column_a_line(&definition))
        } else {
            format!("{definition};\n")
        };
    }
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../migrations/schema.sql");
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(&file, &schema)?;
    }
    assert!(std::fs::read_to_string(file)? == schema, "migrations/schema.sql is out of date.\n{HEADER}");
    Ok(())
}

/// SQLite puts each added column at the end of a line that it already has.
fn one_column_a_line(definition: &str) -> String {
    let without_comments: Vec<_> = definition.lines().filter_map(|line| line.split("--").next()).collect();
    let flat = without_comments.join(" ").split_whitespace().collect::<Vec<_>>().join(" ");
    let mut text = String::new();
    let mut depth = 0;
    for letter in flat.chars() {
        match (letter, depth) {
            ('(', 0) => text += "(\n   ",
            (',', 1) => text += ",\n   ",
            (')', 1) => text += "\n)",
            _ => text.push(letter),
        }
        depth += i32::from(letter == '(') - i32::from(letter == ')');
    }
    text.replace(" ,", ",").replace(" \n", "\n")
}
