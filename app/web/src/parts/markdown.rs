//! What people and agents wrote, as HTML that can neither run nor fetch anything.

use std::sync::LazyLock;

use crewdeck_model::text::{abridged, visible};
use leptos::prelude::*;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, html};

use crate::markup::{Draw, Markup};

/// The API has the whole of a longer turn.
const SHOWN_CHARS: usize = 20_000;
const DEEPEST: usize = 32;

static SANITIZER: LazyLock<ammonia::Builder<'static>> = LazyLock::new(|| {
    let mut sanitizer = ammonia::Builder::default();
    sanitizer
        .rm_tags(["img"])
        .url_schemes(["http", "https", "mailto"].into())
        .url_relative(ammonia::UrlRelative::Deny);
    sanitizer
});

pub fn markdown(text: &str) -> Markup {
    view! { <div class="markdown" inner_html=to_html(text)></div> }.draw()
}

fn to_html(text: &str) -> String {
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
    html::push_html(&mut html, events.filter(is_shallow).flat_map(tamed));
    SANITIZER.clean(&html).to_string()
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
        // Prompts are typed, not typeset.
        Event::SoftBreak => Event::HardBreak,
        event => event,
    }]
}

#[cfg(test)]
mod tests {
    use super::*;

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
