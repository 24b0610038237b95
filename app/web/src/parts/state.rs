//! A state is always an icon and a word, never a colour alone.

use leptos::prelude::*;

use super::icon;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    /// Not worth a line on a narrow screen.
    Nothing,
    Quiet,
    Plain,
    Live,
    Good,
    Warn,
    Bad,
}

#[derive(Debug, Clone, PartialEq)]
pub struct State {
    pub tone: Tone,
    pub icon: &'static str,
    pub word: String,
    pub detail: Option<String>,
}

impl State {
    pub fn new(tone: Tone, icon: &'static str, word: impl Into<String>) -> Self {
        Self { tone, icon, word: word.into(), detail: None }
    }

    /// An empty detail is none.
    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()).filter(|detail| !detail.is_empty()), ..self }
    }

    pub fn view(self) -> AnyView {
        let class = match self.tone {
            Tone::Nothing | Tone::Quiet => "state quiet",
            Tone::Plain => "state",
            Tone::Live => "state live",
            Tone::Good => "state good",
            Tone::Warn => "state warn",
            Tone::Bad => "state bad",
        };
        let detail = self
            .detail
            .map(|detail| view! { " " <span class="detail" title=detail.clone()>{detail.clone()}</span> });
        view! { <span class=class>{icon(self.icon)} {self.word}</span> {detail} }.into_any()
    }

    pub fn cell(self, class: &str) -> AnyView {
        let class = if self.tone == Tone::Nothing { format!("{class} nothing") } else { class.to_owned() };
        view! { <td class=class>{self.view()}</td> }.into_any()
    }
}
