//! The demo's agent sessions.

use std::io;
use std::path::Path;

use crewdeck_model::TimeDelta;
use crewdeck_standin::transcript::Transcript;
use serde_json::json;

/// Writes the session of the worker on this branch.
pub fn write(home: &Path, worktree: &Path, branch: &str, title: &str, hours_old: i64) -> io::Result<()> {
    let mut session = Transcript::new(home, worktree, &branch.replace('/', "-"));
    (session.branch, session.clock) = (branch.into(), session.clock - TimeDelta::hours(hours_old));
    let model = if hours_old % 3 == 0 { "claude-sonnet-5" } else { "claude-opus-5" };
    session.spends(model, 4_000 * title.len() as u64, 2_500);
    if branch == "chore/card-sdk-9" {
        return card_sdk(&mut session).save();
    }
    if branch == "fix/cart-totals" {
        return cart_totals(&mut session).save();
    }
    session.user(&format!("{title}. Keep the change small, add a test, and open a pull request."));
    session
        .run("npm test", "48 passed", false)
        .assistant("Done. I added one test, and all 48 pass on this machine.")
        .save()
}

/// Its last edit comes after its last test run.
fn card_sdk(session: &mut Transcript) -> &mut Transcript {
    session.user("Upgrade the card SDK to v9. Keep the change small, add a test, and open a pull request.");
    session.edit("src/card-sdk-9.ts").run(
        "npx vitest run | tail -3",
        "Tests  2 failed, 39 passed\nDuration  6.4 s",
        false,
    );
    session.clock += TimeDelta::minutes(7);
    session.run("npm test -- card", "Exit code 1\nFAIL is on in ch\nTests  1 failed, 7 passed", true);
    session.clock += TimeDelta::minutes(4);
    session.edit("test/card-sdk-9.test.ts").run("npm test", "Tests  41 passed\nDuration  6.2 s", false);
    session.clock += TimeDelta::minutes(3);
    session.edit("src/card-sdk-9.ts").assistant("The SDK is at v9, behind a flag, and the tests pass.")
}

fn cart_totals(session: &mut Transcript) -> &mut Transcript {
    session.user(
        "Three items at €14.95 with 15% off come to €38.13 in the cart, but the invoice says \
         €38.12. Make them agree, and add a test.",
    );
    session.assistant("I will look at where each of them rounds.");
    for file in ["cart/totals.ts", "cart/discount.ts", "invoice/lines.ts", "invoice/total.ts"] {
        session.call(file, "Read", json!({ "file_path": format!("src/{file}") })).result(
            file,
            "export function total(lines) { … }",
            false,
        );
    }
    session.assistant("The cart rounds **each line**, and the invoice rounds **once**, on the total.");
    session.compact(
        "Cart and invoice totals differ by a cent when a discount applies. Prices are floats \
         in the cart and cents on the invoice. Rounding each line half to even did not help.",
    );
    session.clock += TimeDelta::hours(5);
    session.user("Round once, in whole cents, in both places.");
    let edit = json!({ "file_path": "src/cart/totals.ts", "old_string": "sum(lines.map(roundLine))", "new_string": "roundTotal(lines, discount)" });
    session.call("edit", "Edit", edit).result("edit", "The file was updated.", false);
    session
        .assistant("Both now use `roundTotal()`:\n\n```ts\nconst total = roundTotal(lines, discount);\n```");
    session.run(
        "npm test -- cart",
        "Exit code 1\nFAIL cart/shipping.test.ts\n  free shipping starts at 50.00\n  expected 0, received 495",
        true,
    );
    session.assistant(
        "The free-shipping threshold is still in euros, and is now compared with cents. I \
         will convert it next.",
    )
}
