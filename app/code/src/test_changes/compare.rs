//! Finding each old test again, and saying what became of it.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use crewdeck_model::diff::Side;
use crewdeck_model::evidence::{TestChange, TestChangeKind};
use crewdeck_model::text::quoted;
use regex::Regex;

use super::WholeFile;
use super::language::pattern;
use super::outline::{CodeLine, Outline, Test};

/// A new test with this share of an old one's phrases is that one, renamed. In the old one's place, or with
/// its name in other words, less is enough, and with both, little.
const RENAMED_FROM: f64 = 0.6;
const REPLACED_FROM: f64 = 0.3;
const REWRITTEN_FROM: f64 = 0.1;
/// An old test with this share of its phrases among the added lines was moved into them.
const MOVED_FROM: f64 = 0.75;
/// With more pairs of lost and new tests than this, they are not compared one by one.
const MOST_PAIRS: usize = 250_000;
const NAME_CHARS: usize = 100;

static ALWAYS_TRUE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^\s*(?:assert true$|(?:self\.)?assert(?:true|\.ok|!)?\(true\)|expect\(true\)\.tobe(?:truthy\(|\(true))",
    )
});
static TABLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\.parametrize\(|\b(?:it|test)\.(?:each|for)\b|@ParameterizedTest|#\[(?:test_)?case\b")
});
static GROUP: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*(?:test\.)?describe\("));
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\p{Lu}?\p{Ll}+|\p{Lu}+|\p{N}+"));
const FILLERS: [&str; 12] =
    ["a", "an", "and", "be", "is", "it", "not", "should", "test", "the", "when", "with"];
static CALL: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\w+)!?\("));
/// A call that stands in an assertion's place may be a helper that asserts, but not one of these.
const IDLE_CALLS: [&str; 10] =
    ["dbg", "debug", "info", "log", "Log", "Logf", "print", "println", "skip", "Skip"];

/// Two words in a row.
type Phrases<'a> = HashSet<(&'a str, &'a str)>;

#[derive(Clone, Copy)]
struct Found<'a> {
    outline: &'a Outline<'a>,
    test: &'a Test,
}

impl<'a> Found<'a> {
    fn lines(self) -> &'a [CodeLine] {
        &self.outline.lines[self.test.lines.clone()]
    }

    fn opening(self) -> &'a CodeLine {
        &self.outline.lines[self.test.opening]
    }

    fn path(self) -> &'a str {
        &self.outline.file.path
    }

    fn name(self) -> String {
        quoted(&self.test.name, NAME_CHARS)
    }

    fn assertions(self) -> impl Iterator<Item = &'a CodeLine> {
        self.lines().iter().filter(move |line| is_assertion(self.outline, line))
    }

    fn body(self) -> Phrases<'a> {
        let below = &self.outline.lines[self.test.opening + 1..self.test.lines.end];
        phrases(if below.len() > 1 { below } else { self.lines() })
    }
}

pub fn changes(files: &[WholeFile]) -> Vec<TestChange> {
    let outlines = |side| files.iter().filter_map(|file| Outline::of(file, side)).collect::<Vec<_>>();
    let (before, after) = (outlines(Side::Old), outlines(Side::New));
    let (olds, news) = (tests_of(&before), tests_of(&after));
    let successors = successors(&olds, &news);
    let added = || after.iter().flat_map(|outline| &outline.lines).filter(|line| line.is_changed);
    let added_phrases = phrases(added());
    let added_code: HashSet<_> = added().map(|line| squeezed(&line.code)).collect();

    let mut changes = Vec::new();
    let mut forerunners = HashMap::new();
    for (old, successor) in olds.iter().zip(successors) {
        match successor.map(|index| news[index]) {
            Some(new) => {
                forerunners.insert((new.path(), new.test.opening), *old);
                // A test that is only alike may be another one, which never had those assertions.
                if new.test.name == old.test.name || is_in_place_of(new, *old) {
                    changes.extend(weakening(*old, new, &added_code));
                }
            }
            None if share(&old.body(), &added_phrases) >= MOVED_FROM || has_become_a_group(*old, &after) => {}
            None => {
                let text = format!("The test {} was removed", old.name());
                changes.push(old.outline.file.change(
                    TestChangeKind::Removed,
                    Side::Old,
                    old.opening().number,
                    text,
                ));
            }
        }
    }
    for outline in &after {
        changes.extend(new_skips(outline, &before, &forerunners));
    }
    changes
}

fn tests_of<'a>(outlines: &'a [Outline<'a>]) -> Vec<Found<'a>> {
    outlines
        .iter()
        .flat_map(|outline| outline.tests.iter().map(move |test| Found { outline, test }))
        .collect()
}

/// Returns, for each old test, the index of the new one that it became.
fn successors<'a>(olds: &[Found<'a>], news: &[Found<'a>]) -> Vec<Option<usize>> {
    // One name can stand in several groups of a file, so the surest sign goes first.
    let signs: [fn(Found<'a>) -> String; 5] = [
        |test| {
            format!(
                "{} {}",
                test.test.name,
                test.lines().iter().map(|line| squeezed(&line.code)).collect::<String>()
            )
        },
        |test| format!("{} {}", test.path(), test.opening().place),
        |test| format!("{} {}", test.path(), test.test.name),
        |test| test.test.name.clone(),
        // A test that was rewritten in its place keeps the line that ends its check.
        |test| {
            let kept = test.lines().iter().rfind(|line| !line.is_changed && CALL.is_match(&line.bare));
            format!("{} {}", test.path(), kept.unwrap_or(test.opening()).place)
        },
    ];
    let mut successors = vec![None; olds.len()];
    let mut free: Vec<_> = (0..news.len()).collect();
    for sign in signs {
        let mut by_sign = HashMap::<_, Vec<_>>::new();
        for index in free.iter().rev() {
            by_sign.entry(sign(news[*index])).or_default().push(*index);
        }
        for (old, successor) in olds.iter().zip(&mut successors).filter(|(_, successor)| successor.is_none())
        {
            *successor = by_sign.get_mut(&sign(*old)).and_then(Vec::pop);
        }
        free = by_sign.into_values().flatten().collect();
        free.sort_unstable();
    }
    if successors.iter().filter(|successor| successor.is_none()).count() * free.len() > MOST_PAIRS {
        return successors;
    }
    let bodies: Vec<_> = free.into_iter().map(|index| (index, news[index].body())).collect();
    for (old, successor) in olds.iter().zip(&mut successors).filter(|(_, successor)| successor.is_none()) {
        let body = old.body();
        let likeness = |(index, new_body): &(usize, Phrases<'_>)| {
            let least = least_share(news[*index], *old);
            (*index, share(&body, new_body) - least)
        };
        let best = bodies.iter().map(likeness).max_by(|a, b| a.1.total_cmp(&b.1));
        *successor = best.filter(|(_, margin)| *margin >= 0.0).map(|(index, _)| index);
    }
    successors
}

/// Says whether a group of tests opens in its place, with some of its phrases.
fn has_become_a_group(old: Found<'_>, after: &[Outline<'_>]) -> bool {
    let Some(new) = after.iter().find(|outline| outline.file.path == old.path()) else { return false };
    let is_in_its_place = |line: &CodeLine| {
        let between = line.place.min(old.opening().place)..=line.place.max(old.opening().place);
        new.file.lines[between].iter().all(|line| line.is_changed())
    };
    let mut lines =
        new.lines.iter().skip_while(|line| !(GROUP.is_match(&line.bare) && is_in_its_place(line)));
    let Some(opening) = lines.next() else { return false };
    let group = lines.take_while(|line| line.is_blank() || line.indent() > opening.indent());
    share(&old.body(), &phrases(group)) >= REPLACED_FROM
}

/// Returns how much of an old test a new one must have, to be that one under another name.
fn least_share(new: Found<'_>, old: Found<'_>) -> f64 {
    if new.path() != old.path() {
        return RENAMED_FROM;
    }
    let [new_words, old_words] = [new, old].map(|found| {
        let words = WORD.find_iter(&found.test.name).map(|word| word.as_str().to_lowercase());
        words.filter(|word| !FILLERS.contains(&word.as_str())).collect::<Vec<_>>()
    });
    let has_all = |some: &[String], of: &[String]| of.len() >= 2 && of.iter().all(|word| some.contains(word));
    let has_its_name = has_all(&new_words, &old_words) || has_all(&old_words, &new_words);
    let opens_alike = new_words.len() >= 2 && old_words.starts_with(&new_words[..2]);
    match is_in_place_of(new, old) {
        true if has_its_name || opens_alike => REWRITTEN_FROM,
        false if !has_its_name => RENAMED_FROM,
        _ => REPLACED_FROM,
    }
}

/// Says whether one change of the diff has both openings.
fn is_in_place_of(new: Found<'_>, old: Found<'_>) -> bool {
    let places = [old.opening().place, new.opening().place];
    let between = places[0].min(places[1])..=places[0].max(places[1]);
    new.path() == old.path() && old.outline.file.lines[between].iter().all(|line| line.is_changed())
}

fn phrases<'a>(lines: impl IntoIterator<Item = &'a CodeLine>) -> Phrases<'a> {
    let words = lines.into_iter().flat_map(|line| line.code.split(|letter: char| !letter.is_alphanumeric()));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.windows(2).map(|pair| (pair[0], pair[1])).collect()
}

fn share(part: &Phrases<'_>, whole: &Phrases<'_>) -> f64 {
    part.intersection(whole).count() as f64 / part.len().max(1) as f64
}

/// A formatter changes the spaces and the kind of quotes.
fn squeezed(code: &str) -> String {
    code.replace('\'', "\"").replace([' ', '\t', ';'], "")
}

fn is_assertion(outline: &Outline<'_>, line: &CodeLine) -> bool {
    outline.language.assertion.is_match(&line.bare) && !ALWAYS_TRUE.is_match(&line.bare)
}

fn weakening(old: Found<'_>, new: Found<'_>, added_code: &HashSet<String>) -> Option<TestChange> {
    let count = |test: Found<'_>| -> usize {
        test.assertions().map(|line| test.outline.language.assertion.find_iter(&line.bare).count()).sum()
    };
    let lost = count(old).checked_sub(count(new)).filter(|lost| *lost > 0)?;
    // Its assertions have become the rows of a table.
    let has_table = |test: Found<'_>| test.lines().iter().any(|line| TABLE.is_match(&line.bare));
    if has_table(new) && !has_table(old) && count(new) > 0 {
        return None;
    }
    let calls = |test: Found<'_>| -> HashSet<String> {
        let lines = test.outline.lines[test.test.opening + 1..test.test.lines.end]
            .iter()
            .filter(|line| !ALWAYS_TRUE.is_match(&line.bare));
        lines.flat_map(|line| CALL.captures_iter(&line.bare)).map(|call| call[1].to_owned()).collect()
    };
    if calls(new).difference(&calls(old)).any(|call| !IDLE_CALLS.contains(&call.as_str())) {
        return None;
    }
    let is_repeated = |line: &CodeLine| {
        let before = old.lines().iter().take_while(|other| other.place < line.place);
        before.last().is_some_and(|before| before.code == line.code)
    };
    let dropped = old
        .assertions()
        .filter(|line| line.is_changed && !added_code.contains(&squeezed(&line.code)) && !is_repeated(line));
    // Of several assertions that changed, the one that was dropped is the least like what is left.
    let left = phrases(new.assertions());
    let likeness = |line: &&CodeLine| share(&phrases([*line]), &left);
    let line = dropped.min_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
    let text = format!("The test {} lost {lost} of its {} assertions", new.name(), count(old));
    let text =
        if count(old) == 1 { format!("The test {} lost its only assertion", new.name()) } else { text };
    Some(old.outline.file.change(TestChangeKind::Weakened, Side::Old, line.number, text))
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Only,
    Skip,
    Conditional,
}

fn mark(outline: &Outline<'_>, index: usize) -> Option<Mark> {
    let (language, line) = (outline.language, &outline.lines[index]);
    if language.only.as_ref().is_some_and(|only| only.is_match(&line.bare)) {
        return Some(Mark::Only);
    }
    if !language.skip.is_match(&line.bare) {
        return language.conditional_skip.is_match(&line.bare).then_some(Mark::Conditional);
    }
    let above =
        outline.lines[..index].iter().rfind(|above| !above.is_blank() && above.indent() < line.indent());
    let is_branch = |above: &CodeLine| {
        let first_word = above.bare.trim_start_matches([' ', '\t', '}']).split([' ', '(', ':']).next();
        first_word.is_some_and(|word| {
            ["if", "elif", "else", "except", "catch", "case", "default", ")"].contains(&word)
        })
    };
    let has_condition = line.bare.contains("xfail") && language.conditional_skip.is_match(&line.bare);
    Some(if has_condition || above.is_some_and(is_branch) { Mark::Conditional } else { Mark::Skip })
}

/// A new test that is skipped only on some machines takes nothing away, so it is passed over.
fn new_skips(
    outline: &Outline<'_>,
    before: &[Outline<'_>],
    forerunners: &HashMap<(&str, usize), Found<'_>>,
) -> Vec<TestChange> {
    let mut changes = Vec::new();
    for (index, line) in outline.lines.iter().enumerate().filter(|(_, line)| line.is_changed) {
        let Some(found) = mark(outline, index) else { continue };
        let is_alike =
            |other: Option<Mark>| other.is_some_and(|other| (other == Mark::Only) == (found == Mark::Only));
        let test = outline.tests.iter().find(|test| test.lines.contains(&index));
        let old = test.and_then(|test| forerunners.get(&(outline.file.path.as_str(), test.opening)));
        let is_new = match old {
            Some(old) => !old.test.lines.clone().any(|index| is_alike(mark(old.outline, index))),
            // The function was there and was no test, so it did not run before either.
            None if test.is_some_and(|test| !outline.lines[test.opening].is_changed)
                && outline.language.test_mark.is_some() =>
            {
                false
            }
            None if found == Mark::Conditional => false,
            None => !was_marked_elsewhere(outline, line, before, is_alike),
        };
        let subject = test
            .map_or("A group of tests".into(), |test| format!("The test {}", quoted(&test.name, NAME_CHARS)));
        let text = match found {
            Mark::Only => format!("{subject} is now the only one that runs"),
            Mark::Skip => format!("{subject} is skipped"),
            Mark::Conditional => format!("{subject} is now skipped under a condition"),
        };
        if is_new {
            changes.push(outline.file.change(TestChangeKind::Skipped, Side::New, line.number, text));
        }
    }
    changes
}

/// Says whether a mark outside any old test was moved here, or only reworded.
fn was_marked_elsewhere(
    outline: &Outline<'_>,
    line: &CodeLine,
    before: &[Outline<'_>],
    is_alike: impl Fn(Option<Mark>) -> bool,
) -> bool {
    before.iter().any(|old| {
        let mut removed = old.lines.iter().enumerate().filter(|(_, old_line)| old_line.is_changed);
        removed.any(|(index, old_line)| {
            let is_near = old.file.path == outline.file.path && old_line.place.abs_diff(line.place) <= 10;
            (is_near || old_line.code.trim() == line.code.trim()) && is_alike(mark(old, index))
        })
    })
}
