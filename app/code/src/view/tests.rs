use super::*;

/// Returns each row in a short form: a gap as its numbers, and a line with `[…]` around its changed words.
fn rows(patch: &str, wanted: &Wanted) -> Vec<String> {
    let piece =
        |piece: &Piece| if piece.is_changed { format!("[{}]", piece.text) } else { piece.text.clone() };
    let row = |row: &Row| match row {
        Row::Gap { lines, can_open } => format!("{lines:?}{}", if *can_open { "" } else { " unread" }),
        Row::Line(line) => line.pieces.iter().map(piece).collect(),
    };
    view("notes", patch, wanted).unwrap().rows.iter().map(row).collect()
}

fn context(numbers: RangeInclusive<u32>) -> String {
    numbers.map(|number| format!(" {number}\n")).collect()
}

#[test]
fn unchanged_lines_fold_into_gaps_that_open() {
    let patch = format!("@@ -1,21 +1,20 @@\n{}-gone\n{}", context(1..=10), context(11..=20));
    assert_eq!(
        rows(&patch, &Wanted::default()),
        ["1..=7", "8", "9", "10", "gone", "11", "12", "13", "14..=20"]
    );
    let wanted = Wanted { lines: vec![(Side::New, 1..=1), (Side::Old, 19..=19)], ..Wanted::default() };
    assert_eq!(rows(&patch, &wanted).join(" "), "1 2 3 4 5..=7 8 9 10 gone 11 12 13 14 15 16 17 18 19 20");
    let part = format!("@@ -50,4 +50,3 @@\n{}-gone\n", context(50..=52));
    assert_eq!(rows(&part, &Wanted::default()), ["1..=49 unread", "50", "51", "52", "gone"]);
}

#[test]
fn a_line_is_compared_with_the_one_that_replaces_it() {
    let patch = "@@ -1 +1,2 @@\n-const limit = payment.amount;\n+await refunds.sum();\n+const limit = payment.captured;\n";
    assert_eq!(
        rows(patch, &Wanted::default()),
        ["const limit = payment.[amount];", "await refunds.sum();", "const limit = payment.[captured];"]
    );
}

#[test]
fn line_endings_show_only_where_they_differ() {
    assert_eq!(rows("@@ -1 +1 @@\n-a b\r\n+a c\r\n", &Wanted::default()), ["a [b]", "a [c]"]);
    assert_eq!(rows("@@ -1 +1 @@\n-a b\n+a b\r\n", &Wanted::default()), ["a b", "a b[\r]"]);
}

#[test]
fn a_hunk_that_begins_inside_a_comment_is_coloured_as_one() {
    let patch = format!("@@ -1,11 +1,13 @@\n /*\n{}+return 1;\n+*/ return\n", context(2..=11));
    let shown = view("src/cart.ts", &patch, &Wanted::default()).unwrap().rows;
    let classes = |row: &Row| match row {
        Row::Line(line) => line.pieces.iter().filter_map(|piece| piece.syntax).collect(),
        Row::Gap { .. } => Vec::new(),
    };
    assert_eq!(classes(&shown[4]), [Syntax::Comment]);
    assert_eq!(classes(&shown[5]), [Syntax::Comment, Syntax::Keyword]);
}

#[test]
fn a_long_line_folds_its_file_and_is_cut_when_unfolded() {
    let patch = format!("@@ -0,0 +1 @@\n+{}\n", "é".repeat(1_000_000));
    assert_eq!(view("a.js", &patch, &Wanted::default()).unwrap_err(), Fold::LongLine(1_000_000));
    assert_eq!(rows(&patch, &Wanted { is_unfolded: true, ..Wanted::default() }), ["é".repeat(LINE_CHARS)]);
}

#[test]
fn secrets_are_masked_line_for_line() {
    let patch = "@@ -0,0 +1,5 @@\n+-----BEGIN PRIVATE KEY-----\n+MIIEvQIBADANBgkqhkiG9w0BAQ\n+-----END PRIVATE KEY-----\n\
                 +return\n+key = ghp_0123456789abcdefghij\n";
    let masked = rows(patch, &Wanted { masks_secrets: true, ..Wanted::default() });
    assert_eq!([&masked[1], &masked[3], &masked[4]], ["[secret masked]", "return", "key = [secret masked]"]);
}
