"""Turning a verdict into a return value or an exception. Only a pass returns."""

from typing import Any

Report = dict[str, Any]


class GradientError(AssertionError):
    """A gradient is wrong. `report` is the JSON report."""

    report: Report


class Inconclusive(AssertionError):
    """The check could not tell, which is not a pass."""

    report: Report


class CheckError(RuntimeError):
    """The check could not be made."""

    report: Report


def conclude(verdict: int, text: str, report: Report) -> Report:
    __tracebackhide__ = True
    if verdict == 0:
        return report
    error = GradientError(text) if verdict == 1 else Inconclusive(text) if verdict == 3 else CheckError(text)
    error.report = report
    raise error
