//! Keeps "12 s ago" true between redraws. An age counts on from what the server said, so the
//! browser's clock may be wrong.

use gloo_timers::future::TimeoutFuture;
use std::cell::Cell;
use web_sys::Element;

use crewdeck_model::text::age;
use js_sys::Date;
use wasm_bindgen_futures::spawn_local;

use crate::find_all;

thread_local! {
    static DRAWN_AT: Cell<f64> = const { Cell::new(0.0) };
}

pub fn start() {
    DRAWN_AT.set(Date::now());
    spawn_local(async {
        loop {
            TimeoutFuture::new(1_000).await;
            for time in find_all("time[data-age]") {
                let text = age_now(&time).map(|seconds| age(seconds as i64));
                if text != time.text_content() {
                    time.set_text_content(text.as_deref());
                }
            }
        }
    });
}

/// Call it before new ages come into the page. Those that stay then count on from where they are.
pub fn restart() {
    for time in find_all("time[data-age]") {
        let _ = time.set_attribute(
            "data-age",
            &String::from(
                js_sys::Number::from(age_now(&time).unwrap_or_default())
                    .to_fixed(2)
                    .unwrap_or_else(|_| "0".into()),
            ),
        );
    }
    DRAWN_AT.set(Date::now());
}

fn age_now(time: &Element) -> Option<f64> {
    Some(js_sys::parse_float(&time.get_attribute("data-age")?) + (Date::now() - DRAWN_AT.get()) / 1_000.0)
}
