//! `schedule`, `tick --loop` and keeping the machine awake.

use rustix::process::Signal;

use crate::support::*;

const AWKWARD_PATH: &str = "/opt/50% \"off\" & <more>";

fn with_awkward_path(world: World) -> World {
    let path = format!("{}:.:{AWKWARD_PATH}", world.path("bin").display());
    world.with_env("PATH", &path).with_env("LANG", "ja_JP.UTF-8").with_env("GH_TOKEN", "SECRET")
}

#[test]
fn the_plist_parses_and_records_path_and_language() {
    let world = with_awkward_path(World::new());
    let printed = world.yonabe(&["schedule", "install", "--print", "launchd"]).ok().stdout;
    let agent: serde_json::Value = plist::from_bytes(printed.as_bytes()).unwrap();
    assert_eq!(agent["ProgramArguments"], serde_json::json!([YONABE, "tick"]));
    assert_eq!(
        agent["StartCalendarInterval"]
            .as_array()
            .unwrap()
            .iter()
            .map(|at| &at["Minute"])
            .collect::<Vec<_>>(),
        [0, 15, 30, 45]
    );
    assert_eq!(
        agent["EnvironmentVariables"]["PATH"],
        format!("{}:{AWKWARD_PATH}", world.path("bin").display())
    );
    assert_eq!(
        (&agent["EnvironmentVariables"]["LANG"], &agent["RunAtLoad"]),
        (&"ja_JP.UTF-8".into(), &true.into())
    );
    assert!(!printed.contains("SECRET"));
}

#[test]
fn the_cron_line_ticks_from_an_empty_environment_and_counts_as_a_timer() {
    let world = with_awkward_path(World::new());
    let add = || {
        world.yonabe(&["queue", "add", "x", "--check", "true", "--at", "2099-01-01"]).ok().stderr
    };
    assert_has(add(), &["schedule install"]);
    let line = world.yonabe(&["schedule", "install", "--print", "cron"]).ok().stdout;
    let command = line.strip_prefix("0,15,30,45 * * * * ").unwrap();
    assert_eq!(command.matches('%').count(), command.matches("\\%").count());
    Ran::of(world.command("/bin/sh").env_clear().args(["-c", &command.replace("\\%", "%")]), "")
        .ok();
    assert!(!add().contains("schedule install"));
}

#[cfg(target_os = "linux")]
#[test]
fn install_probes_through_the_scheduler_and_remove_takes_it_all_back() {
    let world = World::new().with_github().with_claude();
    // Like systemd, this gives the service only what its unit says.
    let unit = "$HOME/.config/systemd/user/yonabe.service";
    let start = format!(
        "eval \"env -i WORLD=\\\"$WORLD\\\" HOME=\\\"$HOME\\\" GIT_ALLOW_PROTOCOL=file $(sed -n \
         's/^Environment=//p' \"{unit}\" | tr '\\n' ' ') $(sed -n 's/^ExecStart=//p' \
         \"{unit}\")\""
    );
    world.write_program(
        "bin/systemctl",
        &format!("echo \"$*\" >> \"$WORLD/systemctl\"; [ $2 != start ] || {start}"),
    );
    world.add("t", &["--now"]);
    let installed = world.json(&["schedule", "install"]);
    assert_eq!(
        installed["probes"].as_array().unwrap().iter().filter(|probe| probe["ok"] == true).count(),
        3,
        "{installed}"
    );
    assert_has(
        world.read("systemctl"),
        &["--user daemon-reload", "--user enable --now yonabe.timer", "--user start"],
    );
    assert!(world.runs().is_empty());

    world.write("logged-out", "");
    assert_has(world.yonabe(&["schedule", "install"]).error(), &["cannot log in"]);
    world.json(&["uninstall"]);
    assert_has(world.read("systemctl"), &["disable --now yonabe.timer"]);
    assert_eq!(world.json(&["schedule", "status"])["installed"], false);
}

#[test]
fn a_machine_with_no_scheduler_is_told_what_to_use_and_keeps_no_file() {
    let world = World::new();
    assert_has(world.yonabe(&["schedule", "install"]).error(), &["tick --loop", "--print cron"]);
    assert_eq!(world.json(&["schedule", "status"])["installed"], false);
}

#[test]
fn a_pause_holds_every_tick_until_resume() {
    let world = World::new();
    world.agent(&[FIX]);
    world.add("t", &["--now"]);
    world.json(&["schedule", "pause"]);
    assert_eq!(world.json(&["tick"])["paused"], true);
    assert_has(&world.json(&["status"])["idle_reason"], &["paused"]);
    world.json(&["schedule", "resume"]);
    world.tick();
    assert_eq!(world.runs(), ["t"]);
}

#[test]
fn the_loop_ticks_again_at_the_quarter_and_ends_on_term() {
    let world = World::new().with_env("YONABE_NOW", "2026-07-20T21:59:58+09:00");
    world.agent(&[FIX]);
    world.add("t", &[]);
    let ticker = world.spawn(&["tick", "--loop"]);
    wait_until("the window to open", || world.show("t")["status"] == "verified");
    signal(ticker.id(), Signal::TERM);
    Ran::wait(ticker).ok();
}

#[test]
fn the_machine_is_kept_awake_from_queueing_until_the_last_task_has_ended() {
    let world = World::new();
    let inhibitor = "while case $1 in -*) true ;; *) false ;; esac; do shift; done\n\
                     [ $1 = true ] && exit\n\
                     echo >> \"$WORLD/awake\"; \"$@\"; echo >> \"$WORLD/released\"";
    for program in ["bin/systemd-inhibit", "bin/caffeinate"] {
        world.write_program(program, inhibitor);
    }
    world.agent(&[FIX]);
    world.add("next-year", &["--at", "2099-01-01"]);
    world.add("a", &["--now"]);
    world.wait_for_file("yonabe/awake.lock");
    world.add("b", &["--now"]);
    world.yonabe(&["tick", "--once"]).ok();
    assert!(!world.path("released").exists());
    world.tick();
    world.wait_for_file("released");
    assert_eq!(world.read("awake"), "\n");
}

#[test]
fn a_refusal_to_stay_awake_is_a_warning() {
    let world = World::new();
    assert_has(
        world.yonabe(&["queue", "add", "x", "--check", "true", "--now"]).ok().stderr,
        &["cannot be kept awake", "no timer"],
    );
}

#[test]
fn the_timer_records_toolchains_and_providers_and_no_secret() {
    let mut world = World::new();
    world.night("timer_env = ['SHOP_REGION', 'SHOP_TOKEN']");
    let file = world.path("notify.sh").display().to_string();
    let recorded = [
        ("JAVA_HOME", "/usr/lib/jvm/21"),
        ("RUSTUP_TOOLCHAIN", "1.95.0"),
        ("GOFLAGS", "-mod=mod"),
        ("ANTHROPIC_FOUNDRY_RESOURCE", "shop-east"),
        ("ANTHROPIC_DEFAULT_OPUS_MODEL", "claude-opus-4-5@20251101"),
        ("MAX_THINKING_TOKENS", "8000"),
        ("CLAUDE_CODE_USE_VERTEX", "1"),
        ("GOOGLE_APPLICATION_CREDENTIALS", &file),
        ("OUR_OWN_SDK", &file),
        ("SHOP_REGION", "east"),
        ("LDFLAGS", "-L/opt/openssl@3/lib"),
        ("AWS_PROFILE", "dev@acme"),
    ];
    let left_out = [
        ("ANTHROPIC_API_KEY", "horse"),
        ("ANTHROPIC_CUSTOM_HEADERS", "x-gateway: horse"),
        ("AWS_SECRET_ACCESS_KEY", "/horse"),
        ("PIP_INDEX_URL", "https://me:horse@example.com/simple"),
        ("JAVA_TOOL_OPTIONS", "-Xmx2g -Dhttp.proxyPassword=horse"),
        ("BUNDLE_GEMS__EXAMPLE__COM", "me:horse"),
        ("NPM_CONFIG__AUTH", "horse"),
        ("SHOP_TOKEN", "horse"),
        ("SHOP_PIN", "horse"),
        ("ANDROID_STOREPASS", "horse"),
        ("GRADLE_OPTS", "-Dsigning.pwd=horse"),
        ("UV_INDEX", "https://example.com/q8Zx3Lm9Vb2Nc7horse/simple"),
        ("VIRTUAL_ENV", &file),
    ];
    recorded.iter().chain(&left_out).for_each(|(name, value)| world.set_env(name, value));
    let printed = world.yonabe(&["schedule", "install", "--print", "launchd"]).ok().stdout;
    let agent: serde_json::Value = plist::from_bytes(printed.as_bytes()).unwrap();
    for (name, value) in recorded {
        assert_eq!(agent["EnvironmentVariables"][name], value, "{name}");
    }
    assert!(!printed.contains("horse") && !printed.contains("VIRTUAL_ENV"), "{printed}");
}

#[cfg(target_os = "linux")]
#[test]
fn preflight_and_a_live_doctor_run_in_the_environment_that_the_timer_has() {
    let mut world = World::new().with_env("JAVA_HOME", "/old 100%");
    let unit = "home/.config/systemd/user/yonabe.service";
    let files = world.json(&["schedule", "install", "--print", "systemd"]);
    world.write(unit, files["files"][0]["text"].as_str().unwrap());
    world.set_env("JAVA_HOME", "/new");
    world.set_env("SHOP_TOKEN", "dummy");
    world.add("t", &["--setup", "[ \"$JAVA_HOME $SHOP_TOKEN\" = '/old 100% dummy' ]"]);
    world.agent(&[
        "[ -n \"$SHOP_TOKEN\" ] && echo hello > greeting.txt && yonabe done --summary ok",
    ]);
    for command in [["queue", "preflight"], ["doctor", "--live"]] {
        let ran = world.yonabe(&[&["--json"], &command[..]].concat());
        assert_eq!(ran.code, Some(1));
        assert_has(ran.stdout, &["this shell's JAVA_HOME", "which lack: SHOP_TOKEN"]);
    }
    world.write(&format!("{unit}.d/token.conf"), "[Service]\nEnvironmentFile=%h/token\n");
    world.write("home/token", "SHOP_TOKEN='dummy'\n");
    world.json(&["queue", "preflight"]);
    assert_has(world.yonabe(&["--json", "doctor", "--live"]).stdout, &["a task was verified"]);
    assert_eq!(world.json(&["queue", "list"])["tasks"].as_array().unwrap().len(), 1);
    assert_eq!(world.sh("ls ../yonabe/worktrees; ls ../yonabe | grep live- || true"), "");
}

#[cfg(target_os = "linux")]
#[test]
fn on_gnome_its_own_inhibitor_is_held_or_the_person_is_told() {
    let world = World::new().with_env("XDG_CURRENT_DESKTOP", "ubuntu:GNOME");
    let add = || world.yonabe(&["queue", "add", "x", "--check", "true", "--now"]).ok().stderr;
    world.write_program("bin/systemd-inhibit", "true");
    world.write_program("bin/gnome-session-inhibit", "echo 'Failed to call Inhibit' >&2");
    assert_has(add(), &["cannot be kept awake", "Automatic Suspend"]);
    assert_has(world.yonabe(&["queue", "preflight"]).stdout, &["Automatic Suspend"]);
    world.remove("bin/systemd-inhibit");
    let hold = "case $* in *suspend*stay-awake) touch \"$WORLD/awake\" ;; esac";
    world.write_program("bin/gnome-session-inhibit", hold);
    assert!(!add().contains("awake"));
    world.wait_for_file("awake");
}
