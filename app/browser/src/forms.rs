//! Sending a server function's form without leaving the page.

use crewdeck_model::live::{ActionRefusal, Done};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{
    Element, Event, FormData, HtmlFormElement, RequestInit, Response, SubmitEvent, UrlSearchParams,
};

use crate::{closest, consent, document, listen, page, status, window};

pub fn start() {
    listen(&document(), "submit", move |event: SubmitEvent| {
        let Some(form) = event.target().map(JsCast::unchecked_into::<HtmlFormElement>) else { return };
        let submitter = event.submitter().map(Element::from);
        let action = submitter
            .as_ref()
            .and_then(|button| button.get_attribute("formaction"))
            .or_else(|| form.get_attribute("action"));
        let Some(action) = action
            .filter(|action| action.starts_with("/actions/") && !form.has_attribute("data-leaves-page"))
        else {
            return;
        };
        event.prevent_default();
        if !form.has_attribute("aria-busy") {
            spawn_local(submit(form, submitter, action));
        } else if form.has_attribute("data-submit-on-change") {
            // The latest choice is sent once the one before it is through.
            spawn_local(async move {
                page::sleep(50).await;
                let _ = form.request_submit();
            });
        }
    });
    listen(&document(), "change", |event: Event| {
        if let Some(form) = closest(&event, "form[data-submit-on-change]") {
            let _ = form.unchecked_into::<HtmlFormElement>().request_submit();
        }
    });
    listen(&document(), "click", move |event: Event| {
        let source = closest(&event, "[data-copy]").and_then(|button| button.get_attribute("data-copy"));
        if let Some(source) = source.and_then(|id| document().get_element_by_id(&id)) {
            spawn_local(copy(source));
        }
    });
}

/// The clipboard exists only over HTTPS and on localhost. Elsewhere the text is selected instead.
async fn copy(source: Element) {
    let text = source.text_content().unwrap_or_default();
    let copied = window().is_secure_context()
        && JsFuture::from(window().navigator().clipboard().write_text(&text)).await.is_ok();
    if let (false, Ok(Some(selection))) = (copied, window().get_selection()) {
        let _ = selection.select_all_children(&source);
    }
    let text = if copied { "Copied." } else { "Selected. Copy it with your keyboard." };
    status::show_briefly(text);
}

async fn submit(form: HtmlFormElement, submitter: Option<Element>, action: String) {
    status::hide_toast();
    let _ = form.set_attribute("aria-busy", "true");
    let outcome = send(&form, submitter, &action).await;
    if matches!(outcome, Ok(Ok(_))) {
        consent::note_action(&action);
    }
    match outcome.unwrap_or_else(|_| {
        Err("The server did not answer. Check that Crewdeck is running, and try again.".into())
    }) {
        Ok(Done { go_to: Some(page), .. }) => drop(window().location().assign(&page)),
        Ok(Done { message, show, .. }) => {
            show.as_deref().into_iter().for_each(page::set_address);
            if page::redraw().await.is_ok() && !form.has_attribute("data-submit-on-change") {
                form.reset();
            }
            if let Some(text) = message {
                status::show_briefly(&text);
            }
        }
        // What was typed stays in the form.
        Err(text) => status::show_error(&text),
    }
    let _ = form.remove_attribute("aria-busy");
}

async fn send(
    form: &HtmlFormElement,
    submitter: Option<Element>,
    action: &str,
) -> Result<Result<Done, String>, JsValue> {
    let fields = UrlSearchParams::new_with_str_sequence_sequence(&FormData::new_with_form(form)?.into())?;
    if let Some((name, value)) =
        submitter.and_then(|button| button.get_attribute("name").zip(button.get_attribute("value")))
    {
        fields.append(&name, &value);
    }
    let request = RequestInit::new();
    request.set_method("POST");
    request.set_body(&fields);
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
