//! Plain forms and their controls.

use leptos::prelude::*;
use leptos::server_fn::ServerFn;

use super::icon;

/// A form that calls the server function `F`, with these hidden arguments.
pub fn action<F: ServerFn>(
    class: &'static str,
    arguments: &[(&'static str, &str)],
    controls: impl IntoView + 'static,
) -> AnyView {
    post(F::PATH, class, arguments, controls.into_any())
}

/// One whose answer is a page of its own, also with JavaScript.
pub fn leaving_action<F: ServerFn>(class: &'static str, controls: impl IntoView + 'static) -> AnyView {
    view! { <form method="post" action=F::PATH class=class data-leaves-page>{controls}</form> }.into_any()
}

fn post(
    path: &'static str,
    class: &'static str,
    arguments: &[(&'static str, &str)],
    controls: AnyView,
) -> AnyView {
    view! { <form method="post" action=path class=(!class.is_empty()).then_some(class)>{hidden(arguments)} {controls}</form> }.into_any()
}

pub fn hidden(arguments: &[(&'static str, &str)]) -> AnyView {
    arguments
        .iter()
        .map(|(name, value)| view! { <input type="hidden" name=*name value=value.to_string() /> })
        .collect_view()
        .into_any()
}

pub fn button(class: &str, icon_name: Option<&str>, label: &str) -> AnyView {
    view! { <button type="submit" class=format!("button {class}")>{icon_name.map(icon)} {label.to_owned()}</button> }.into_any()
}

/// One of many like it, so that a screen reader also hears what it is for.
pub fn button_for(class: &str, label: &str, subject: &str) -> AnyView {
    view! { <button type="submit" class=format!("button {class}")>{label.to_owned()} <span class="visually-hidden">{format!(" {subject}")}</span></button> }.into_any()
}

/// A submit button that sends `name` with the opposite of `on`.
pub struct Switch<'a> {
    pub name: &'static str,
    pub on: bool,
    pub label: &'a str,
    pub key: Option<&'static str>,
    pub enabled: bool,
}

impl Switch<'_> {
    pub fn view(self) -> AnyView {
        view! {
            <button type="submit" class="switch" role="switch" aria-checked=self.on.to_string() name=self.name value=(!self.on).to_string()
                aria-label=self.label.to_owned() data-key=self.key disabled=!self.enabled>
                <span class="switch-track"></span>
                <span class="switch-word" aria-hidden="true">{if self.on { "On" } else { "Off" }}</span>
            </button>
        }
        .into_any()
    }
}

pub fn field(label: &'static str, control: AnyView) -> AnyView {
    view! { <label class="field"><span class="hint">{label}</span> {control}</label> }.into_any()
}

pub fn text_input(name: &'static str, value: &str, placeholder: &'static str, required: bool) -> AnyView {
    view! { <input class="input" type="text" name=name value=value.to_owned() placeholder=placeholder required=required spellcheck="false" /> }.into_any()
}

/// Sends `true` when it is ticked, and nothing otherwise.
pub fn checkbox(name: &'static str, label: &'static str) -> AnyView {
    view! { <label class="choice"><input type="checkbox" name=name value="true" /> <span>{label}</span></label> }.into_any()
}

/// Hidden as it is typed, and not remembered by the browser.
pub fn secret_input(name: &'static str, placeholder: &'static str) -> AnyView {
    view! { <input class="input" type="password" name=name placeholder=placeholder required autocomplete="off" /> }.into_any()
}

pub fn textarea(name: &'static str, value: &str, placeholder: &'static str) -> AnyView {
    // Leptos does not escape what stands inside a textarea.
    let escaped = value.replace('&', "&amp;").replace('<', "&lt;");
    view! { <textarea class="input" name=name rows="3" placeholder=placeholder spellcheck="false" inner_html=escaped></textarea> }.into_any()
}

/// `options` are values with their labels, after a first one with no value.
pub fn select(
    name: &'static str,
    label: &'static str,
    first: &'static str,
    options: impl IntoIterator<Item = (String, String)>,
    chosen: &str,
) -> AnyView {
    let mut options: Vec<_> = [(String::new(), first.to_owned())].into_iter().chain(options).collect();
    // Otherwise the form would show, and then send, another choice than the one in force.
    if options.iter().all(|(value, _)| value != chosen) {
        options.push((chosen.to_owned(), chosen.to_owned()));
    }
    let option = |(value, text): (String, String)| view! { <option selected={value == chosen} value=value.clone()>{text}</option> };
    view! { <span class="select"><select class="input" name=name aria-label=label>{options.into_iter().map(option).collect_view()}</select></span> }.into_any()
}

/// One of a few fixed words.
pub fn word_select(
    name: &'static str,
    label: String,
    words: &'static [&'static str],
    chosen: &str,
) -> AnyView {
    let option =
        |word: &&'static str| view! { <option selected={*word == chosen} value=*word>{*word}</option> };
    view! { <span class="select"><select class="input" name=name aria-label=label>{words.iter().map(option).collect_view()}</select></span> }.into_any()
}

/// A filter that is left out while there is nothing to choose between.
pub fn filter<'a>(
    name: &'static str,
    label: &'static str,
    first: &'static str,
    values: impl Iterator<Item = &'a String>,
    chosen: &str,
) -> Option<AnyView> {
    let options: Vec<_> = values.map(|value| (value.clone(), value.clone())).collect();
    // An address can spell a repository's name in any case.
    let listed = options.iter().find(|(value, _)| value.eq_ignore_ascii_case(chosen));
    let chosen = listed.map_or(chosen, |(value, _)| value).to_owned();
    (options.len() > 1 || !chosen.is_empty()).then(|| select(name, label, first, options, &chosen))
}

pub fn search_box(label: &'static str, value: &str) -> AnyView {
    view! {
        <div class="search">
            {icon("search")}
            <input class="input" type="search" name="q" value=value.to_owned() aria-label=label placeholder=label maxlength=crewdeck_model::limits::SEARCH_CHARS />
            <kbd class="keys" aria-hidden="true">"/"</kbd>
        </div>
    }
    .into_any()
}

/// Filters live in the address.
pub fn filters(path: &'static str, controls: impl IntoView + 'static) -> AnyView {
    view! { <form class="filters" role="search" action=path>{controls} {button("", None, "Apply")}</form> }
        .into_any()
}
