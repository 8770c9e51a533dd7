// Loaded into every Node.js process of a check. Where that is a test runner, it adds a reporter.
const path = require("node:path");

if (require("node:worker_threads").isMainThread) {
  const report = require("./report.cjs");
  const script = process.argv[1] || "";
  process.on("exit", () => noteImports(report));
  // A runner that a test starts reports on that test's fixtures, not on the project.
  if (!process.env.YONABE_IN_TEST && addReporter(report, script)) {
    process.env.YONABE_IN_TEST = "1";
  }
}

function addReporter(report, script) {
  const args = process.argv.slice(2);
  const selected = report.selectedFiles();
  const selection = selected.length ? [...selected, "--passWithNoTests"] : [];
  if (/\/(jest(\.js)?|react-scripts\/scripts\/test\.js)$/.test(script)) {
    if (args.some((arg) => /^--test-?results-?processor/i.test(arg))) return false;
    const processor = `--testResultsProcessor=${path.join(__dirname, "jest.cjs")}`;
    process.argv.splice(2, 0, ...selection, processor);
    // By then jest has read them. Tests that run in this process must not see them.
    setImmediate(() => process.argv.splice(2, Infinity, ...args));
    return true;
  }
  if (/\/vitest(\.mjs)?$/.test(script)) {
    const usual = args.some((arg) => arg.startsWith("--reporter")) ? [] : ["--reporter=default"];
    const ours = `--reporter=${path.join(__dirname, "vitest.mjs")}`;
    const end = args.includes("--") ? process.argv.indexOf("--") : process.argv.length;
    process.argv.splice(end, 0, ...usual, ours, ...selection);
    return true;
  }
  if (/\/playwright(\/test|-core)?(\/cli\.js)?$/.test(script) && args[0] === "test") {
    process.env.PW_TEST_REPORTER ||= path.join(__dirname, "playwright.cjs");
    return true;
  }
  const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
  if (isChild && selected.length && !selected.includes(script)) process.exit(0);
  return require("./node_test.cjs")(report, script, isChild);
}

function noteImports(report) {
  const theirs = report.run.checkout + path.sep;
  for (const file of Object.keys(require.cache)) {
    if (file.startsWith(theirs) && !file.includes("/node_modules/")) report.write({ import: file });
  }
}
