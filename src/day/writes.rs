//! What a shell command plainly writes. A program that is not listed here is taken to write
//! nothing: the gate is a guard rail, and reading and running tests must always pass.

use std::path::PathBuf;

use crate::system::shell::{self, Action, Step};

const HERE: &str = ".";

/// git commands that change the working tree or make commits.
const GIT_WRITERS: &[&str] = &[
    "apply",
    "am",
    "checkout",
    "switch",
    "restore",
    "reset",
    "clean",
    "stash",
    "rm",
    "mv",
    "merge",
    "rebase",
    "cherry-pick",
    "revert",
    "pull",
    "commit",
];
/// Programs that rewrite files when given one of these words.
const FIXERS: &[(&str, &[&str])] = &[
    ("prettier", &["--write", "-w"]),
    ("eslint", &["--fix"]),
    ("biome", &["--write", "--apply"]),
    ("gofmt", &["-w"]),
    ("goimports", &["-w"]),
    ("clang-format", &["-i"]),
    ("rubocop", &["-a", "-A", "--autocorrect"]),
    ("ruff", &["format", "--fix"]),
    ("cargo", &["fmt", "fix", "--fix", "add", "remove"]),
    ("go", &["fmt", "get", "tidy"]),
    ("terraform", &["fmt"]),
    ("gh", &["checkout"]),
    ("npm", &["uninstall", "rm", "--fix", "--write"]),
    ("pnpm", &["add", "remove", "--fix", "--write"]),
    ("yarn", &["add", "remove", "--fix", "--write"]),
    ("uv", &["add", "remove"]),
];
/// With one of these, a writer only reports.
const DRY: &[&str] = &["--check", "--dry-run", "--check-only", "--diff", "--help", "--version"];

pub fn of(step: &Step) -> Vec<PathBuf> {
    let words = match &step.action {
        Action::Redirect(target) => vec![target.as_str()],
        Action::Run(words) => by_command(&words.iter().map(String::as_str).collect::<Vec<_>>()),
    };
    words.into_iter().filter_map(|word| step.path(word)).collect()
}

/// The words of a command that name what it writes.
fn by_command<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let Some((&program, args)) = words.split_first() else { return vec![] };
    let has = |flags: &[&str]| args.iter().any(|arg| flags.contains(arg));
    let short = |letter: char, valued: &str| shell::has_short_flag(args, letter, valued);
    let here_if = |writes: bool| if writes { vec![HERE] } else { vec![] };
    if has(DRY) || program == "isort" && has(&["-c"]) || program == "rsync" && short('n', "e") {
        return vec![];
    }
    match program {
        "tee" | "rm" | "rmdir" | "unlink" | "shred" | "mv" | "sponge" | "ed" | "black"
        | "rustfmt" | "isort" => operands(args, &[]),
        "touch" | "mkdir" | "truncate" => operands(args, &["-d", "-t", "-r", "-m", "-s"]),
        "chmod" | "chown" | "chgrp" => {
            operands(args, &[]).into_iter().skip(usize::from(!has(&["-x", "-w"]))).collect()
        }
        "cp" | "ln" | "install" | "rsync" | "scp" => {
            let last = || operands(args, &["-m"]).pop().filter(|last| !last.contains(':'));
            value_of(args, &["-t", "--target-directory"])
                .filter(|_| program != "rsync")
                .or_else(last)
                .into_iter()
                .collect()
        }
        "gzip" | "gunzip" if !short('c', "") && !short('t', "") && !short('l', "") => {
            operands(args, &[])
        }
        "dd" => args.iter().filter_map(|arg| arg.strip_prefix("of=")).collect(),
        "sed" | "gsed" if shell::edits_in_place(program, args) => {
            edited_files(args, &["-e", "-f", "--expression"])
        }
        "perl" | "ruby" if shell::edits_in_place(program, args) => {
            let scripts: Vec<&str> = args
                .iter()
                .copied()
                .filter(|arg| arg.starts_with('-') && arg.ends_with('e'))
                .collect();
            edited_files(args, &scripts)
        }
        "awk" | "gawk" if has(&["inplace"]) => {
            operands(args, &["-i", "-v"]).into_iter().skip(1).collect()
        }
        "yq" if has(&["-i", "--inplace"]) => operands(args, &[]).into_iter().skip(1).collect(),
        "sort" | "curl" => {
            value_of(args, &["-o", "--output", "-so", "-Lo", "-sLo", "-sSLo", "-fsSLo"])
                .filter(|file| *file != "-")
                .into_iter()
                .chain(here_if(program == "curl" && short('O', "XHdo")))
                .collect()
        }
        "wget" if !has(&["--spider"]) && !args.iter().any(|arg| arg.ends_with("O-")) => {
            Some(value_of(args, &["-O", "-qO", "--output-document", "-P"]).unwrap_or(HERE))
                .filter(|file| *file != "-")
                .into_iter()
                .collect()
        }
        "patch" => vec![value_of(args, &["-d", "--directory"]).unwrap_or(HERE)],
        "unzip" if !has(&["-l", "-p", "-t", "-v", "-Z"]) => {
            vec![value_of(args, &["-d"]).unwrap_or(HERE)]
        }
        "tar" => by_tar(args),
        "find" => by_find(args),
        "git" => by_git(args),
        "npm" if has(&["install", "i", "add"]) => here_if(
            operands(args, &["--prefix", "--loglevel", "-w", "--workspace", "--omit", "--cache"])
                .len()
                > 1
                && !has(&["-g", "--global"])
                && !has(&["test", "run"]),
        ),
        _ => {
            // A subcommand counts only in its place: `cargo test add` runs a test.
            let named = operands(args, &[]);
            let subcommand =
                named.iter().find(|word| !word.starts_with('+') && !["mod", "pr"].contains(word));
            let triggers = |word: &&str| {
                if word.starts_with('-') { args.contains(word) } else { subcommand == Some(word) }
            };
            let all_absolute = !named.is_empty() && named.iter().all(|word| word.starts_with('/'));
            match FIXERS.iter().any(|(name, words)| *name == program && words.iter().any(triggers))
            {
                true if all_absolute => named,
                writes => here_if(writes),
            }
        }
    }
}

fn by_git<'a>(args: &[&'a str]) -> Vec<&'a str> {
    let words = operands(args, &["-C", "-c"]);
    let only_looks = match words[..] {
        _ if args.contains(&"-h") => true,
        ["stash", "list" | "show", ..] => true,
        ["apply", ..] => {
            ["--stat", "--numstat", "--summary"].iter().any(|flag| args.contains(flag))
                && !args.contains(&"--apply")
        }
        ["clean", ..] => args
            .iter()
            .any(|arg| arg.starts_with('-') && !arg.starts_with("--") && arg.contains('n')),
        // A new branch at the same commit changes no file.
        ["checkout" | "switch", ..] => {
            args.iter().any(|arg| ["-b", "-c"].contains(arg))
                && operands(args, &["-C", "-c", "-b"]).len() == 1
        }
        _ => false,
    };
    let writes = words.first().is_some_and(|command| GIT_WRITERS.contains(command)) && !only_looks;
    writes.then(|| value_of(args, &["-C"]).unwrap_or(HERE)).into_iter().collect()
}

fn by_tar<'a>(args: &[&'a str]) -> Vec<&'a str> {
    let mode = args.first().filter(|first| !first.starts_with("--")).copied().unwrap_or_default();
    if mode.contains('c') && mode.ends_with('f') {
        return args.get(1).copied().filter(|file| *file != "-").into_iter().collect();
    }
    let extracts = mode.contains('x') && !mode.contains('O') || args.contains(&"--extract");
    extracts.then(|| value_of(args, &["-C", "--directory"]).unwrap_or(HERE)).into_iter().collect()
}

fn by_find<'a>(args: &[&'a str]) -> Vec<&'a str> {
    let command: Vec<&str> = args
        .iter()
        .copied()
        .skip_while(|arg| !arg.starts_with("-exec"))
        .skip(1)
        .take_while(|arg| ![";", "+"].contains(arg))
        .collect();
    let mut written = by_command(&command);
    if args.contains(&"-delete") || written.contains(&"{}") {
        let roots: Vec<&str> =
            args.iter().copied().take_while(|arg| !arg.starts_with(['-', '(', '!'])).collect();
        written = if roots.is_empty() { vec![HERE] } else { roots };
    }
    written
}

/// The files of an in-place editor, whose script is the first operand unless a flag gives it.
fn edited_files<'a>(args: &[&'a str], script_flags: &[&str]) -> Vec<&'a str> {
    let flagged =
        args.iter().any(|arg| script_flags.iter().any(|flag| arg.split('=').next() == Some(flag)));
    operands(args, script_flags).into_iter().skip(usize::from(!flagged)).collect()
}

/// The arguments that are neither flags nor the values of the flags in `valued`.
fn operands<'a>(args: &[&'a str], valued: &[&str]) -> Vec<&'a str> {
    let is_value = |index: usize| index > 0 && valued.contains(&args[index - 1]);
    (0..args.len())
        .filter(|index| !is_value(*index))
        .map(|index| args[index])
        .filter(|arg| !arg.is_empty() && !arg.starts_with('-'))
        .collect()
}

fn value_of<'a>(args: &[&'a str], flags: &[&str]) -> Option<&'a str> {
    let joined = args
        .iter()
        .filter_map(|arg| arg.split_once('='))
        .find(|(flag, _)| flags.contains(flag))
        .map(|(_, value)| value);
    joined.or(args.windows(2).find(|pair| flags.contains(&pair[0])).map(|pair| pair[1]))
}

#[cfg(test)]
mod tests {
    use crate::system::shell;

    fn writes_into_project(script: &str) -> bool {
        shell::steps(script, "/project".as_ref(), &[])
            .iter()
            .flat_map(super::of)
            .any(|path| path.starts_with("/project"))
    }

    #[test]
    fn plain_writes_are_found() {
        for script in [
            "echo x > a.txt",
            "echo x>>'my file'",
            "make 2> err.log",
            "make &> \"$PWD/out\"",
            "cat <<'EOF' > src/a.rs\nfn main() {}\nEOF",
            "cat > src/a.rs <<EOF\nx\nEOF",
            "ls | tee -a /project/log",
            "sed -i 's/a/b/' a.txt",
            "sed -Ei.bak -e s/a/b/ a.txt",
            "sed -i '' s/a/b/ a.txt",
            "sed -i s/a/b/ $(grep -rl a .)",
            "perl -pi -e 's/a/b/' a.txt",
            "git apply fix.patch",
            "git -C /project checkout -- a.txt",
            "git stash",
            "patch -p1 < fix.patch",
            "true && (cd sub; /bin/rm -rf build)",
            "cd /tmp && cp x ../project/y",
            "(cd /tmp; ls); touch a",
            "echo $(date > stamp)",
            "bash -lc \"echo x > a.txt\"",
            "sudo env A=1 timeout 5 mv a b",
            "grep -rl a . | xargs -n 1 sed -i s/a/b/",
            "find src -name '*.bak' -delete",
            "find . -exec sed -i s/a/b/ {} +",
            "for f in *.py; do echo >> \"$f\"; done",
            "f=out.txt; echo x > $f",
            "echo x > src/$name.rs",
            "if true; then dd if=/dev/zero of=blob; fi",
            "npx prettier --write .",
            "cargo fmt",
            "curl -s -o lib.js localhost",
            "tar xzf /tmp/a.tgz",
            "tar czf a.tgz src",
            "python3 -m black .",
            "pnpm prettier --write .",
            "npx -y prettier@3 --write .",
            "cargo +nightly fmt",
            "npm run lint -- --fix",
            "git pull --stat",
            "git apply --stat --apply x",
            "curl -sSLo lib.js localhost",
            "rm $(git ls-files)",
            "gh pr checkout 3",
            "go mod tidy",
            "gzip a.txt",
            "bash <<EOF\necho x > a.txt\nEOF",
        ] {
            assert!(writes_into_project(script), "{script}");
        }
    }

    #[test]
    fn reading_testing_and_writing_elsewhere_pass() {
        for script in [
            "cargo test 2>&1 | tail -n 5",
            "cargo test add",
            "cargo fmt --check",
            "npm install && npm test >/dev/null 2>&-",
            "pytest -q > /tmp/out.txt",
            "grep -rn 'a > b' src # > x",
            "echo \"sed -i x > y\" >&2",
            "cat <<'EOF'\necho x > a.txt\nrm -rf src\nEOF",
            "sed -n '1,5p' a.txt",
            "sed -i s/a/b/ /tmp/a.txt",
            "perl -Mstrict -e 'print 1' a.txt",
            "awk '$1 > 3' a.txt",
            "[[ a > b ]] && echo $((2 > 1))",
            "sort < a.txt | tee /dev/stderr",
            "diff <(ls a) <(ls b)",
            "git diff --stat && git log -p && git stash list && git apply --check x",
            "git checkout -b topic",
            "cp a.txt /tmp/",
            "cd /tmp && echo x > a.txt",
            "cd \"$(mktemp -d)\" && touch a",
            "echo x > \"$TMPDIR/a\"",
            "find . -name '*.rs' -exec grep -l x {} +",
            "command -v rm",
            "tar tf a.tar",
            "tar xOf a.tgz README",
            "isort --check-only .",
            "git apply --summary x.patch",
            "unzip -v a.zip",
            "rsync -an src/ dst/",
            "git commit -h",
            "npm install --prefix web",
            "prettier --write /tmp/a.js",
            "python3 -m pytest -q",
            "gh pr view 3",
            "echo 'unclosed",
        ] {
            assert!(!writes_into_project(script), "{script}");
        }
    }
}
