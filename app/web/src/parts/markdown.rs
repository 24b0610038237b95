//! What people and agents wrote.

use leptos::prelude::*;

use crate::markup::{Draw, Markup};

pub fn markdown(text: &str) -> Markup {
    view! { <div class="markdown" inner_html=crewdeck_markdown::to_html(text)></div> }.draw()
}
