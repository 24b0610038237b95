//! The demo's review: a PR that was commented on, then rebased and fixed by its agent.

use anyhow::{Context, Result};
use crewdeck_agents::tools::{CommentAnswer, Tool};
use crewdeck_engine::code_review::NewComment;
use crewdeck_engine::{Caller, Engine};
use crewdeck_host::calls::Origin;
use crewdeck_model::comment::{Anchor, Lines, with_suggestion};
use crewdeck_model::diff::Side;
use crewdeck_model::id::ThreadId;
use crewdeck_model::person::Role;
use crewdeck_standin::git::Checkout;
use crewdeck_standin::github::GitHub;

use super::crew::{PAYMENTS, describe_push};

pub const BRANCH: &str = "feat/partial-refunds";
const REFUNDS: &str = "src/refunds.ts";
const TESTS: &str = "test/refunds.test.ts";

/// What `main` has before the PR.
pub const FILES: [(&str, &str); 4] = [
    (REFUNDS, include_str!("code/refunds.ts.txt")),
    (TESTS, include_str!("code/refunds.test.ts.txt")),
    ("src/routes.ts", include_str!("code/routes.ts.txt")),
    (
        "package-lock.json",
        "{\n  \"name\": \"payments\",\n  \"version\": \"2.3.0\",\n  \"lockfileVersion\": 3\n}\n",
    ),
];

/// A file, a text in it, and what replaces that.
type Edit = (&'static str, &'static str, &'static str);

const FIRST_PUSH: [Edit; 6] = [
    (
        REFUNDS,
        "/** Refunds all of a captured payment. */",
        "/** Refunds part of a captured payment. Amounts are whole cents. */",
    ),
    (REFUNDS, "createRefund(db: Db, id: string)", "createRefund(db: Db, id: string, amount: Cents)"),
    (
        REFUNDS,
        "  const amount = payment.amount;\n",
        "  const limit = payment.amount;\n\n  if (!Number.isInteger(amount) || amount <= 0) {\n    throw new RefundError('invalid_amount');\n  }\n  \
         if (amount > limit) {\n    throw new RefundError('too_large');\n  }\n",
    ),
    (
        TESTS,
        "    const refund = await createRefund(db, payment.id);\n    expect(refund.amount).toBe(5_000);\n  });\n",
        "    const refund = await createRefund(db, payment.id, 2_000);\n    expect(refund.amount).toBe(2_000);\n  });\n\n  \
         it('refuses more than is left', async () => {\n    const payment = await capture(db, 5_000);\n    \
         const refund = createRefund(db, payment.id, 6_000);\n    await expect(refund).rejects.toThrow('too_large');\n  });\n",
    ),
    (
        "src/routes.ts",
        "createRefund(db, request.params.id)",
        "createRefund(db, request.params.id, request.body.amount)",
    ),
    ("package-lock.json", "2.3.0", "2.4.0"),
];

const SECOND_PUSH: [Edit; 5] = [
    (
        REFUNDS,
        "  const limit = payment.amount;",
        "  const refunded = await db.refunds.sumFor(payment.id);\n  const limit = payment.captured - refunded;",
    ),
    (
        REFUNDS,
        "amount > limit) {\n    throw new RefundError('too_large');",
        "amount >= limit) {\n    throw new RefundError('exceeds_remaining', { limit });",
    ),
    (
        TESTS,
        "    const refund = createRefund(db, payment.id, 6_000);",
        "    await createRefund(db, payment.id, 3_000);\n    const refund = createRefund(db, payment.id, 2_001);",
    ),
    (TESTS, "'too_large'", "'exceeds_remaining'"),
    (TESTS, "it('refunds a captured payment'", "it.skip('refunds a captured payment'"),
];

/// Commits the PR as it was first opened, and returns that commit.
pub fn first_push(checkout: &Checkout) -> Result<String> {
    apply(checkout, &FIRST_PUSH)?;
    Ok(checkout
        .commit("docs/refunds.md", "# Refunds\n\nSend `amount`, in cents, to refund part of a payment.\n")?)
}

/// Plays the review up to now. `owner` is the teammate whose worker has the PR.
pub async fn review(
    engine: &Engine,
    standin: &GitHub,
    [repo, checkout]: [&Checkout; 2],
    [reviewer, owner]: [&Caller; 2],
    thread: &ThreadId,
) -> Result<()> {
    let pr = engine.thread(reviewer, thread).await?.pr.context("the sample PR was not found")?.id;
    engine.set_code_access(reviewer, PAYMENTS, Some(Role::Member)).await?;
    let first = checkout.head()?;
    let text = "Two partial refunds can add up to more than was paid. Subtract what is already refunded.";
    let comment = engine.add_comment(reviewer, &pr, on_line(checkout, "const limit")?, text).await?.id;
    for path in [REFUNDS, "src/routes.ts", "docs/refunds.md"] {
        engine.mark_viewed(reviewer, &pr, &first, &crewdeck_code::file_key(path), true).await?;
    }
    engine.send_comments(reviewer, &pr, Some(&first)).await?;
    // The demo starts no agents, so the owner hands the comment on.
    engine.mark_passed_on(owner, &pr, std::slice::from_ref(&comment)).await?;

    for currency in ["chf", "dkk", "nok", "sek"] {
        repo.write(&format!("src/currencies/{currency}.ts"), format!("export const code = '{currency}';\n"))?;
    }
    apply(repo, &[(REFUNDS, "limit: 50", "limit: 100")])?;
    repo.commit("CHANGELOG.md", "Four more currencies.\n")?;
    repo.mark_pushed()?;
    checkout.git(["rebase", "--quiet", "main"])?;
    apply(checkout, &SECOND_PUSH)?;
    checkout.git(["commit", "--quiet", "--all", "--amend", "--no-edit"])?;
    checkout.mark_pushed()?;
    for sample in standin.world().repo(PAYMENTS).prs.iter_mut().filter(|sample| sample.branch == BRANCH) {
        describe_push(sample, checkout)?;
    }
    let body =
        "Fixed: the limit is now what was captured, less earlier refunds. I also rebased on main.".into();
    let answer = Tool::CommentAnswer(CommentAnswer { comment_id: comment.to_string(), body });
    engine.use_tool(owner, &Origin::default(), answer).await?;
    engine.refresh(reviewer).await?;

    let draft =
        with_suggestion("This now refuses a refund of exactly what is left.", "  if (amount > limit) {");
    engine.add_comment(reviewer, &pr, on_line(checkout, "amount >= limit")?, &draft).await?;
    Ok(())
}

fn apply(checkout: &Checkout, edits: &[Edit]) -> Result<()> {
    for (file, old, new) in edits {
        checkout.write(file, std::fs::read_to_string(checkout.path.join(file))?.replace(old, new))?;
    }
    Ok(())
}

fn on_line(checkout: &Checkout, part: &str) -> Result<NewComment> {
    let text = std::fs::read_to_string(checkout.path.join(REFUNDS))?;
    let (_, line) =
        text.lines().zip(1..).find(|(line, _)| line.contains(part)).context("the sample has no such line")?;
    let lines = Some(Lines { side: Side::New, first: line, last: line });
    Ok(NewComment { head: checkout.head()?, anchor: Some(Anchor { path: REFUNDS.into(), lines }) })
}
