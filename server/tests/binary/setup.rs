//! `crewdeck setup`, `doctor` and `hook`.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crewdeck_standin::git::Checkout;
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::harness::*;

const FILES: [&str; 4] = [".claude/settings.json", ".claude.json", ".codex/hooks.json", ".codex/config.toml"];
const SETTINGS: &str = "\u{feff}{\r\n\t\"model\": \"opus\",\r\n\t\"hooks\": {\r\n\t\t\"Stop\": [\r\n\t\t\t{ \"hooks\": [{ \"type\": \"command\", \"command\": \"say fini\" }] }\r\n\t\t]\r\n\t}\r\n}\r\n";
const CONFIG: &str = "# Mine.\nmodel = 'gpt'\n\n[mcp_servers.docs]\ncommand = \"docs\" # 文書\n";

fn with_settings(home: &Home) -> impl Fn() -> [Option<String>; 4] {
    let folder = Checkout { path: home.path.clone() };
    folder.write(FILES[0], SETTINGS).unwrap();
    folder.write("dotfiles/codex.toml", CONFIG).unwrap();
    fs::set_permissions(home.path.join(FILES[0]), PermissionsExt::from_mode(0o640)).unwrap();
    fs::create_dir(home.path.join(".codex")).unwrap();
    symlink("../dotfiles/codex.toml", home.path.join(FILES[3])).unwrap();
    move || FILES.map(|file| fs::read_to_string(folder.path.join(file)).ok())
}

#[tokio::test]
async fn setup_shows_first_keeps_the_rest_can_be_repeated_and_is_undone_to_the_byte() {
    let home = Home::new().await;
    let files = with_settings(&home);
    let before = files();
    let declined = run_with(&mut home.command(&["setup"]), "n\n").await;
    assert_eq!((declined.code, files()), (Some(1), before.clone()));
    assert!(declined.stdout.contains(".codex/config.toml") && declined.stdout.lines().count() < 12);
    assert_says(
        run_with(&mut home.command(&["setup", "--diff"]), "n\n").await.stdout,
        "+[mcp_servers.crewdeck]",
    );

    assert_eq!(
        run_with(&mut home.command(&["setup", "--data-dir", "it's here"]), "y\ny\nn\n").await.code,
        Some(0)
    );
    assert_eq!(run_with(&mut home.command(&["setup"]), "y\ny\n").await.code, Some(0));
    let after = files();
    let settings: Value = serde_json::from_str(&after[0].as_ref().unwrap()[3..]).unwrap();
    assert_eq!(
        (&settings["model"], &settings["permissions"]["allow"]),
        (&json!("opus"), &json!(["mcp__crewdeck"]))
    );
    assert_eq!(settings["hooks"]["Stop"].as_array().unwrap().len(), 2);
    assert!(after.iter().flatten().all(|file| !file.contains("s here") && !file.contains("cdk_")));
    let server = home.serve(&[]).await;
    assert_eq!(server.get("/me/waking").await["state"], "on");

    assert_eq!((home.run(&["setup", "--yes"]).await.code, files()), (Some(0), after));
    assert_eq!((home.run(&["setup", "--undo", "--yes"]).await.code, files()), (Some(0), before));
    assert_eq!(server.get("/me/waking").await["state"], "off");
    assert!(home.path.join(FILES[3]).is_symlink());
    assert_eq!(home.path.join(FILES[0]).metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[tokio::test]
async fn setup_changes_nothing_while_one_file_cannot_be_understood() {
    let home = Home::on_sqlite().await;
    let files = with_settings(&home);
    for (text, cause) in [
        ("{\"hooks\": ", "not JSON"),
        ("{\"a\": 1 \"b\": 2}", "not JSON"),
        ("// Mine.\n", "not JSON"),
        ("{\"hooks\": []}", "hooks is not an object"),
    ] {
        fs::write(home.path.join(FILES[2]), text).unwrap();
        let before = files();
        let ran = home.run(&["setup", "--yes"]).await;
        assert_eq!((ran.code, files()), (Some(1), before));
        assert!(ran.stderr.contains("hooks.json") && ran.stderr.contains(cause), "{}", ran.stderr);
    }
}

#[tokio::test]
async fn setup_changes_nothing_while_one_file_cannot_be_written() {
    let home = Home::on_sqlite().await;
    let files = with_settings(&home);
    let before = files();
    let config = home.path.join("dotfiles/codex.toml");
    fs::set_permissions(&config, PermissionsExt::from_mode(0o444)).unwrap();
    assert_says(home.run(&["setup", "--yes"]).await.stderr, "codex.toml is read-only");
    assert_eq!(files(), before);
    fs::remove_file(config).unwrap();
    assert_says(home.run(&["setup", "--yes"]).await.stderr, "config.toml is a link to nothing");
    assert_eq!(files()[..3], before[..3]);
}

#[tokio::test]
async fn undo_keeps_a_file_of_comments() {
    let home = Home::on_sqlite().await;
    Checkout { path: home.path.clone() }.write(FILES[3], "# Mine.\n").unwrap();
    for command in [&["setup", "--yes"][..], &["setup", "--yes", "--undo"]] {
        assert_eq!(home.run(command).await.code, Some(0));
    }
    assert_eq!(fs::read_to_string(home.path.join(FILES[3])).unwrap(), "# Mine.\n");
}

#[tokio::test]
async fn undo_gives_back_the_users_own_rule_hook_and_server() {
    let home = Home::on_sqlite().await;
    let hook = "test -e ~/on && /bin/crewdeck hook --agent claude --data-dir /mine";
    let own = [
        json!({ "permissions": { "allow": ["mcp__crewdeck"] }, "hooks": { "Stop": [{ "hooks": [{ "command": hook }] }] } }),
        json!({ "mcpServers": { "crewdeck": { "type": "stdio", "command": "mine", "args": ["mcp"], "env": { "A": "b" } } } }),
    ];
    let config = "[mcp_servers.crewdeck]\ncommand = 'mine' # Mine.\ndefault_tools_approval_mode = \"prompt\"\nenv = { A = \"b\" }\n";
    let folder = Checkout { path: home.path.clone() };
    for (file, text) in
        [(FILES[0], format!("{:#}", own[0])), (FILES[1], format!("{:#}", own[1])), (FILES[3], config.into())]
    {
        folder.write(file, text).unwrap();
    }
    let read = |file| fs::read_to_string(home.path.join(file)).unwrap();
    let is_as_it_was = || {
        assert_eq!([FILES[0], FILES[1]].map(|file| serde_json::from_str::<Value>(&read(file)).unwrap()), own);
        assert_eq!(read(FILES[3]), config);
    };
    assert_eq!(home.run(&["setup", "--undo", "--yes"]).await.code, Some(0));
    is_as_it_was();
    for folder in ["first", "second"] {
        assert_eq!(home.run(&["setup", "--yes", "--allow-tools", "--data-dir", folder]).await.code, Some(0));
    }
    assert!(read(FILES[1]).contains("second") && read(FILES[3]).contains("\"approve\""));
    assert_eq!(home.run(&["setup", "--undo", "--yes"]).await.code, Some(0));
    is_as_it_was();
    assert!(
        [".claude", ".codex"].iter().all(|folder| home.path.join(folder).read_dir().unwrap().count() == 1)
    );
}

#[tokio::test]
async fn undo_keeps_what_the_user_added_after_setup_with_or_without_a_record() {
    for has_record in [true, false] {
        let home = Home::on_sqlite().await;
        home.run(&["setup", "--yes"]).await;
        if !has_record {
            fs::remove_file(home.path.join(".claude/crewdeck-setup.json")).unwrap();
            fs::remove_file(home.path.join(".codex/crewdeck-setup.json")).unwrap();
            assert_says(home.run(&["doctor"]).await.stdout, "Claude Code has them");
        }
        let text = |file| fs::read_to_string(home.path.join(file)).unwrap();
        let tree = |file| serde_json::from_str::<Value>(&text(file)).unwrap();
        let mut settings = tree(FILES[0]);
        let mut servers = tree(FILES[1]);
        settings["permissions"] = json!({ "allow": ["mcp__crewdeck"] });
        servers["mcpServers"]["crewdeck"]["env"] = json!({ "A": "b" });
        fs::write(home.path.join(FILES[0]), settings.to_string()).unwrap();
        fs::write(home.path.join(FILES[1]), servers.to_string()).unwrap();
        let env = "\n[mcp_servers.crewdeck.env]\nA = \"b\"\n";
        let config = text(FILES[3]) + env;
        fs::write(home.path.join(FILES[3]), &config).unwrap();

        assert_eq!(home.run(&["setup", "--undo", "--yes"]).await.code, Some(0));
        assert_eq!(tree(FILES[0]), json!({ "permissions": { "allow": ["mcp__crewdeck"] } }));
        assert_eq!(tree(FILES[1]), json!({ "mcpServers": { "crewdeck": { "env": { "A": "b" } } } }));
        assert_eq!(text(FILES[3]), format!("[mcp_servers.crewdeck]\ncommand = \"\"\nenabled = false\n{env}"));
        home.run(&["setup", "--yes"]).await;
        assert_eq!((text(FILES[3]), tree(FILES[1])), (config, servers));
    }
}

#[tokio::test]
async fn doctor_gives_each_fault_its_cure() {
    let home = Home::on_sqlite().await;
    fs::create_dir(home.path.join(".claude")).unwrap();
    let ran = home.run(&["doctor"]).await;
    assert_eq!(ran.code, Some(0), "{}", ran.stdout);
    assert_says(&ran.stdout, "points are left");
    assert_says(&ran.stdout, "Claude Code has none, so it gets no notices. Run `crewdeck setup`.");
    home.run(&["setup", "--yes", "--agent", "claude"]).await;
    assert_says(home.run(&["doctor"]).await.stdout, "Claude Code has them");

    Checkout::init(&home.path.join("shop"), None).unwrap();
    let ran = home.run(&["doctor", "--repo", "shop", "--repo", "shpo"]).await;
    assert_says(&ran.stdout, "shop has 1 worktree.");
    assert!(
        ran.stdout.lines().any(|line| line.starts_with("FAIL") && line.contains("shpo")),
        "{}",
        ran.stdout
    );

    Checkout { path: home.path.clone() }.write("bad/crewdeck.db", [7; 8_192]).unwrap();
    let ran = run(home
        .command(&["doctor", "--data-dir", "bad"])
        .env("PATH", "/nowhere")
        .env("GH_TOKEN", "revoked"))
    .await;
    assert_eq!((ran.code, ran.stdout.matches("FAIL").count()), (Some(1), 4), "{}", ran.stdout);
    for hint in
        ["Install git", "gh auth login", "crewdeck.db cannot be opened", "another copy or data folder"]
    {
        assert_says(&ran.stdout, hint);
    }
}

#[tokio::test]
async fn doctor_reads_a_real_pull_request_with_the_token() {
    let home = Home::on_sqlite().await;
    Checkout::init(&home.path.join("shop"), Some("git@github.com:acme/shop.git")).unwrap();
    let says = async |code, words| {
        let ran = home.run(&["doctor", "--repo", "shop"]).await;
        assert_says(&ran.stdout, words);
        assert_eq!(ran.code, Some(code), "{}", ran.stdout);
    };
    says(1, "acme/shop: GitHub does not have it, or the token cannot see it").await;
    home.github.world().repo(SHOP);
    says(0, "acme/shop can be read, and has none yet").await;
    home.github.world().open(SHOP, "fix");
    says(0, "acme/shop#1 was read, with its checks").await;
    says(0, "Its scopes: read:org, repo").await;
    home.github.world().pr(SHOP, 1).checks_forbidden = true;
    says(1, "the token may not read its checks").await;
}

#[tokio::test]
async fn a_hook_exits_0_and_prints_nothing_whatever_goes_wrong() {
    let home = Home::on_sqlite().await;
    let event =
        json!({ "hook_event_name": "UserPromptSubmit", "session_id": "one", "cwd": home.path }).to_string();
    // It takes connections, and never answers.
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut hung = home.command(&["hook"]);
    hung.env("CREWDECK_URL", format!("http://{}", silent.local_addr().unwrap()))
        .env("CREWDECK_TOKEN", "dummy");
    for (mut command, input) in [
        (home.command(&["hook"]), &*event),
        (hung, &event),
        (home.command(&["hook", "--no-such-flag"]), &event),
        (home.command(&["hook", "--data-dir", "/dev/null/none"]), &event),
        (home.command(&["hook"]), &event.replace("one", "../one")),
        (home.command(&["hook"]), "not JSON"),
    ] {
        let ran = run_with(&mut command, input).await;
        assert_eq!((ran.code, &*ran.stdout), (Some(0), ""), "{input}");
    }
}

#[tokio::test]
async fn a_hook_that_is_given_a_url_needs_no_folder_in_common_with_its_server() {
    let home = Home::new().await;
    let shop = Checkout::init(&home.path.join("shop"), None).unwrap();
    let tree = shop.add_worktree(&home.path.join("fix"), "fix").unwrap();
    let server = home.serve(&["--repo", "shop", "--data-dir", "elsewhere"]).await;
    let token = home.token(&["--data-dir", "elsewhere"]).await;
    let server = Server { token, ..server };
    server.refresh().await;
    for (name, is_running) in
        [("UserPromptSubmit", true), ("Stop", false), ("UserPromptSubmit", true), ("SessionEnd", false)]
    {
        let event = json!({ "hook_event_name": name, "session_id": "one", "cwd": tree.path });
        run_with(
            home.command(&["hook"]).env("CREWDECK_URL", &server.origin).env("CREWDECK_TOKEN", &server.token),
            &event.to_string(),
        )
        .await;
        server.refresh().await;
        assert_eq!(server.list("/threads").await[0]["running"], is_running, "{name}");
    }
}

#[tokio::test]
async fn doctor_warns_until_workers_can_work_and_undo_keeps_an_edited_profile() {
    let home = Home::on_sqlite().await;
    let _ = with_settings(&home);
    let file = home.path.join(".config/crewdeck/workers.toml");
    assert_says(home.run(&["doctor"]).await.stdout, "Those of Codex cannot commit");
    for (added, stays) in [("", false), ("[repo.\"~/none\"]\n", true)] {
        home.run(&["setup", "--yes", "--workers"]).await;
        std::fs::write(&file, std::fs::read_to_string(&file).unwrap() + added).unwrap();
        let found = home.run(&["doctor"]).await.stdout;
        assert_eq!(
            (found.matches("may edit, commit and push").count(), found.contains("which is not there")),
            (2, stays)
        );
        home.run(&["setup", "--yes", "--undo"]).await;
        assert_eq!(file.exists(), stays);
    }
}

#[tokio::test]
async fn setup_gives_copilot_and_opencode_files_of_its_own_and_takes_only_those_away() {
    let home = Home::on_sqlite().await;
    let folder = Checkout { path: home.path.clone() };
    let servers = "{\n  \"mcpServers\": {\n    \"docs\": { \"command\": \"docs\" }\n  }\n}\n";
    folder.write(".copilot/mcp-config.json", servers).unwrap();
    folder.write(".config/opencode/opencode.jsonc", "// Mine.\n{}").unwrap();
    let files = || {
        let entries = [".copilot", ".config/opencode", ".claude", ".codex"]
            .map(|name| WalkDir::new(home.path.join(name)));
        let files = entries.into_iter().flatten().flatten().filter(|entry| entry.file_type().is_file());
        files
            .map(|file| {
                (file.file_name().to_str().unwrap().to_owned(), fs::read_to_string(file.path()).unwrap())
            })
            .collect::<BTreeMap<_, _>>()
    };
    let setup = async |more: &[&str]| {
        run(home.command(&[&["setup", "--yes"], more].concat()).env("PATH", "/usr/bin:/bin")).await
    };
    let before = files();
    assert_says(setup(&["--allow-tools"]).await.stdout, "Copilot CLI and OpenCode: set up");
    let after = files();
    assert_says(&after["crewdeck.ts"], "\"allowsTools\":true");
    assert_says(&after["crewdeck.json"], "permissionRequest");
    assert_says(&after["package-lock.json"], "@opencode-ai/plugin");
    assert_eq!((setup(&[]).await.code, files()), (Some(0), after));
    assert_eq!((setup(&["--undo"]).await.code, files()), (Some(0), before));
    for folder in [".copilot/hooks", ".copilot/extensions", ".config/opencode/plugins"] {
        assert!(!home.path.join(folder).exists(), "{folder} is left");
    }

    // A tool of the user's needs the package that the placeholder would keep from being installed.
    folder.write(".config/opencode/tools/mine.ts", "").unwrap();
    assert_eq!(setup(&[]).await.code, Some(0));
    assert!(!files().contains_key("package-lock.json"));
    assert_says(&files()["crewdeck.ts"], "\"allowsTools\":false");

    folder.write(".config/opencode/plugins/crewdeck.ts", "// Mine.").unwrap();
    assert_says(setup(&[]).await.stderr, "it is a file of yours");
    assert_eq!((setup(&["--undo"]).await.code, files()["crewdeck.ts"].as_str()), (Some(0), "// Mine."));
}
