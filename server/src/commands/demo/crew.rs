//! The demo's repositories, worktrees, PRs and threads, as they are when it starts.

use super::refunds;
use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use crewdeck_engine::threads::{NewThread, ThreadChange};
use crewdeck_engine::{Caller, Engine};
use crewdeck_model::TimeDelta;
use crewdeck_model::id::ThreadId;
use crewdeck_model::person::Role;
use crewdeck_standin::git::Checkout;
use crewdeck_standin::github::{Check, GitHub, Pr, failed_log};
use crewdeck_system::host_path;
use secrecy::ExposeSecret;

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
        object(pr);
        pr.open_thread(
            "dev-c",
            "src/guest-checkout.ts",
            4,
            "Guests in Germany must confirm their address first. Is that covered?",
        );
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
        pr.review("dev-a", "CHANGES_REQUESTED");
        pr.open_thread("dev-c", "src/routes.ts", 6, "Is `amount` checked before it gets here?")
            .reply("dev-a", "Yes, in `createRefund`.");
    }),
    work(PAYMENTS, "feat/refund-keys", "Idempotency keys for refunds", Some(1), 75, |pr| {
        pr.review("dev-a", "APPROVED").mergeable = "CONFLICTING".into()
    }),
    work(PAYMENTS, "chore/card-sdk-9", "Upgrade card SDK to v9", None, 3, |pr| {
        pr.open_thread(
            "review-helper[bot]",
            "src/card-sdk-9.ts",
            1,
            "`flags` is read on every call. Read it once.",
        );
    }),
    Work { pr: None, ..work(SHOP, "debug/sitemap", "Find out why the sitemap job is slow", None, 0, |_| ()) },
];

/// What `main` has gained since these two PRs were opened: a repository, a module of the same name, and a subject.
const CONFLICTS: [(&str, &str, &str); 2] = [
    (SHOP, "legacy-coupon", "Gift cards at checkout (#1)"),
    (PAYMENTS, "refund-keys", "Charge in Swiss francs (#1)"),
];

pub fn checks(pr: &mut Pr, unit: &str, e2e: &str) {
    pr.set_checks(&[
        ("lint", "SUCCESS"),
        ("types", "SUCCESS"),
        ("build", "SUCCESS"),
        ("unit", unit),
        ("e2e", e2e),
    ]);
    let printed =
        include_str!("code/vitest.txt").replace("$name", pr.branch.rsplit('/').next().unwrap_or_default());
    pr.checks[3].log = Some(failed_log("npm test", &printed));
}

pub fn object(pr: &mut Pr) {
    pr.review_saying(
        "dev-c",
        "CHANGES_REQUESTED",
        "A guest's cart is lost when they sign in afterwards. Please merge the two carts.",
    );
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
    /// The repositories that the stand-in serves, by their names.
    pub on_github: HashMap<&'static str, Checkout>,
}

pub async fn assemble(root: &Path, standin: &GitHub, engine: &Engine) -> Result<Crew> {
    let mut repos = HashMap::new();
    for name in [SHOP, PAYMENTS] {
        let origin = format!("git@github.com:{name}.git");
        let repo = Checkout::init(&root.join(name.replace("acme/", "code/")), Some(&origin))?;
        if name == PAYMENTS {
            refunds::FILES.iter().try_for_each(|(file, text)| repo.write(file, text))?;
        }
        repo.commit("package.json", "{ \"private\": true }\n")?;
        repo.mark_pushed()?;
        repos.insert(name, repo);
    }
    let worktrees = WORK
        .iter()
        .map(|work| check_out(work, &repos[work.repo], root, standin))
        .collect::<Result<Vec<_>>>()?;
    for (repo, name, subject) in CONFLICTS {
        repos[repo].write(&format!("src/{name}.ts"), "export const isEnabled = () => true;\n")?;
        repos[repo].git(["add", "--all"])?;
        repos[repo].git(["commit", "--quiet", "--message", subject])?;
        repos[repo].mark_pushed()?;
    }
    let mut on_github = HashMap::new();
    for (name, repo) in &repos {
        let path = root.join(name.replace("acme/", "github/"));
        repo.git(["clone", "--quiet", ".", &path.to_string_lossy()])?;
        standin.world().repo(name).git_dir = Some(path.join(".git"));
        on_github.insert(*name, Checkout { path });
    }
    standin.world().repo(SHOP).branch_checks.insert("main".into(), vec![Check::new("e2e", "FAILURE")]);
    engine
        .start_with_repos(&repos.values().map(|repo| host_path(&repo.path)).collect::<Vec<_>>(), None)
        .await?;

    let admin = engine.local_owner().await?;
    let member = engine
        .caller_by_token(engine.create_token(Some("dev-b"), Some(Role::Member)).await?.expose_secret())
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
    let (_, checkout) =
        WORK.iter().zip(&worktrees).find(|(work, _)| work.branch == refunds::BRANCH).context("no refunds")?;
    refunds::review(
        engine,
        standin,
        [&repos[PAYMENTS], checkout],
        [&admin, &member],
        &threads[refunds::BRANCH],
    )
    .await?;
    Ok(Crew { admin, threads, on_github })
}

fn check_out(work: &Work, repo: &Checkout, root: &Path, standin: &GitHub) -> Result<Checkout> {
    let name = work.branch.rsplit('/').next().unwrap_or(work.branch);
    let checkout = repo.add_worktree(&root.join("wt").join(name), work.branch)?;
    if work.branch == refunds::BRANCH {
        refunds::first_push(&checkout)?;
    } else {
        write_code(&checkout, name, work.title)?;
    }
    checkout.install_package("storefront-kit", work.title.repeat(1_500 * name.len()))?;
    checkout.write(".env", "PORT=3000\n")?;
    if work.lead.is_none_or(|lead| !LEADS[lead].2) {
        super::talk::write(root, &checkout.path, work.branch, work.title, work.hours_old)?;
    }
    if let Some(set_apart) = work.pr {
        checkout.mark_pushed()?;
        let mut world = standin.world();
        let pr = world.open(work.repo, work.branch);
        pr.title = work.title.into();
        describe_push(pr, &checkout)?;
        pr.created_at -= TimeDelta::hours(work.hours_old);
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

/// Commits a small module and its tests, each of another length for each name.
fn write_code(checkout: &Checkout, name: &str, title: &str) -> Result<()> {
    let markets = &["de", "fr", "ch", "se", "no", "dk", "nl", "es", "it"][..name.len() % 7 + 2];
    let list: String = markets.iter().map(|market| format!("  '{market}',\n")).collect();
    let module = format!(
        "import {{ flags }} from './flags';\n\nconst markets = [\n{list}];\n\n/** {title}. */\n\
         export function isEnabled(market: string): boolean {{\n  return flags.has('{name}') && markets.includes(market);\n}}\n"
    );
    let case = |market| {
        format!("\nit('is on in {market}', () => {{\n  expect(isEnabled('{market}')).toBe(true);\n}});\n")
    };
    let cases: String = markets.iter().map(case).collect();
    let tests = format!(
        "import {{ expect, it }} from 'vitest';\nimport {{ isEnabled }} from '../src/{name}';\n{cases}"
    );
    checkout.write(&format!("test/{name}.test.ts"), tests)?;
    if ["address-check", "mini-cart-vat"].contains(&name) {
        checkout.write(
            "src/cart/summary.tsx",
            format!("export const Summary = () => <aside>{title}</aside>;\n"),
        )?;
    }
    checkout.commit(&format!("src/{name}.ts"), &module)?;
    Ok(())
}

/// Has the stand-in say of a PR what GitHub would, once the checkout's commit is pushed.
pub fn describe_push(pr: &mut Pr, checkout: &Checkout) -> Result<()> {
    pr.head = checkout.head()?;
    pr.base_head = checkout.git(["merge-base", "main", "HEAD"])?;
    let counted = |line: &str| match line.split('\t').collect::<Vec<_>>()[..] {
        [added, deleted, path] => Some((path.to_owned(), added.parse().ok()?, deleted.parse().ok()?)),
        _ => None,
    };
    pr.files = checkout.git(["diff", "--numstat", "main...HEAD"])?.lines().filter_map(counted).collect();
    Ok(())
}
