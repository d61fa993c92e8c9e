"""Draw the ratios in a file that ``python -m benchmarks --json`` wrote."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

_BAR, _INK, _MUTED = "#2a78b5", "#222222", "#666666"
_SPELLINGS = {
    "fashion": "Fashion-MNIST",
    "auto": "shrinkage auto",
    "leave_one_out": "leave-one-out",
    "trained_on": "trained on",
}


def label(row: dict[str, Any]) -> str:
    model, *method = row["call"].split("-")
    shape, *traits = row["data"].split("-")
    rows, features, classes = (f"{int(size):,}" for size in shape.split("x"))
    words = ", ".join(re.sub(r"(?<!float)(?<=[a-z])(?=\d)", " ", word) for word in method + traits)
    for short, long in _SPELLINGS.items():
        words = words.replace(short, long)
    size = f"{rows} \N{MULTIPLICATION SIGN} {features}"
    if model == "gram":
        return f"Gram matrix, {words} ({size})"
    return f"{model.upper() if model.endswith('da') else model} {words} ({size}, {classes} classes)"


def draw(results: dict[str, Any]) -> Figure:
    rows = [row for row in results["rows"] if row["ratio"] and not row["against_itself"]]
    rows.sort(key=lambda row: row["ratio"])
    if not rows:
        raise SystemExit("these results compare dafast with no other library")
    ratios, places = [row["ratio"] for row in rows], range(len(rows))
    figure = Figure(figsize=(10, 1.4 + 0.27 * len(rows)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(places, [ratio - 1 for ratio in ratios], 0.65, left=1, color=_BAR)
    texts = [f"{ratio:,.{int(ratio < 10)}f}\N{MULTIPLICATION SIGN}" for ratio in ratios]
    axes.bar_label(bars, texts, padding=4, color=_INK, fontsize=9)
    axes.set(xscale="log", xlim=(min(1, min(ratios) / 2.2), max(ratios) * 2.5))
    axes.set_yticks(places, map(label, rows), fontsize=9)
    axes.margins(y=0.01)
    axes.xaxis.set_major_formatter("{x:,g}\N{MULTIPLICATION SIGN}")
    axes.tick_params(which="both", length=0, colors=_INK)
    axes.tick_params(which="minor", labelbottom=False)
    axes.grid(axis="x", color="#dddddd")
    axes.set_axisbelow(True)
    axes.spines[:].set_visible(False)
    figure.suptitle("Times as fast as scikit-learn's fastest solver (log scale)", color=_INK)
    figure.supxlabel("\n".join(results["machine"]), fontsize=8, color=_MUTED)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chart", description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("picture", type=Path, help="a .png or .svg file to write")
    options = parser.parse_args()
    draw(json.loads(options.results.read_text())).savefig(options.picture, dpi=130)


if __name__ == "__main__":
    main()
