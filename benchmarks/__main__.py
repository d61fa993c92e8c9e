"""Time dafast beside scikit-learn and hand-tuned NumPy, and check that their answers agree."""

import argparse
import re
import sys
from pathlib import Path

import pytest

from .runner import Runner

SUITES = (
    "targets",
    "embeddings",
    "analysis",
    "crowding",
    "decoding",
    "sweep",
    "growth",
    "eigh",
    "iterative",
    "cpp",
)


def shape(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"[1-9]\d*(x[1-9]\d*){2}", text):
        raise argparse.ArgumentTypeError(f"expected ROWSxFEATURESxCLASSES, got {text!r}")
    n, d, K = map(int, text.split("x"))
    if K < 2 or n < 3 * K:
        raise argparse.ArgumentTypeError("needs at least 2 classes, and 3 rows for each class")
    return n, d, K


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("suite", nargs="?", default="targets", choices=SUITES)
    add("--quick", action="store_true", help="small shapes and few rounds; no target applies")
    add("-k", default="", metavar="EXPRESSION", help='as in pytest: "lda-fit and not numpy"')
    add("--shape", type=shape, metavar="NxDxK", help="your own shape, instead of a suite")
    add("--dtype", default="float64", choices=("float64", "float32", "uint8"), help="of --shape")
    add("--executable", type=Path, help="the path of dafast_benchmark, for the suite cpp")
    add("--budget", type=float, help="seconds of rounds for each contender")
    add("--passes", type=int, default=1, help="runs of the suite; each contender's best counts")
    add("--json", type=Path, help="also write the results here")
    add("--markdown", type=Path, help="also write the table here")
    parser.epilog = "Other options go to pytest; write them as --name=value."
    options, for_pytest = parser.parse_known_args()
    if options.passes < 1:
        parser.error(f"--passes must be at least 1, got {options.passes}")
    if options.shape:
        options.suite = "shape"
    if options.suite == "cpp" and not (options.executable and options.executable.is_file()):
        parser.error("the suite cpp needs --executable; see benchmarks/README.md")
    arguments = [str(Path(__file__).with_name("timing.py")), "-k", options.k, "-q", "--tb=short"]
    quiet = ["-rs", "-p", "no:cacheprovider", "--disable-warnings", "--benchmark-quiet"]
    return pytest.main([*arguments, *quiet, *for_pytest], plugins=[Runner(options)])


if __name__ == "__main__":
    sys.exit(main())
