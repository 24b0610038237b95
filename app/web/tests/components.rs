//! A view that another file uses takes named props.

use walkdir::WalkDir;

#[test]
fn every_public_function_that_draws_is_a_component() {
    let entries = WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).into_iter().map(Result::unwrap);
    let mut components = 0;
    let mut plain = Vec::new();
    for file in entries.filter(|entry| entry.file_type().is_file()) {
        let text = std::fs::read_to_string(file.path()).unwrap();
        for (start, _) in text.match_indices("\npub fn ") {
            let signature = text[start..].split(" {\n").next().unwrap().trim();
            if text[..start].ends_with("#[component]") {
                components += 1;
            } else if signature.ends_with("-> Markup") || signature.ends_with("-> Option<Markup>") {
                plain.push(format!("{}: {signature}", file.path().display()));
            }
        }
    }
    assert!(components > 0, "the source was not found");
    assert_eq!(plain, [""; 0]);
}
