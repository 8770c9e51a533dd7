use super::*;

type Tree<'a> = &'a [(&'a str, &'a str)];

const PYTEST: (&str, &str) = ("tests/test_a.py", "def test_a(): pass");
const UNITTEST: (&str, &str) = ("tests/test_a.py", "import unittest\n  def test_a(self): pass");
const PACKAGE: (&str, &str) = ("pyproject.toml", "[project]");
const VITEST: (&str, &str) = ("package.json", r#"{"scripts": {"test": "vitest run"}}"#);
const UV_PIP: &str = "uv venv -q --allow-existing && uv pip install -q --python=.venv pytest";
const WORKFLOW: &str = ".github/workflows/ci.yml";

fn parts_of(tree: Tree, is_installed: fn(&str) -> bool) -> Vec<Part> {
    let folder = tempfile::tempdir().unwrap();
    let repo = &Git::at(folder.path());
    repo.run(&["init", "-q"]).unwrap();
    for (name, text) in tree {
        crate::system::files::write_atomically(&folder.path().join(name), text).unwrap();
    }
    repo.run(&["-c", "core.autocrlf=false", "add", "-Af"]).unwrap();
    let commit = &repo.run(&["write-tree"]).unwrap();
    parts(&Files { is_installed, ..Files::top(repo, commit) })
}

/// The setup and the check of the only part.
fn first(tree: Tree, is_installed: fn(&str) -> bool) -> [String; 2] {
    let [part] = &parts_of(tree, is_installed)[..] else { panic!("not one part in {tree:?}") };
    [part.ways[0].setup.clone().unwrap_or_default(), part.ways[0].check.clone()]
}

/// Those of the first part but for its first. A fallback begins with a question mark.
fn other_checks(tree: Tree) -> Vec<String> {
    let ways = parts_of(tree, |_| true).remove(0).ways.into_iter().skip(1);
    ways.map(|way| format!("{}{}", if way.is_fallback { "?" } else { "" }, way.check)).collect()
}

fn steps(commands: &[&str]) -> String {
    let steps = commands.iter().map(|command| format!("      - run: {command}\n"));
    format!("jobs:\n  test:\n    steps:\n{}", steps.collect::<String>())
}

#[test]
fn each_kind_of_project_gets_its_commands() {
    let extra = ("pyproject.toml", "\u{feff}[project]\r\noptional-dependencies.tests = []\r\n");
    let tox =
        "[testenv]\r\ndeps =\r\n  mock  # why\r\n  dj4: django<5\r\n  -r{toxinidir}/a.txt\r\n";
    let in_venv = ". .venv/bin/activate && python -m pytest";
    let pip = |rest: &str| format!("{UV_PIP} {rest}");
    let table: &[(Tree, &str, &str)] = &[
        (&[("Cargo.toml", "[workspace]"), ("a/Cargo.toml", "")], "", "cargo test --workspace"),
        (&[("go.mod", ""), ("Makefile", "test:")], "", "go test ./..."),
        (&[("pom.xml", ""), ("core/pom.xml", "")], "", "mvn -B test"),
        (&[("gradlew", ""), ("build.gradle.kts", "")], "", "./gradlew test --continue"),
        (&[("Makefile", "test := 1\nall check : a"), ("release.py", "")], "", "make check"),
        (&[VITEST], "", "npm run test"),
        (&[VITEST, ("package-lock.json", "")], "npm ci", "npm run test"),
        (&[VITEST, ("pnpm-lock.yaml", "")], "pnpm install --frozen-lockfile", "pnpm run test"),
        (&[VITEST, ("yarn.lock", "")], "yarn install --frozen-lockfile", "yarn run test"),
        (
            &[VITEST, ("yarn.lock", ""), (".yarnrc.yml", "yarnPath: .yarn/yarn.cjs")],
            "yarn install --immutable",
            "yarn run test",
        ),
        (&[("package.json", "{}"), ("bun.lock", "")], "bun install --frozen-lockfile", "bun test"),
        (
            &[("package.json", r#"{"workspaces": ["*"]}"#), ("a/package.json", VITEST.1)],
            "npm install --no-package-lock",
            "npm run test --workspaces --if-present",
        ),
        (
            &[("package.json", r#"{"scripts": {"test": "eslint .", "test:unit": "jest"}}"#)],
            "",
            "npm run test:unit",
        ),
        (
            &[("package.json", r#"{"scripts": {"test": "jest --watchAll -i"}}"#)],
            "",
            "npx --no-install jest -i",
        ),
        (&[extra, ("uv.lock", "")], "uv sync --extra tests", "uv run --no-sync python -m pytest"),
        (
            &[PACKAGE, ("uv.lock", ""), UNITTEST],
            "uv sync",
            "uv run --no-sync python -m unittest discover -s tests",
        ),
        (
            &[("pyproject.toml", "[tool.poetry.group.test]")],
            "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --with test",
            "poetry run python -m pytest",
        ),
        (&[extra], &pip("-e '.[tests]'"), in_venv),
        (&[("pyproject.toml", "dependency-groups.dev = []")], &pip("--group dev"), in_venv),
        (
            &[("requirements-dev.txt", ""), ("tests/requirements.txt", ""), PYTEST],
            &pip("-r tests/requirements.txt"),
            in_venv,
        ),
        (&[("tox.ini", tox), ("a.txt", ""), PYTEST], &pip("mock -r a.txt"), in_venv),
        (
            &[("manage.py", ""), ("requirements.txt", "django")],
            &pip("-r requirements.txt"),
            ". .venv/bin/activate && python manage.py test",
        ),
        (&[PYTEST, ("package.json", "{}")], "", "python3 -m pytest"),
    ];
    for (tree, setup, check) in table {
        assert_eq!(first(tree, |_| true), [*setup, *check], "{tree:?}");
    }
}

#[test]
fn a_package_manager_that_is_not_installed_is_done_without() {
    let named = |it| format!(r#"{{"packageManager": "{it}", "scripts": {{"test": "jest"}}}}"#);
    let poetry = "[build-system]\n[tool.poetry.group.dev.dependencies]\nmock = '^5'";
    let table: &[(Tree, &str)] = &[
        (
            &[("package.json", &named("pnpm@9.1.0+sha512.ab")), ("pnpm-lock.yaml", "")],
            "npx --yes pnpm@9.1.0 install --frozen-lockfile",
        ),
        (
            &[("package.json", &named("yarn@4.1.0")), ("yarn.lock", ""), ("package-lock.json", "")],
            "npx --yes @yarnpkg/cli-dist@4.1.0 install --immutable",
        ),
        (
            &[("pyproject.toml", poetry), ("poetry.lock", "")],
            "python3 -m venv .venv && .venv/bin/pip install -q pytest mock -e .",
        ),
        (
            &[("pyproject.toml", "dependency-groups.test = ['mock']"), ("uv.lock", "")],
            "python3 -m venv .venv && .venv/bin/pip install -q pytest mock",
        ),
    ];
    for (tree, setup) in table {
        assert_eq!(first(tree, |_| false)[0], *setup);
    }
}

#[test]
fn a_script_that_only_says_there_are_no_tests_is_no_check() {
    for script in [r#"echo \"Error: no test specified\" && exit 1"#, "echo later", "exit 0"] {
        let package = format!(r#"{{"scripts": {{"test": "{script}"}}}}"#);
        assert!(parts_of(&[("package.json", &package)], |_| true).is_empty(), "{script}");
    }
}

#[test]
fn of_ci_only_what_may_add_tests_is_always_tried() {
    let scripts = r#"{"scripts": {"test": "npm run test:lint && node --test", "test:lint": "xo",
        "test:dev": "jest --watch", "test:node": "jest"}}"#;
    let unknown_runner = r#"{"scripts": {"test": "npm run test-types && npm run test-api",
        "test-types": "tsc", "test-api": "node check.js"}}"#;
    let venv = ". .venv/bin/activate &&";
    let table: &[(Tree, &[&str], &[&str])] = &[
        (
            &[("Cargo.toml", "")],
            &["cargo test -v --lib", "cargo test -F a", "cargo test --release --all-features"],
            &["cargo test --all-features"],
        ),
        (
            &[("go.mod", "")],
            &["go test -race -coverprofile=c.out .", "go test -tags=slow ./a"],
            &["go test -tags slow ./...", "?go test -vet=off ./..."],
        ),
        (
            &[("package.json", scripts)],
            &["npm test", "npm run test:lint", "npm run test:dev", "npm run test:node"],
            &["?npm run test:node", "?node --test"],
        ),
        (
            &[PACKAGE, PYTEST],
            &["pytest -v --cov shop --cov-report=xml", "coverage run -m pytest --junitxml a b"],
            &[&format!("?{venv} python -m pytest b")],
        ),
        (
            &[PACKAGE, PYTEST],
            &["pytest -k a${{ matrix.part }}", "uv run pytest --doctest-modules", "scripts/test"],
            &[
                &format!("{venv} python -m pytest --doctest-modules"),
                &format!("?{venv} scripts/test"),
            ],
        ),
        (
            &[PACKAGE, ("tox.ini", "[testenv]\nsetenv = A = 1\ncommands = py.test {posargs: a}")],
            &["tox"],
            &[&format!("{venv} A=1 python -m pytest")],
        ),
        (&[("pom.xml", "")], &["mvn verify deploy"], &[]),
        (&[("package.json", unknown_runner)], &[], &["?npm run test-api"]),
    ];
    for (tree, commands, expected) in table {
        let workflow = steps(commands);
        assert_eq!(other_checks(&[tree, &[(WORKFLOW, &*workflow)][..]].concat()), *expected);
    }
}

#[test]
fn a_job_that_does_not_stand_alone_is_passed_over() {
    for (more, is_taken) in [
        ("    runs-on: ubuntu-latest", true),
        ("    services: {db: {image: postgres}}", false),
        ("    environment: production", false),
        ("      - {uses: actions/checkout@v4, with: {repository: other/one}}", false),
    ] {
        let workflow = steps(&["sh test.sh"]) + more;
        assert_eq!(
            parts_of(&[(WORKFLOW, &workflow)], |_| true).len(),
            usize::from(is_taken),
            "{more}"
        );
    }
}

#[test]
fn ci_files_are_read_as_people_save_them() {
    let plain = steps(&["sh test.sh"]);
    for (file, text) in [
        (WORKFLOW, format!("\u{feff}{plain}")),
        (
            WORKFLOW,
            steps(&["|\n          true\n          sh \\\n            test.sh"])
                .replace('\n', "\r\n"),
        ),
        (WORKFLOW, format!("x: &tests sh test.sh\n{}", steps(&["*tests"]))),
        (".gitlab-ci.yml", ".a: &a\n  script: [cd web, cd .., sh test.sh]\nb:\n  <<: *a".into()),
        (".travis.yml", "script: sh test.sh".into()),
        (".circleci/config.yml", steps(&["{command: sh test.sh}"])),
    ] {
        assert_eq!(first(&[(file, &text)], |_| true), ["", "sh test.sh"], "{text}");
    }
}

#[test]
fn each_folder_with_tests_of_its_own_is_a_part() {
    let tree = [
        VITEST,
        ("pyproject.toml", "[tool.ruff]"),
        ("my app/package.json", VITEST.1),
        ("-api/go.mod", ""),
        ("examples/a/go.mod", ""),
        ("サーバー/Cargo.toml", ""),
    ];
    let checks =
        Vec::from_iter(parts_of(&tree, |_| true).iter().map(|it| it.ways[0].check.clone()));
    let expected = [
        "npm run test",
        "(cd ./-api && go test ./...)",
        "(cd 'my app' && npm run test)",
        "(cd サーバー && cargo test)",
    ];
    assert_eq!(checks, expected);
}

#[test]
fn the_persons_setup_need_not_make_our_environment() {
    for (setup, check) in [
        ("pip install -e .", "python3 -m pytest"),
        ("virtualenv .venv", ". .venv/bin/activate && python -m pytest"),
    ] {
        let mut part = parts_of(&[PACKAGE], |_| true).remove(0);
        part.use_setup(Some(setup));
        assert_eq!((part.ways[0].setup.as_deref(), &*part.ways[0].check), (Some(setup), check));
    }
}
