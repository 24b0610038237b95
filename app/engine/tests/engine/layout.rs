//! The rules of the engine's source: which module may use which, and which may write to each table.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use walkdir::WalkDir;

/// Returns each source file's path under `src`, and its text.
fn sources() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files =
        WalkDir::new(&root).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    let named = |path: &Path| {
        (path.strip_prefix(&root).unwrap().display().to_string(), fs::read_to_string(path).unwrap())
    };
    files.map(|entry| named(entry.path())).collect()
}

fn first_word(text: &str) -> &str {
    text.trim_start().split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap()
}

/// Returns the first name of each path that begins with `crate::`.
fn used_names(text: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for path in text.split("crate::").skip(1) {
        match path.strip_prefix('{') {
            Some(list) => names.extend(list.split('}').next().unwrap().split(',').map(first_word)),
            None => names.push(first_word(path)),
        }
    }
    names
}

#[test]
fn each_module_uses_only_those_that_are_declared_before_it() {
    let sources = sources();
    let lib = &sources.iter().find(|(path, _)| path == "lib.rs").unwrap().1;
    let declared = lib.lines().filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod "));
    let mut places: BTreeMap<&str, usize> = declared.map(first_word).zip(0..).collect();
    // A name that `lib.rs` exports stands for its module.
    for export in lib.lines().filter_map(|line| line.strip_prefix("pub use self::")) {
        let place = places[first_word(export)];
        places.extend(
            export
                .rsplit("::")
                .next()
                .unwrap()
                .trim_start_matches('{')
                .split(',')
                .map(|name| (first_word(name), place)),
        );
    }
    assert!(places["store"] < places["Engine"]);

    let mut upward = Vec::new();
    for (path, text) in sources.iter().filter(|(path, _)| path != "lib.rs") {
        for name in used_names(text) {
            if places.get(name).is_some_and(|place| *place > places[first_word(path)]) {
                upward.push(format!("{path} uses {name}"));
            }
        }
    }
    assert_eq!(upward, [""; 0]);
}

#[test]
fn each_table_is_written_by_one_module_of_the_store() {
    let mut writers = BTreeMap::<String, BTreeSet<String>>::new();
    // Copying a whole store fills every table.
    for (path, text) in sources().into_iter().filter(|(path, _)| path != "store/copy.rs") {
        let module = path.split('/').take(3).collect::<Vec<_>>().join("/");
        for verb in ["INSERT INTO ", "UPDATE ", "DELETE FROM "] {
            for table in text.split(verb).skip(1).map(first_word).filter(|table| *table != "SET") {
                writers.entry(table.to_owned()).or_default().insert(module.clone());
            }
        }
    }
    assert_eq!(writers["threads"], BTreeSet::from(["store/tables/threads".to_owned()]));
    let is_owner = |path: &String| path.starts_with("store/tables/") || path.starts_with("store/projection/");
    writers.retain(|_, paths| paths.len() > 1 || !paths.iter().all(is_owner));
    assert_eq!(writers, BTreeMap::new());
}
