"""Prints a JSON line for each test of a JUnit file, after checking the counts that the file claims."""
import json
import sys

from junitparser import JUnitXml


def counts(element):
    return element.tests, element.failures, element.errors


report = JUnitXml.fromfile(sys.argv[1])
claimed = [counts(report)] + [counts(suite) + (suite.skipped,) for suite in report]
report.update_statistics()
counted = [counts(report)] + [counts(suite) + (suite.skipped,) for suite in report]
assert claimed == counted, (claimed, counted)
for suite in report:
    for test in suite:
        line = {"suite": suite.name, "name": test.name, "time": test.time, "state": "passed"}
        for result in test.result:
            line.update(state=type(result).__name__.lower(), type=result.type,
                        message=result.message, text=result.text)
        print(json.dumps(line))
