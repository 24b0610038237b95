//! Plain forms and their controls.

use crewdeck_model::live::PRESS_FIELD;
use std::marker::PhantomData;

use crewdeck_model::limits::SEARCH_CHARS;
use leptos::prelude::*;
use leptos::server_fn::ServerFn;

use super::Icon;
use crate::markup::{Content, Draw, FieldName, Markup};

/// A form that calls a server function. With `leaves_page`, its answer is a page of its own,
/// also with JavaScript. With `autosaves`, the browser also sends it at each pause in typing.
#[component]
pub fn ServerForm<Function: ServerFn>(
    #[prop(optional)] id: Option<&'static str>,
    #[prop(optional)] class: Option<&'static str>,
    #[prop(optional)] leaves_page: bool,
    #[prop(optional)] autosaves: bool,
    #[prop(optional)] _function: PhantomData<Function>,
    children: Content,
) -> Markup {
    form(Function::PATH, id, class, leaves_page, autosaves, children)
}

/// This is not generic, so that it is compiled once and not for each server function.
fn form(
    path: &'static str,
    id: Option<&'static str>,
    class: Option<&'static str>,
    leaves_page: bool,
    autosaves: bool,
    children: Content,
) -> Markup {
    view! {
        <form
            method="post"
            action=path
            id=id
            class=class
            data-leaves-page=leaves_page
            data-autosave=autosaves
        >
            <PressKey />
            {children}
        </form>
    }
    .draw()
}

/// Every form that calls a server function has one, by which the server knows it when it is sent again.
#[component]
pub fn PressKey() -> Markup {
    view! { <input type="hidden" name=PRESS_FIELD value=format!("{:x}", fastrand::u64(..)) /> }.draw()
}

#[component]
pub fn Hidden(name: FieldName, #[prop(into)] value: String) -> Markup {
    view! { <input type="hidden" name=name.as_str() value=value /> }.draw()
}

#[derive(Debug, Clone, Copy, Default)]
pub enum Look {
    #[default]
    Plain,
    Primary,
    Danger,
    Ghost,
}

/// A submit button. Where there are many like it, `subject` tells a screen reader what this one is for.
#[component]
pub fn Button(
    #[prop(into)] label: String,
    #[prop(optional)] look: Look,
    #[prop(optional)] small: bool,
    #[prop(optional)] icon: Option<&'static str>,
    #[prop(optional, into)] subject: Option<String>,
) -> Markup {
    let look = match look {
        Look::Plain => "",
        Look::Primary => " primary",
        Look::Danger => " danger",
        Look::Ghost => " ghost",
    };
    let class = format!("button{}{look}", if small { " small" } else { "" });
    let subject =
        subject.map(|subject| view! { <span class="visually-hidden">{format!(" {subject}")}</span> });
    view! {
        <button type="submit" class=class>
            {icon.map(|name| view! { <Icon name /> })}
            {label}
            {subject}
        </button>
    }
    .draw()
}

/// A submit button that sends `name` with the opposite of `on`. `key` is the key that presses it.
#[component]
pub fn SwitchButton<'a>(
    name: FieldName,
    on: bool,
    label: &'a str,
    #[prop(optional)] key: Option<&'static str>,
    #[prop(default = true)] enabled: bool,
) -> Markup {
    view! {
        <button
            type="submit"
            class="switch"
            role="switch"
            aria-checked=on.to_string()
            name=name.as_str()
            value=(!on).to_string()
            aria-label=label
            data-key=key
            disabled=!enabled
        >
            <span class="switch-track"></span>
            <span class="switch-word" aria-hidden="true">
                {if on { "On" } else { "Off" }}
            </span>
        </button>
    }
    .draw()
}

#[component]
pub fn Field(label: &'static str, children: Content) -> Markup {
    view! {
        <label class="field">
            <span class="hint">{label}</span>
            {children}
        </label>
    }
    .draw()
}

#[component]
pub fn TextInput(
    name: FieldName,
    #[prop(optional, into)] value: String,
    #[prop(optional)] placeholder: &'static str,
    #[prop(optional)] required: bool,
) -> Markup {
    view! {
        <input
            class="input"
            type="text"
            name=name.as_str()
            value=value
            placeholder=placeholder
            required=required
            spellcheck="false"
        />
    }
    .draw()
}

#[component]
pub fn DollarInput(name: FieldName, value: Option<f64>, placeholder: &'static str) -> Markup {
    let value = value.map(|amount| amount.to_string()).unwrap_or_default();
    view! {
        <input
            class="input"
            type="text"
            inputmode="decimal"
            name=name.as_str()
            value=value
            placeholder=placeholder
        />
    }
    .draw()
}

/// It sends `true` when it is ticked, and nothing otherwise.
#[component]
pub fn Checkbox(name: FieldName, label: &'static str) -> Markup {
    view! {
        <label class="checkbox">
            <input type="checkbox" name=name.as_str() value="true" />
            <span>{label}</span>
        </label>
    }
    .draw()
}

/// What is typed here is hidden, and the browser does not remember it.
#[component]
pub fn SecretInput(name: FieldName, placeholder: &'static str) -> Markup {
    view! {
        <input
            class="input"
            type="password"
            name=name.as_str()
            placeholder=placeholder
            required
            autocomplete="off"
        />
    }
    .draw()
}

#[component]
pub fn TextArea(
    name: FieldName,
    #[prop(optional, into)] value: String,
    #[prop(optional)] placeholder: &'static str,
) -> Markup {
    let escaped = for_textarea(&value);
    view! {
        <textarea
            class="input"
            name=name.as_str()
            rows="3"
            placeholder=placeholder
            spellcheck="false"
            inner_html=escaped
        ></textarea>
    }
    .draw()
}

/// Leptos does not escape what stands inside a textarea. A browser drops the line break that opens one.
pub fn for_textarea(text: &str) -> String {
    format!("\n{}", text.replace('&', "&amp;").replace('<', "&lt;"))
}

/// `options` are values with their labels. They follow a `first` option that has no value.
#[component]
pub fn Select(
    name: FieldName,
    label: &'static str,
    first: &'static str,
    options: Vec<(String, String)>,
    #[prop(optional, into)] chosen: String,
) -> Markup {
    let mut options: Vec<_> = [(String::new(), first.to_owned())].into_iter().chain(options).collect();
    // Otherwise the form would show, and then send, another choice than the one in force.
    if options.iter().all(|(value, _)| *value != chosen) {
        options.push((chosen.clone(), chosen.clone()));
    }
    let option = |(value, text): (String, String)| {
        view! {
            <option selected=value == chosen value=value.clone()>
                {text}
            </option>
        }
    };
    view! {
        <span class="select">
            <select class="input" name=name.as_str() aria-label=label>
                {options.into_iter().map(option).collect_view()}
            </select>
        </span>
    }
    .draw()
}

/// It offers a few fixed words.
#[component]
pub fn WordSelect<'a>(
    name: FieldName,
    label: String,
    words: &'static [&'static str],
    chosen: &'a str,
) -> Markup {
    let option = |word: &&'static str| {
        view! {
            <option selected=*word == chosen value=*word>
                {*word}
            </option>
        }
    };
    view! {
        <span class="select">
            <select class="input" name=name.as_str() aria-label=label>
                {words.iter().map(option).collect_view()}
            </select>
        </span>
    }
    .draw()
}

/// A filter, which is left out while there is nothing to choose between.
#[component]
pub fn FilterSelect<'a>(
    name: &'static str,
    label: &'static str,
    first: &'static str,
    values: Vec<&'a String>,
    chosen: &'a str,
) -> Markup {
    if values.len() <= 1 && chosen.is_empty() {
        return ().draw();
    }
    // An address can spell a repository's name in any case.
    let chosen =
        values.iter().find(|value| value.eq_ignore_ascii_case(chosen)).map_or(chosen, |value| value.as_str());
    let options: Vec<_> = values.into_iter().map(|value| (value.clone(), value.clone())).collect();
    view! { <Select name=FieldName::unchecked(name) label first options chosen /> }.draw()
}

#[component]
pub fn SearchBox<'a>(label: &'static str, value: &'a str) -> Markup {
    view! {
        <div class="search">
            <Icon name="search" />
            <input
                class="input"
                type="search"
                name="q"
                value=value
                aria-label=label
                placeholder=label
                maxlength=SEARCH_CHARS
            />
            <kbd class="keys" aria-hidden="true">
                "/"
            </kbd>
        </div>
    }
    .draw()
}

/// A page's filters, which live in its address.
#[component]
pub fn Filters(path: &'static str, children: Content) -> Markup {
    view! {
        <form class="filters" role="search" action=path>
            {children}
            <Button label="Apply" />
        </form>
    }
    .draw()
}
