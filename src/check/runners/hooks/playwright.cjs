const report = require("./report.cjs");

const STATUSES = { expected: "passed", unexpected: "failed", flaky: "flaky", skipped: "skipped" };

module.exports = class Reporter {
  onBegin(_config, suite) {
    this.suite = suite;
    report.mark("playwright-started");
  }

  onError(error) {
    if (error.location && !this.suite?.allTests().length) report.loadError(error.location.file);
  }

  onEnd() {
    for (const test of this.suite?.allTests() ?? []) {
      const [, project, , ...titles] = test.titlePath();
      const status = test.expectedStatus === "passed" ? STATUSES[test.outcome()] : "skipped";
      const error = test.results.at(-1)?.status === "timedOut" ? "test timed out" : "";
      report.test(test.location.file, project ? [`[${project}]`, ...titles] : titles, status, error);
    }
  }

  printsToStdio() {
    return false;
  }
};
