"""From timings to ratios, verdicts and tables."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from . import machine
from .contest import NUMPY, OURS, Case

type Row = dict[str, Any]
_NUMPY_FROM_ROWS = 100  # Below this, checking the input takes longer than the arithmetic.


class Timing(NamedTuple):
    seconds: float
    memory: float | None
    disagreement: float | None = None


class Entry:
    """A case and what has been measured of it."""

    def __init__(self, case: Case, quick: bool) -> None:
        self.name = f"{case.name}-{case.table}" + (f"-{case.threads}thread" if case.threads else "")
        self.case = replace(case, table=case.table.shrunk(), target=None) if quick else case
        self.contest = case.contest(self.case.table)
        self.quick = quick
        self.timings: dict[str, Timing] = {}
        self.answer: np.ndarray | None = None

    def record(self, name: str, seconds: float, memory: float | None) -> None:
        """Keeps the best time of all passes, and the first pass's memory."""
        first = self.timings.get(name, Timing(seconds, memory))
        self.timings[name] = first._replace(seconds=min(first.seconds, seconds))

    def record_disagreement(self, name: str, difference: float) -> None:
        """Keeps the worst of all passes, which may be NaN."""
        timing = self.timings[name]
        worst = float(np.maximum(timing.disagreement or 0, difference))
        self.timings[name] = timing._replace(disagreement=worst)

    def fastest_peer(self, besides: str | None = None) -> str | None:
        peers = [name for name in self.timings if name not in (OURS, NUMPY, besides)]
        return min(peers, key=lambda name: self.timings[name].seconds, default=None)

    def is_out_of_reach(self, name: str, seconds: float) -> bool:
        """Whether more rounds of a peer would cost time and could not make it the fastest."""
        rival = self.fastest_peer(besides=name)
        return rival is not None and seconds > max(0.3, 3 * self.timings[rival].seconds)

    def row(self) -> Row:
        case, contest, peer = self.case, self.contest, self.fastest_peer()
        seconds, memory, _ = self.timings[OURS]
        ratio = self.timings[peer].seconds / seconds if peer else None
        numpy = self.timings[NUMPY].seconds / seconds if NUMPY in self.timings else None
        threads = contest.contenders[OURS].threads or case.threads or machine.THREADS
        floor = machine.floor(contest.flops, contest.nbytes, case.table.dtype, threads)

        margins = {}  # Below 1, a target is missed.
        if ratio and case.target:
            margins["speed"] = ratio * case.target if case.ceiling else ratio / case.target
            if case.floor_share:
                margins["speed"] = max(margins["speed"], floor / seconds / case.floor_share)
        if numpy and case.target and case.table.rows >= _NUMPY_FROM_ROWS:
            margins["numpy"] = numpy / case.numpy_target
        missed = [name for name, margin in margins.items() if margin < 1]
        if memory and contest.memory_limit and memory > contest.memory_limit and not self.quick:
            missed.append("memory")
        for name, timing in self.timings.items():
            if not (timing.disagreement or 0) <= contest.tolerance:
                missed.append(f"{name} disagrees")
        return {
            "call": case.name,
            "data": str(case.table) + (f", {case.threads} thread" if case.threads else ""),
            "seconds": seconds,
            "peer": peer,
            "ratio": ratio and (1 / ratio if case.ceiling else ratio),
            "target": case.target,
            "against_itself": contest.against_itself,
            "ceiling": case.ceiling,
            "numpy_ratio": numpy,
            "numpy_target": case.numpy_target if case.target and case.numpy_target > 1 else None,
            "floor": floor or None,
            "memory": memory,
            "memory_limit": contest.memory_limit,
            "peer_memory_limit": contest.peer_memory_limit,
            "margin": min(margins.values(), default=1.0),
            "missed": missed,
            "note": contest.note,
            "contenders": {name: timing._asdict() for name, timing in self.timings.items()},
        }


def _number(value: float | None, unit: str = "") -> str:
    return "" if value is None else (f"{value:.0f}" if value >= 100 else f"{value:.3g}") + unit


def _time(seconds: float | None) -> str:
    if seconds is None:
        return ""
    scale, unit = (1, " s") if seconds >= 1 else (1e3, " ms") if seconds >= 1e-3 else (1e6, " us")
    return _number(seconds * scale, unit)


def _megabytes(nbytes: float | None) -> str:
    return "" if nbytes is None else f"{nbytes / 1e6:.1f}"


def _cells(rows: list[Row]) -> tuple[list[list[str]], list[str]]:
    """The header and body without their empty columns, and the footnotes."""
    notes = list(dict.fromkeys(row["note"] for row in rows if row["note"]))
    body = []
    for row in rows:
        peer = row["contenders"].get(row["peer"], {})
        body.append(
            {
                "call": row["call"] + (f" [{notes.index(row['note']) + 1}]" if row["note"] else ""),
                "rows x features x classes": row["data"],
                "dafast": _time(row["seconds"]),
                "fastest peer": row["peer"] or "",
                "its time": _time(peer.get("seconds")),
                "ratio": _number(row["ratio"], "x"),
                "target": "<" * row["ceiling"] + _number(row["target"], "x")
                if row["target"]
                else "",
                "NumPy": _number(row["numpy_ratio"], "x"),
                "its target": _number(row["numpy_target"], "x"),
                "floor": _time(row["floor"]),
                "of floor": f"{row['floor'] / row['seconds']:.0%}" if row["floor"] else "",
                "MB": _megabytes(row["memory"]),
                "limit": _megabytes(row["memory_limit"]),
                "peer MB": _megabytes(peer.get("memory")),
                "its limit": _megabytes(row["peer_memory_limit"]),
                "missed": ", ".join(row["missed"]),
            }
        )
    header = [column for column in body[0] if any(line[column] for line in body)]
    lines = [header, *([line[column] for column in header] for line in body)]
    return lines, [f"[{number}] {note}" for number, note in enumerate(notes, 1)]


def _is_text(column: str) -> bool:
    return column in ("call", "rows x features x classes", "fastest peer", "missed")


def as_text(heading: list[str], rows: list[Row]) -> str:
    lines, notes = _cells(rows)
    formats = [
        f"{'<' if _is_text(column[0]) else '>'}{max(map(len, column))}"
        for column in zip(*lines, strict=True)
    ]
    table = ["  ".join(map(format, line, formats, strict=True)).rstrip() for line in lines]
    return "\n".join([*heading, "", *table, "", *notes])


def as_markdown(heading: list[str], rows: list[Row]) -> str:
    (header, *body), notes = _cells(rows)
    rule = ["---" if _is_text(column) else "--:" for column in header]
    table = "\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *body))
    return "\n\n".join([*heading, table, *notes]) + "\n"
