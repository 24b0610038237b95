//! What people and agents wrote, as HTML that can neither run nor fetch anything.

use std::ops::Range;
use std::sync::LazyLock;

use crewdeck_model::text::{abridged, visible};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, html};

/// A longer text loses its middle.
const SHOWN_CHARS: usize = 25_000;
const DEEPEST: usize = 32;

static SANITIZER: LazyLock<ammonia::Builder<'static>> = LazyLock::new(|| {
    let mut sanitizer = ammonia::Builder::default();
    sanitizer
        .rm_tags(["img"])
        .url_schemes(["http", "https", "mailto"].into())
        .url_relative(ammonia::UrlRelative::Deny);
    sanitizer
});

pub fn to_html(text: &str) -> String {
    let text = visible(&abridged(text, SHOWN_CHARS));
    let mut html = String::new();
    let mut depth = 0;
    let is_shallow = |event: &Event<'_>| match event {
        Event::Start(_) => {
            depth += 1;
            depth <= DEEPEST
        }
        Event::End(_) => {
            depth -= 1;
            depth < DEEPEST
        }
        _ => true,
    };
    let events = Parser::new_ext(&text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH);
    let events = events.into_offset_iter().flat_map(|(event, span)| as_written(&text, event, span));
    html::push_html(&mut html, events.filter(is_shallow).flat_map(tamed));
    SANITIZER.clean(&html).to_string()
}

/// Gives back the characters that Markdown would take out of a path, a name or a formula.
fn as_written<'a>(source: &'a str, event: Event<'a>, span: Range<usize>) -> Vec<Event<'a>> {
    let written = &source[span.clone()];
    let before = &source[..span.start];
    let mark_length =
        match &event {
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => 1,
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => 2,
            Event::Start(Tag::Strikethrough) | Event::End(TagEnd::Strikethrough) => {
                if written.starts_with("~~") { 2 } else { 1 }
            }
            // In `C:\.cache` and `\d\.`, the backslash is no escape.
            Event::Text(_) if follows_backslash_in_word(before, written) => {
                return vec![Event::Text("\\".into()), event];
            }
            _ => return vec![event],
        };
    let mark = &written[..mark_length];
    if mark.starts_with('_') || mark == "~" || is_inside_word(before, &source[span.end..]) {
        vec![Event::Text(mark.into())]
    } else {
        vec![event]
    }
}

fn follows_backslash_in_word(before: &str, written: &str) -> bool {
    let is_escaped = written.starts_with(|first: char| first.is_ascii_punctuation() && first != '|');
    is_escaped
        && before
            .strip_suffix('\\')
            .is_some_and(|word| word.ends_with(|last: char| !last.is_whitespace() && last != '\\'))
}

/// Only ASCII counts, since Chinese and Japanese put no space around a word that is set in bold.
fn is_inside_word(before: &str, after: &str) -> bool {
    let is_of_a_word = |next: char| next.is_ascii_alphanumeric();
    let before = before.trim_end_matches('*');
    let after = after.trim_start_matches('*');
    before.ends_with(|last: char| is_of_a_word(last) || last == '/')
        || after.strip_prefix('.').unwrap_or(after).starts_with(is_of_a_word)
}

/// Markup is shown as the text that it is, an image becomes a link, and a heading stays out of the
/// page's outline.
fn tamed(event: Event<'_>) -> Vec<Event<'_>> {
    vec![match event {
        Event::Html(markup) | Event::InlineHtml(markup) => Event::Text(markup),
        Event::Start(Tag::HtmlBlock) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
        Event::Start(Tag::Image { link_type, dest_url, title, id }) => {
            return vec![
                Event::Start(Tag::Link { link_type, dest_url, title, id }),
                Event::Text("image: ".into()),
            ];
        }
        Event::End(TagEnd::Image) => Event::End(TagEnd::Link),
        Event::Start(Tag::Heading { .. }) => {
            return vec![Event::Start(Tag::Paragraph), Event::Start(Tag::Strong)];
        }
        Event::End(TagEnd::Heading(_)) => {
            return vec![Event::End(TagEnd::Strong), Event::End(TagEnd::Paragraph)];
        }
        // Agents break their lines as a terminal shows them.
        Event::SoftBreak => Event::HardBreak,
        event => event,
    }]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_names_and_formulas_keep_every_character() {
        for text in [
            "Edit __init__.py and _private_ in pkg/__main__.py",
            "2*3*4 and a**b**c",
            "src/**/*.rs and lib/**/*.ts",
            "*.test.*.js",
            "from ~/a to ~/b~ and ~5 to ~6",
            r"C:\Users\dev\.cache\_old and \d+\.\d+",
        ] {
            assert_eq!(to_html(text).trim(), format!("<p>{text}</p>"));
        }
        assert_eq!(
            to_html("**Done**. It is *not* ~~so~~: 这是**重要**的, \\*").trim(),
            "<p><strong>Done</strong>. It is <em>not</em> <del>so</del>: 这是<strong>重要</strong>的, *</p>"
        );
    }

    #[test]
    fn markup_stays_text_and_nothing_is_fetched() {
        for (text, html) in [
            (
                "# Use `Vec<T>` or Box<T>",
                "<p><strong>Use <code>Vec&lt;T&gt;</code> or Box&lt;T&gt;</strong></p>",
            ),
            ("<script>go()</script>", "<pre><code>&lt;script&gt;go()&lt;/script&gt;</code></pre>"),
            (
                "![cat](https://e.test/c.png)",
                r#"<p><a href="https://e.test/c.png" rel="noopener noreferrer">image: cat</a></p>"#,
            ),
            (
                "[a](javascript:go()) [b](/sign-out)",
                r#"<p><a rel="noopener noreferrer">a</a> <a rel="noopener noreferrer">b</a></p>"#,
            ),
        ] {
            assert_eq!(to_html(text).trim(), html);
        }
        assert_eq!(to_html(&">".repeat(5_000)).matches("<blockquote>").count(), DEEPEST);
    }
}
