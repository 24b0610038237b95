//! The demo's repositories, worktrees, PRs and threads, as they are when it starts.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use crewdeck_engine::threads::{NewThread, ThreadChange};
use crewdeck_engine::{Caller, Engine};
use crewdeck_model::TimeDelta;
use crewdeck_model::id::ThreadId;
use crewdeck_model::person::Role;
use crewdeck_standin::git::Checkout;
use crewdeck_standin::github::{Check, GitHub, Pr};
use crewdeck_system::host_path;

pub const SHOP: &str = "acme/shop";
pub const PAYMENTS: &str = "acme/payments";

/// Each with its repository, and whether it is dev-b's.
const LEADS: [(&str, &str, bool); 3] = [
    ("Faster product pages", SHOP, false),
    ("Refunds, second version", PAYMENTS, true),
    ("Checkout redesign", SHOP, false),
];

struct Work {
    repo: &'static str,
    branch: &'static str,
    title: &'static str,
    /// An index into [`LEADS`].
    lead: Option<usize>,
    hours_old: i64,
    /// What sets its PR apart from a green, unreviewed one; `None` for no PR.
    pr: Option<fn(&mut Pr)>,
}

const fn work(
    repo: &'static str,
    branch: &'static str,
    title: &'static str,
    lead: Option<usize>,
    hours_old: i64,
    pr: fn(&mut Pr),
) -> Work {
    Work { repo, branch, title, lead, hours_old, pr: Some(pr) }
}

const WORK: [Work; 17] = [
    work(SHOP, "feat/gift-cards", "Gift cards at checkout", Some(2), 200, |pr| finish(pr, "MERGED")),
    work(PAYMENTS, "feat/swiss-francs", "Charge in Swiss francs", None, 170, |pr| finish(pr, "MERGED")),
    work(SHOP, "try/carousel", "Try a home-page carousel", None, 150, |pr| finish(pr, "CLOSED")),
    work(SHOP, "feat/size-guide", "Size guide pop-over", None, 120, |pr| finish(pr, "MERGED")),
    work(SHOP, "perf/lazy-images", "Lazy-load product images", Some(0), 125, |pr| {
        checks(pr, "SUCCESS", "FAILURE")
    }),
    work(SHOP, "feat/order-summary", "Sticky order summary panel", Some(2), 1, |pr| pr.draft = true),
    work(SHOP, "feat/address-check", "Validate addresses inline", Some(2), 50, approve),
    work(SHOP, "feat/guest-checkout", "Guest checkout without an account", Some(2), 4, |pr| {
        _ = pr.review("dev-c", "CHANGES_REQUESTED")
    }),
    work(SHOP, "chore/legacy-coupon", "Remove legacy coupon form", Some(2), 148, |pr| {
        pr.mergeable = "CONFLICTING".into()
    }),
    work(SHOP, "fix/cart-totals", "Fix cart totals rounding", Some(2), 5, |pr| {
        checks(pr, "FAILURE", "FAILURE")
    }),
    work(SHOP, "feat/mini-cart-vat", "Show VAT in the mini-cart", None, 26, approve),
    work(PAYMENTS, "feat/refund-emails", "Refund email templates", Some(1), 100, |pr| finish(pr, "MERGED")),
    work(PAYMENTS, "fix/webhook-retry", "Retry webhooks with backoff", Some(1), 30, approve),
    work(PAYMENTS, "feat/partial-refunds", "Partial refunds API", Some(1), 52, |pr| {
        pr.review("dev-a", "CHANGES_REQUESTED").reviews[0].commit = Some("4be19d0".repeat(6)[..40].into());
        pr.threads =
            vec![("src/partial-refunds.ts".into(), 12, false), ("src/partial-refunds.ts".into(), 40, true)];
    }),
    work(PAYMENTS, "feat/refund-keys", "Idempotency keys for refunds", Some(1), 75, |pr| {
        pr.review("dev-a", "APPROVED").mergeable = "CONFLICTING".into()
    }),
    work(PAYMENTS, "chore/card-sdk-9", "Upgrade card SDK to v9", None, 3, |_| ()),
    Work { pr: None, ..work(SHOP, "debug/sitemap", "Find out why the sitemap job is slow", None, 0, |_| ()) },
];

pub fn checks(pr: &mut Pr, unit: &str, e2e: &str) {
    pr.set_checks(&[
        ("lint", "SUCCESS"),
        ("types", "SUCCESS"),
        ("build", "SUCCESS"),
        ("unit", unit),
        ("e2e", e2e),
    ]);
    pr.checks[3].summary = Some("1 of 48 failed: free shipping starts at 50.00".into());
}

pub fn approve(pr: &mut Pr) {
    pr.review("dev-c", "APPROVED");
}

fn finish(pr: &mut Pr, state: &str) {
    if state == "MERGED" {
        approve(pr);
    }
    (pr.state, pr.finished_at) = (state.into(), Some(chrono::Utc::now()));
}

pub struct Crew {
    pub admin: Caller,
    /// The threads, by their branches.
    pub threads: HashMap<&'static str, ThreadId>,
}

pub async fn assemble(root: &Path, standin: &GitHub, engine: &Engine) -> Result<Crew> {
    let mut repos = HashMap::new();
    for name in [SHOP, PAYMENTS] {
        let origin = format!("git@github.com:{name}.git");
        let repo = Checkout::init(&root.join(name.replace("acme/", "code/")), Some(&origin))?;
        repo.commit("package.json", "{ \"private\": true }\n")?;
        repo.mark_pushed()?;
        repos.insert(name, repo);
    }
    let worktrees = WORK
        .iter()
        .map(|work| check_out(work, &repos[work.repo], root, standin))
        .collect::<Result<Vec<_>>>()?;
    standin.world().repo(SHOP).branch_checks.insert("main".into(), vec![Check::new("e2e", "FAILURE")]);
    engine
        .start_with_repos(&repos.values().map(|repo| host_path(&repo.path)).collect::<Vec<_>>(), None)
        .await?;

    let admin = engine.local_owner().await?;
    let member = engine
        .caller_by_token(&engine.create_token(Some("dev-b"), Some(Role::Member)).await?)
        .await?
        .context("dev-b was not added")?;
    let owner_under =
        |lead: Option<usize>| if lead.is_some_and(|lead| LEADS[lead].2) { &member } else { &admin };
    let new = |title: &str, checkout: &Checkout| NewThread {
        title: title.into(),
        worktree: Some(checkout.path.display().to_string()),
        ..NewThread::default()
    };
    let mut leads = Vec::new();
    for (index, (title, repo, _)) in LEADS.into_iter().enumerate() {
        leads.push(engine.create_thread(owner_under(Some(index)), new(title, &repos[repo])).await?.id);
    }
    let mut threads = HashMap::new();
    for (work, checkout) in WORK.iter().zip(&worktrees) {
        let thread =
            NewThread { lead_id: work.lead.map(|lead| leads[lead].clone()), ..new(work.title, checkout) };
        threads.insert(work.branch, engine.create_thread(owner_under(work.lead), thread).await?.id);
    }
    for thread in [&leads[0], &threads["chore/legacy-coupon"]] {
        engine
            .change_thread(&admin, thread, ThreadChange { archived: Some(true), ..ThreadChange::default() })
            .await?;
    }
    for thread in [&leads[2], &threads["feat/refund-emails"], &threads["debug/sitemap"]] {
        engine.put_lease(&admin, thread, "agent", 24 * 3_600).await?;
    }
    engine.refresh(&admin).await?;
    Ok(Crew { admin, threads })
}

fn check_out(work: &Work, repo: &Checkout, root: &Path, standin: &GitHub) -> Result<Checkout> {
    let name = work.branch.rsplit('/').next().unwrap_or(work.branch);
    let checkout = repo.add_worktree(&root.join("wt").join(name), work.branch)?;
    let mut files = vec![format!("src/{name}.ts"), format!("test/{name}.test.ts")];
    files.extend(["address-check", "mini-cart-vat"].contains(&name).then(|| "src/cart/summary.tsx".into()));
    let text = |file: &str| format!("// {}\n", work.title).repeat(file.len() * name.len() % 97 + 3);
    files.iter().try_for_each(|file| checkout.write(file, text(file)))?;
    let head = checkout.commit(&files[0], &text(&files[0]))?;
    checkout.install_package("storefront-kit", work.title.repeat(1_500 * name.len()))?;
    checkout.write(".env", "PORT=3000\n")?;
    if work.lead.is_none_or(|lead| !LEADS[lead].2) {
        super::talk::write(root, &checkout.path, work.branch, work.title, work.hours_old)?;
    }
    if let Some(set_apart) = work.pr {
        checkout.mark_pushed()?;
        let mut world = standin.world();
        let pr = world.open(work.repo, work.branch);
        (pr.title, pr.head) = (work.title.into(), head);
        pr.created_at -= TimeDelta::hours(work.hours_old);
        pr.files = files.iter().map(|file| (file.clone(), text(file).lines().count() as u64, 0)).collect();
        checks(pr, "SUCCESS", "SUCCESS");
        set_apart(pr);
    }
    if name == "carousel" {
        repo.git([
            "worktree",
            "lock",
            "--reason",
            &format!("claude agent (pid {})", i32::MAX),
            &checkout.path.to_string_lossy(),
        ])?;
    }
    if ["size-guide", "cart-totals", "sitemap"].contains(&name) {
        checkout.commit("src/follow-up.ts", "// Not pushed yet.\n")?;
        checkout.write("NOTES.md", "Not committed yet.\n")?;
    }
    Ok(checkout)
}
