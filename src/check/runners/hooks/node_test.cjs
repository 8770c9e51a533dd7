// node:test. A second reporter would clash with one that the command names, so this listens to
// the events that reporters get.
const { Readable } = require("node:stream");
const { fileURLToPath } = require("node:url");

// Returns whether this process is known to be a test.
module.exports = function listen(report, script, isChild) {
  const flags = process.execArgv.join(" ");
  const runsFilesItself = /--test\b/.test(flags) && /test-isolation[= ]none/.test(flags);
  const isRunByHand = !/--test\b/.test(flags) && /test|spec/i.test(script) && !script.includes("/node_modules/");
  if (!isChild && !runsFilesItself && !isRunByHand) return false;

  const titles = [];
  let tests = 0;
  let failures = 0;
  function note(type, data) {
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") return;
    const place = data.file?.startsWith("file:") ? fileURLToPath(data.file) : data.file;
    const file = isChild ? script : place || script;
    // A script that calls run() only passes on what its children have reported.
    if (!isChild && !runsFilesItself && file !== script) return;
    const path = [...titles.slice(0, data.nesting), data.name];
    const error = data.details?.error;
    const isLeftOut = (data.skip ?? false) !== false || (data.todo ?? false) !== false;
    if (data.details?.type === "suite") {
      if (error?.failureType === "testCodeFailure") report.loadError(file, path);
      return;
    }
    const status = isLeftOut ? "skipped" : type === "test:pass" ? "passed" : "failed";
    report.test(file, path, status, error?.failureType === "testTimeoutFailure" ? "test timed out" : "");
    tests += 1;
    failures += status === "failed";
  }

  const inherited = Object.getPrototypeOf(Readable.prototype);
  Object.defineProperty(Readable.prototype, "emit", {
    configurable: true,
    writable: true,
    value: function emit(type, data) {
      if (typeof type === "string" && type.startsWith("test:") && typeof data?.nesting === "number") note(type, data);
      return inherited.emit.apply(this, arguments);
    },
  });

  // To `node --test`, a file with no tests in it is one test.
  process.on("exit", (code) => {
    if (!isChild) return;
    if (code !== 0 && failures === 0) report.loadError(script);
    if (code === 0 && tests === 0) report.test(script, [], "passed");
  });
  return isChild || runsFilesItself;
};
