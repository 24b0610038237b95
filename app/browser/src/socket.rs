//! The line on which the server says that something changed. It is a WebSocket, since a browser
//! allows only six HTTP/1.1 streams to one server across all of its tabs.

use crewdeck_model::live::{SIGNED_OUT, Update};
use gloo_timers::future::TimeoutFuture;
use wasm_bindgen_futures::spawn_local;
use web_sys::{Event, MessageEvent, WebSocket};

use crate::{alerts, follows, listen, page, status, window};

pub fn connect(failures: u32) {
    let origin = window().location().origin().unwrap_or_default();
    let Ok(socket) = WebSocket::new(&format!("ws{}/live", origin.trim_start_matches("http"))) else { return };
    let failures = std::rc::Rc::new(std::cell::Cell::new(failures));

    let earlier_failures = failures.clone();
    listen(&socket, "message", move |message: MessageEvent| {
        let Some(update) =
            message.data().as_string().and_then(|text| serde_json::from_str::<Update>(&text).ok())
        else {
            return;
        };
        status::show_connected();
        let is_news_for_all = update.only_threads.is_none() && update.revision > page::revision();
        if earlier_failures.replace(0) > 0 || update.redraw || is_news_for_all {
            page::mark_outdated();
        }
        if let Some(threads) = update.only_threads {
            follows::note(threads, update.revision);
        }
        update.alerts.iter().for_each(alerts::show);
    });
    listen(&socket, "close", move |event: Event| {
        let code = js_sys::Reflect::get(&event, &"code".into()).ok().and_then(|code| code.as_f64());
        let failures = failures.get();
        // The page says whether the session is over; a socket that was refused does not.
        if code == Some(SIGNED_OUT.into()) || failures == 3 {
            page::mark_outdated();
        }
        spawn_local(async move {
            // Leaving the page closes the socket too, and should not flash a warning.
            TimeoutFuture::new(500 << failures.min(4)).await;
            if failures > 0 {
                status::show_disconnected();
            }
            connect(failures + 1);
        });
    });
}
