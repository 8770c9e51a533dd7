import report from "./report.cjs";

// A failed `beforeAll` leaves its tests as skipped, and its errors on their suite.
function walk(file, task, titles, errorsAbove) {
  const { state, errors = [], retryCount } = task.result ?? {};
  const causes = [...errorsAbove, ...errors.map((error) => error.message)];
  if (task.tasks) {
    if (errors.length && !task.tasks.length) report.loadError(file, titles);
    for (const child of task.tasks) walk(file, child, [...titles, child.name], causes);
    return;
  }
  const passed = task.fails ? "skipped" : retryCount ? "flaky" : "passed";
  const status = state === "pass" ? passed : causes.length ? "failed" : "skipped";
  report.test(file, titles, status, causes.join());
}

export default class Reporter {
  // From Vitest 3 on.
  onTestRunEnd(modules) {
    this.onFinished(modules.map((module) => module.task));
  }

  onFinished(files = []) {
    if (this.hasReported) return;
    this.hasReported = true;
    for (const file of files) walk(file.filepath, file, [], []);
  }
}
