// A results processor, which unlike a reporter leaves the project's own reporters in place.
const report = require("./report.cjs");

module.exports = (results) => {
  for (const { testFilePath, testExecError, testResults } of results.testResults) {
    if (testExecError) report.loadError(testFilePath);
    for (const test of testResults) {
      const ran = ["passed", "failed"].includes(test.status);
      const isFlaky = test.status === "passed" && test.invocations > 1;
      // `test.failing` passes by failing.
      const status = !ran || test.failing ? "skipped" : isFlaky ? "flaky" : test.status;
      report.test(testFilePath, [...test.ancestorTitles, test.title], status, test.failureMessages.join());
    }
  }
  return results;
};
