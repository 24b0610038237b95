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
    if branch == "fix/cart-totals" {
        return cart_totals(&mut session).save();
    }
    session.user(&format!("{title}. Keep the change small, add a test, and open a pull request."));
    session
        .run("npm test", "48 passed", false)
        .assistant("Done. I added one test, and all 48 pass on this machine.")
        .save()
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
        "FAIL cart/shipping.test.ts\n  free shipping starts at 50.00\n  expected 0, received 495",
        true,
    );
    session.assistant(
        "The free-shipping threshold is still in euros, and is now compared with cents. I \
         will convert it next.",
    )
}
