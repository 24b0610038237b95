//! Syntax colours, as a few classes.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use crewdeck_model::diff::{Line, Side};
use parking_lot::Mutex;
use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

/// Some grammars take very long on a long line, or on a long file. The rest of the file then stays plain.
const LINE_BYTES: usize = 2_000;
const TIME_LIMIT: Duration = Duration::from_secs(2);
/// A page is drawn again after each comment and each tick, so the latest files' colours are kept.
const LINES_KEPT: usize = 30_000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Syntax {
    Comment,
    String,
    Keyword,
    Number,
    Type,
    Call,
}

type Colours = Vec<(Range<usize>, Syntax)>;
type FileColours = Arc<[Colours]>;

/// The first of these that a scope begins with decides. An operator stays plain.
const SCOPES: [(&str, Option<Syntax>); 18] = [
    ("comment", Some(Syntax::Comment)),
    ("string", Some(Syntax::String)),
    ("markup.raw", Some(Syntax::String)),
    ("meta.template.expression", None),
    ("keyword.operator", None),
    ("keyword", Some(Syntax::Keyword)),
    ("storage", Some(Syntax::Keyword)),
    ("entity.name.tag", Some(Syntax::Keyword)),
    ("markup.heading", Some(Syntax::Keyword)),
    ("constant", Some(Syntax::Number)),
    ("entity.name.function", Some(Syntax::Call)),
    ("support.function", Some(Syntax::Call)),
    ("support.macro", Some(Syntax::Call)),
    ("variable.function", Some(Syntax::Call)),
    ("entity.other", Some(Syntax::Call)),
    ("entity.name", Some(Syntax::Type)),
    ("support.type", Some(Syntax::Type)),
    ("support.class", Some(Syntax::Type)),
];

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);
static CLASSES: LazyLock<Vec<(Scope, Option<Syntax>)>> = LazyLock::new(|| {
    SCOPES.iter().filter_map(|(name, syntax)| Some((Scope::new(name).ok()?, *syntax))).collect()
});
static KEPT: Mutex<VecDeque<(u64, FileColours)>> = Mutex::new(VecDeque::new());

/// Returns the colours of each line. Each side is read as the file that it is, from its first line on.
pub fn colours(path: &str, lines: &[Line]) -> Vec<Colours> {
    let mut all = vec![Colours::new(); lines.len()];
    let name = path.rsplit('/').next().unwrap_or(path);
    let ending = name.rsplit('.').next().unwrap_or(name);
    let Some(grammar) = [name, ending].into_iter().find_map(|word| GRAMMARS.find_syntax_by_extension(word))
    else {
        return all;
    };
    let last_removed = lines.iter().rposition(|line| line.new.is_none()).map_or(0, |last| last + 1);
    for (side, lines) in [(Side::Old, &lines[..last_removed]), (Side::New, lines)] {
        let on_side = lines.iter().enumerate().filter(|(_, line)| line.number(side).is_some());
        // Past a gap, nothing says whether a line is inside a string.
        let whole = on_side.zip(1..).take_while(|((_, line), number)| line.number(side) == Some(*number));
        let (indices, texts): (Vec<_>, Vec<_>) =
            whole.map(|((index, line), _)| (index, line.text.as_str())).unzip();
        for (index, colours) in indices.into_iter().zip(remembered(grammar, &texts).iter()) {
            all[index].clone_from(colours);
        }
    }
    all
}

fn remembered(grammar: &SyntaxReference, lines: &[&str]) -> FileColours {
    let mut hasher = DefaultHasher::new();
    (&grammar.name, lines).hash(&mut hasher);
    let key = hasher.finish();
    if let Some((_, colours)) = KEPT.lock().iter().find(|(other, _)| *other == key) {
        return colours.clone();
    }
    let colours: FileColours = parse(grammar, lines).into();
    let mut kept = KEPT.lock();
    kept.push_back((key, colours.clone()));
    while kept.iter().map(|(_, file)| file.len() + 1).sum::<usize>() > LINES_KEPT {
        kept.pop_front();
    }
    colours
}

fn parse(grammar: &SyntaxReference, lines: &[&str]) -> Vec<Colours> {
    let began = Instant::now();
    let mut state = ParseState::new(grammar);
    let mut stack = ScopeStack::new();
    let colour_line = |text: &&str| {
        if text.len() > LINE_BYTES || began.elapsed() > TIME_LIMIT {
            return None;
        }
        let line = format!("{text}\n");
        let steps = state.parse_line(&line, &GRAMMARS).ok()?;
        let mut colours = Colours::new();
        for (range, step) in ScopeRangeIterator::new(&steps, &line) {
            stack.apply(step).ok()?;
            let range = range.start..range.end.min(text.len());
            match (class_of(&stack), colours.last_mut()) {
                _ if range.is_empty() => {}
                (Some(syntax), Some(last)) if (last.0.end, last.1) == (range.start, syntax) => {
                    last.0.end = range.end
                }
                (Some(syntax), _) => colours.push((range, syntax)),
                (None, _) => {}
            }
        }
        Some(colours)
    };
    lines.iter().map_while(colour_line).collect()
}

/// The innermost scope that has a class decides.
fn class_of(stack: &ScopeStack) -> Option<Syntax> {
    let class = |scope: &Scope| CLASSES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
    stack.as_slice().iter().rev().find_map(class)?.1
}
