//! A repository with a history to mine, and a study of a skill on it.

use serde_json::Value;

use super::World;

pub const SKILL: &str = "shop/.claude/skills/careful/SKILL.md";
/// Runs each script in tests/ as one test.
const RUNNER: &str = r#"[ -f "$WORLD/no-runner" -o -f broken ] && exit 1
{ echo '<testsuite>'
for test in tests/t*.sh; do
    printf '<testcase classname="sh" name="%s">' "$test"
    sh "$test" >/dev/null 2>&1 || printf '<failure/>'
    echo '</testcase>'
done
echo '</testsuite>'; } > "$JUNIT""#;
/// An agent's script: it does what the task asks.
pub const SOLVE: &str =
    r#"part=$(sed -n 's/^Add part //p' "$WORLD/prompt-$run"); echo "$part" > "part$part""#;
/// The condition that the agent has the edited skill.
pub const IS_EDITED: &str = r#"grep -qs Edited "$plugin/skills/careful/SKILL.md""#;
pub const MINE: [&str; 4] = ["--test", "sh run.sh", "--test-runs", "1"];

impl World {
    /// Each commit adds a file and a test of it. The skill has an uncommitted edit.
    pub fn with_history(self, commits: u32) -> Self {
        self.write("shop/run.sh", RUNNER);
        self.write("shop/tests/t0.sh", "test -f answer.txt");
        self.edit_skill("Committed");
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--amend", "--no-edit"]);
        for part in 1..=commits {
            self.write(&format!("shop/part{part}"), &format!("{part}\n"));
            self.write(&format!("shop/tests/t{part}.sh"), &format!("grep -qx {part} part{part}"));
            self.commit(&format!("Add part {part}"));
        }
        self.edit_skill("Edited");
        self
    }

    /// The same with a study in `../s`, which has one repeat and no control arm.
    pub fn with_study(self, tasks: u32) -> Self {
        let world = self.with_claude().with_history(tasks);
        world.json(
            &[&["study", "init", "../s", "--skill", ".claude/skills/careful"], &MINE[..]].concat(),
        );
        let text = world.read("s/study.toml").replace("# repeats", "repeats");
        world.write("s/study.toml", text.split("[arms.control]").next().unwrap());
        world.agent(&[&format!("init; {SOLVE}; result 0.1")]);
        world
    }

    pub fn edit_skill(&self, text: &str) {
        self.write(SKILL, &format!("---\nname: careful\ndescription: For all work\n---\n{text}\n"));
    }

    /// Replaces the last occurrence of `old` in study.toml.
    pub fn set_study(&self, old: &str, new: &str) {
        let text = self.read("s/study.toml");
        let (before, after) = text.rsplit_once(old).unwrap();
        self.write("s/study.toml", &format!("{before}{new}{after}"));
    }

    pub fn run_study(&self, budget: &str) -> super::Ran {
        self.yonabe(&["--json", "study", "run", "../s", "--budget", budget])
    }

    pub fn study_report(&self) -> Value {
        self.json(&["study", "report", "../s"])
    }

    /// The path of a file in the task that the commit "Add part `part`" gave.
    pub fn task_file(&self, part: u32, name: &str) -> String {
        let tasks = self
            .path("s/tasks")
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let task =
            tasks.into_iter().find(|task| task.starts_with(&format!("add-part-{part}-"))).unwrap();
        format!("s/tasks/{task}/{name}")
    }
}
