//! A state is always an icon and a word, never a colour alone.

use leptos::prelude::*;

use crate::markup::{Draw, Markup};
use crate::parts::Icon;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tone {
    /// Not worth a line on a narrow screen.
    Nothing,
    Quiet,
    #[default]
    Plain,
    Live,
    Good,
    Warn,
    Bad,
}

impl Tone {
    pub fn class(self) -> &'static str {
        match self {
            Self::Nothing | Self::Quiet => "quiet",
            Self::Plain => "",
            Self::Live => "live",
            Self::Good => "good",
            Self::Warn => "warn",
            Self::Bad => "bad",
        }
    }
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

    pub fn view(self) -> Markup {
        let class = format!("state {}", self.tone.class());
        let detail = self.detail.map(|detail| {
            view! {
                " "
                <span class="detail" title=detail.clone()>
                    {detail.clone()}
                </span>
            }
        });
        view! {
            <span class=class>
                <Icon name=self.icon />
                {self.word}
            </span>
            {detail}
        }
        .draw()
    }

    pub fn cell(self, class: &str) -> Markup {
        let class = if self.tone == Tone::Nothing { format!("{class} nothing") } else { class.to_owned() };
        view! { <td class=class>{self.view()}</td> }.draw()
    }
}
