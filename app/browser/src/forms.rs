//! Sending a server function's form without leaving the page, once for each press.

use crewdeck_model::live::{ActionRefusal, Done, PRESS_FIELD};
use gloo_timers::future::TimeoutFuture;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{
    Element, Event, FormData, HtmlFormElement, HtmlInputElement, RequestInit, Response, SubmitEvent,
    UrlSearchParams,
};

use crate::{
    closest, consent, document, drafts, find_all, find_all_in, listen, page, pointer, status, window,
};

/// A form has this while it is being sent. Its value tells that request from another.
pub const SENDING: &str = "data-sending";
/// A form keeps its key here until the server has answered, so that a retry after a lost answer is the same press.
pub const PRESS: &str = "data-press";

pub fn start() {
    listen(&document(), "submit", move |event: SubmitEvent| {
        let Some(form) = event.target().map(JsCast::unchecked_into::<HtmlFormElement>) else { return };
        let submitter = event.submitter().map(Element::from);
        let action = submitter
            .as_ref()
            .and_then(|button| button.get_attribute("formaction"))
            .or_else(|| form.get_attribute("action"));
        let Some(action) = action.filter(|action| action.starts_with("/actions/")) else { return };
        if form.has_attribute("data-leaves-page") {
            return set_press_key(&form);
        }
        event.prevent_default();
        let typed: String = typed_in(&form).into_iter().map(|(_, text)| text).collect();
        let choice = submitter.as_ref().and_then(|button| button.get_attribute("value")).unwrap_or_default();
        let request = format!("{action} {choice} {typed}");
        match form.get_attribute(SENDING) {
            None => {
                set_press_key(&form);
                set_sending(&form, Some(&request));
                spawn_local(submit(form, submitter, action));
            }
            Some(sending) if sending == request && !is_preview(&form, &action) => {}
            // Another request is sent once the one before it is through.
            Some(_) => spawn_local(async move {
                TimeoutFuture::new(50).await;
                let _ = form.request_submit_with_submitter(event.submitter().as_ref());
            }),
        }
    });
    listen(&document(), "change", |event: Event| {
        if closest(&event, "textarea").is_none()
            && let Some(form) = closest(&event, "form[data-submit-on-change]")
        {
            let _ = form.unchecked_into::<HtmlFormElement>().request_submit();
        }
    });
    // After Back, a press is a new one.
    listen(&window(), "pageshow", |_: Event| {
        for form in find_all(&format!("form[{PRESS}]")) {
            let _ = form.remove_attribute(PRESS);
        }
    });
}

/// The server draws each form with a new key. Those are for browsers without this code, and would make every
/// form differ on every redraw.
pub fn drop_drawn_keys(page: &Element) {
    for input in find_all_in(page, &format!("input[name={PRESS_FIELD}]")) {
        let _ = input.remove_attribute("value");
    }
}

fn set_press_key(form: &HtmlFormElement) {
    let random = || (js_sys::Math::random() * f64::from(u32::MAX)) as u32;
    let key = form.get_attribute(PRESS).unwrap_or_else(|| format!("{:x}-{:x}", random(), random()));
    let _ = form.set_attribute(PRESS, &key);
    for input in find_all_in(form, &format!("input[name={PRESS_FIELD}]")) {
        let _ = input.set_attribute("value", &key);
    }
}

fn set_sending(form: &HtmlFormElement, request: Option<&str>) {
    let _ = match request {
        Some(request) => form.set_attribute(SENDING, request).and(form.set_attribute("aria-busy", "true")),
        None => form.remove_attribute(SENDING).and(form.remove_attribute("aria-busy")),
    };
}

fn is_preview(form: &HtmlFormElement, action: &str) -> bool {
    form.has_attribute("data-submit-on-change") && form.get_attribute("action").as_deref() == Some(action)
}

async fn submit(form: HtmlFormElement, submitter: Option<Element>, action: String) {
    status::hide_toast();
    drafts::forget(&form).await;
    // Sending comments, for one, must not leave the last words of a draft behind.
    if !drafts::save().await {
        status::show_error("Your draft is not saved. Save it or discard it first.");
        return set_sending(&form, None);
    }
    let sent = typed_in(&form);
    let Ok(answer) = send(&form, submitter.clone(), &action).await else {
        status::show_error("The server did not answer. Check that Crewdeck is running, and try again.");
        return set_sending(&form, None);
    };
    if answer.is_ok() {
        consent::note_action(&action);
    }
    match answer {
        // It keeps its key, since it can be pressed again until the next page has come.
        Ok(Done { go_to: Some(page), .. }) => drop(window().location().assign(&page)),
        Ok(Done { message, show, .. }) => {
            show.iter().for_each(|address| page::set_address(address, false));
            if page::redraw().await.is_err() {
                page::mark_outdated();
            }
            if !is_preview(&form, &action) {
                submitter.iter().for_each(pointer::rest);
                reset_what_was_sent(&form, sent);
            }
            if form.is_connected() && form.has_attribute("data-autosave") {
                drafts::focus_editor();
            }
            let _ = form.remove_attribute(PRESS);
            if let Some(text) = message {
                status::show_briefly(&text);
            }
        }
        // What was typed stays in the form.
        Err(text) => status::show_error(&text),
    }
    set_sending(&form, None);
}

/// Returns each control that takes typing, with its text.
fn typed_in(form: &HtmlFormElement) -> Vec<(Element, String)> {
    let controls = find_all_in(form, "textarea, input:not([type=hidden], [type=checkbox], [type=radio])");
    controls.into_iter().map(|control| (control.clone(), field(&control).value())).collect()
}

/// Resets the form, but keeps what was typed while it was being sent.
fn reset_what_was_sent(form: &HtmlFormElement, sent: Vec<(Element, String)>) {
    let now = sent.into_iter().map(|(control, sent)| (field(&control).value(), sent, control));
    let changed: Vec<_> = now.filter(|(text, sent, _)| text != sent).collect();
    form.reset();
    for (text, sent, control) in changed {
        // A control that empties itself holds a message, and the part of it that was sent is gone.
        let unsent = if field(&control).value().is_empty() { text.strip_prefix(&sent) } else { None };
        field(&control).set_value(unsent.map_or(&text, str::trim_start));
    }
}

/// A `textarea` has the same `value` as an `input`.
fn field(control: &Element) -> &HtmlInputElement {
    control.unchecked_ref()
}

async fn send(
    form: &HtmlFormElement,
    submitter: Option<Element>,
    action: &str,
) -> Result<Result<Done, String>, JsValue> {
    let fields = fields_of(form)?;
    if let Some((name, value)) =
        submitter.and_then(|button| button.get_attribute("name").zip(button.get_attribute("value")))
    {
        fields.append(&name, &value);
    }
    post(action, &fields).await
}

pub fn fields_of(form: &HtmlFormElement) -> Result<UrlSearchParams, JsValue> {
    UrlSearchParams::new_with_str_sequence_sequence(&FormData::new_with_form(form)?.into())
}

/// The inner error is the server's refusal, and the outer one says that no answer came.
pub async fn post(action: &str, fields: &UrlSearchParams) -> Result<Result<Done, String>, JsValue> {
    let request = RequestInit::new();
    request.set_method("POST");
    request.set_body(fields);
    let response: Response =
        JsFuture::from(window().fetch_with_str_and_init(action, &request)).await?.unchecked_into();
    let body = JsFuture::from(response.text()?).await?.as_string().unwrap_or_default();
    let parsed = if response.ok() {
        serde_json::from_str(&body).map(Ok)
    } else {
        serde_json::from_str(&body).map(|refusal: ActionRefusal| Err(refusal.detail))
    };
    parsed.or(Err(JsValue::NULL))
}
