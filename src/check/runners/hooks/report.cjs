// What the JavaScript hooks share: the terms of this run, and its report.
const fs = require("node:fs");
const path = require("node:path");

const run = JSON.parse(fs.readFileSync(path.join(__dirname, "run.json"), "utf8"));
const TIME_OUT = /Exceeded timeout of|(test|hook) timed out|(test|hook) timeout of/i;

function write(record) {
  append(`${process.pid}.jsonl`, JSON.stringify(record) + "\n");
}

// Leaves a file whose time is that of the first call.
function mark(name) {
  append(name, "");
}

function append(name, text) {
  try {
    fs.appendFileSync(path.join(__dirname, "reports", name), text);
  } catch {
    // A hook must not fail the person's tests.
  }
}

function relative(file) {
  return path.relative(run.root, file);
}

// `error` is the text of a failure.
function test(file, titles, status, error = "") {
  const name = [relative(file), titles.join(" > ")].filter(Boolean).join("::");
  write({ test: [name, status === "failed" && TIME_OUT.test(error) ? "timed_out" : status] });
}

function loadError(file, titles = []) {
  write({ load_error: [relative(file), titles.join(" > ")].filter(Boolean).join("::") });
}

// The test files to run, or none if all are wanted.
function selectedFiles() {
  const files = new Set(run.only.map((name) => name.split("::")[0]));
  return [...files].filter((file) => /\.[cm]?[jt]sx?$/.test(file)).map((file) => path.resolve(run.root, file));
}

module.exports = { run, write, mark, test, loadError, selectedFiles };
