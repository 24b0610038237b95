//! What people and agents wrote.

use leptos::prelude::*;

use crate::markup::{Draw, Markup};

#[component]
pub fn Markdown<'a>(text: &'a str) -> Markup {
    view! { <div class="markdown" inner_html=crewdeck_markdown::to_html(text)></div> }.draw()
}
