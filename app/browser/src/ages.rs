//! Keeps "12 s ago" true between redraws. An age counts on from what the server said, so the
//! browser's clock may be wrong.

use std::cell::Cell;

use crewdeck_model::text::age;
use js_sys::Date;
use wasm_bindgen_futures::spawn_local;

use crate::{find_all, page};

thread_local! {
    static DRAWN_AT: Cell<f64> = const { Cell::new(0.0) };
}

pub fn start() {
    restart();
    spawn_local(async {
        loop {
            page::sleep(1_000).await;
            let elapsed = ((Date::now() - DRAWN_AT.get()) / 1_000.0) as i64;
            for time in find_all("time[data-age]") {
                let text = time
                    .get_attribute("data-age")
                    .and_then(|seconds| seconds.parse::<i64>().ok())
                    .map(|seconds| age(seconds + elapsed));
                if text != time.text_content() {
                    time.set_text_content(text.as_deref());
                }
            }
        }
    });
}

pub fn restart() {
    DRAWN_AT.set(Date::now());
}
