"""What the output of a test runner, linter or compiler says of its result."""

import re
from typing import NamedTuple

_READ_CHARS = 200_000
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_SOME = r"[1-9]\d*+"
_FAILED = re.compile(
    rf"^[= ]*+(?:\d+ \w+, )*{_SOME} (?:failed|errors?)\b.* in \d|^FAILED \(|^test result: FAILED"
    rf"|^(?:--- )?FAIL\b|^ *+(?:Tests|Test Suites|Test Files):? +{_SOME} failed|^ *+{_SOME} failing"
    rf"|^[#ℹ] fail {_SOME}|^\d+ (?:examples?|tests?), {_SOME} failures?|BUILD FAIL|^make.*: \*\*\*"
    rf"|^Found {_SOME} errors?+(?! \(\d+ fixed, 0 )|^!+ (?:Interrupted|KeyboardInterrupt)"
    r"|^error(?:\[E\d+\]|: could not compile)",
    re.MULTILINE,
)
_TESTS_PASSED = re.compile(
    rf"^[= ]*+{_SOME} passed\b.* in \d|^Ran {_SOME} tests? in .*\s+OK\b|^test result: ok\. {_SOME} passed"
    rf"|^ok +\t\S+\t(?!.*no tests to run)|^ *+Tests:? +(?:\d+ \w+, )*{_SOME} passed|^ *+{_SOME} passing"
    rf"|^[#ℹ] pass {_SOME}|^{_SOME} (?:examples?|tests?), 0 failures|^OK \({_SOME} tests?|^100% tests passed",
    re.MULTILINE,
)
_CHECK_PASSED = re.compile(r"^All checks passed!|^Success: no issues found|^0 errors, ", re.MULTILINE)
_NO_TESTS = re.compile(
    r"no tests ran|^Ran 0 tests|running 0 tests|\[no test files\]|no tests to run|no test specified"
    r"|No tests? (?:files |were )?found|^ *+0 passing|^[#ℹ] (?:tests|pass) 0$|^0 examples"
    r"|Nothing to be done for .test|^[= ]*+\d+ (?:skipped|deselected)\b.* in \d"
    r"|^test result: ok\. 0 passed|^Tests: +\d+ skipped, \d+ total",
    re.MULTILINE,
)
_ALL_SKIPPED = re.compile(r"^Ran (\d+) tests? in .*\s+OK \(skipped=\1\)", re.MULTILINE)


class OutputSummary(NamedTuple):
    failed: bool
    tests_passed: bool
    ran_no_tests: bool
    check_passed: bool
    has_traceback: bool


def summary_of(output: str) -> OutputSummary:
    text = _COLOURS.sub("", output[-_READ_CHARS:]).replace("\r\n", "\n")
    all_skipped = bool(_ALL_SKIPPED.search(text))
    tests_passed = not all_skipped and bool(_TESTS_PASSED.search(text))
    return OutputSummary(
        failed=bool(_FAILED.search(text)),
        tests_passed=tests_passed,
        ran_no_tests=not tests_passed and (all_skipped or bool(_NO_TESTS.search(text))),
        check_passed=bool(_CHECK_PASSED.search(text)),
        has_traceback="Traceback (most recent call last)" in text,
    )
