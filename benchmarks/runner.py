"""The pytest plugin that turns a suite into tests, and their timings into a report."""

import json
from argparse import Namespace
from importlib import import_module
from typing import Any

import pytest

from . import machine, report


class Runner:
    def __init__(self, options: Namespace) -> None:
        self.options = options
        self.suite = import_module(f".suites.{options.suite}", __package__)
        self.entries = [report.Entry(case, options.quick) for case in self.suite.cases(options)]

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        budget = 0.01 if self.options.quick else self.options.budget or self.suite.BUDGET
        tests = [
            pytest.param(entry, name, budget, id=f"{entry.name}-{name}")
            for _ in range(self.options.passes)
            for entry in self.entries
            for name in entry.contest.contenders
        ]
        metafunc.parametrize(("entry", "name", "budget"), tests)

    def pytest_sessionstart(self) -> None:
        machine.measure_limits()

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        timed = [entry for entry in self.entries if report.OURS in entry.timings]
        if not timed:
            return
        machine.measure_limits()
        rows = [entry.row() for entry in timed]
        if self.suite.WORST_FIRST:
            rows.sort(key=lambda row: row["margin"])
        heading = machine.describe()
        if self.options.quick:
            heading.append("Quick mode: the shapes are small, so no target applies.")
        terminalreporter.write_line("\n" + report.as_text(heading, rows))
        if self.options.markdown:
            self.options.markdown.write_text(report.as_markdown(heading, rows))
        if self.options.json:
            results = {"suite": self.options.suite, "machine": heading, "rows": rows}
            self.options.json.write_text(json.dumps(results, indent=1) + "\n")
