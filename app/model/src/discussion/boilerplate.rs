//! The parts of a comment that ask for nothing.

/// A comment made of these words alone is a courtesy.
const COURTESIES: &[&str] = &[
    "1", "all", "approved", "awesome", "cool", "good", "great", "it", "job", "lgtm", "look", "looks", "me",
    "much", "nice", "ok", "okay", "perfect", "sgtm", "ship", "shipit", "so", "sounds", "tada", "thank",
    "thanks", "thx", "to", "ty", "very", "work", "you",
];
const COURTEOUS_SIGNS: &str = "!.,:+ \n\t👍🎉🚀🙏✅💯❤\u{fe0f}";

/// A sign alone, such as `?` or `👎`, does ask for something.
pub fn asks_nothing(body: &str) -> bool {
    let body = body.to_lowercase();
    let mut words = body.split(|letter| COURTEOUS_SIGNS.contains(letter)).filter(|word| !word.is_empty());
    words.all(|word| COURTESIES.contains(&word))
}

/// Takes out the HTML comments that GitHub does not show. No reviewer has seen those, so no agent gets them.
pub fn without_hidden_text(body: &str) -> String {
    let mut shown = String::new();
    let mut rest = body;
    let (mut is_in_fence, mut is_in_span) = (false, false);
    while let Some((before, after)) = rest.split_once("<!--") {
        shown += before;
        for (index, line) in before.split('\n').enumerate() {
            let begins_a_line = index > 0 || rest.len() == body.len();
            is_in_fence ^= begins_a_line && line.trim_start().starts_with("```");
            is_in_span = (is_in_span && index == 0) ^ (line.matches('`').count() % 2 == 1);
        }
        if is_in_fence || is_in_span {
            shown += "<!--";
            rest = after;
        } else {
            rest = after.split_once("-->").map_or("", |(_, rest)| rest);
        }
    }
    (shown + rest).trim().to_owned()
}
