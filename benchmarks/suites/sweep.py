"""Every public call on shapes that nothing was tuned to, one factor at a time."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

from sklearn.model_selection import LeaveOneOut

from .. import analysis, decoding, embeddings, functions, iterative, scaling, serving
from ..cases import DIGITS, at_most, call, job
from ..contest import Case
from ..data import Table
from ..models import lda, qda

WORST_FIRST = True
BUDGET = 0.15

BASE = Table(50_003, 47, 7)
SMALL = Table(1_501, 47, 7)  # For the calls that are quadratic or cubic in the rows.
KERNELS = ("rbf", "poly", "linear", "sigmoid", "laplacian", "cosine")
SCORES = ("predict", "predict_proba", "predict_log_proba", "decision_function")


def vary(field: str, *values: Any, base: Table = BASE) -> list[Table]:
    return [replace(base, **{field: value}) for value in values]


def gaussian_cases() -> list[Case]:
    types = vary("dtype", "float32", "uint8", "int64")
    layouts = vary("layout", "fortran", "strided", "pandas", "polars")
    weighted, tall = replace(BASE, weights="weighted"), Table(10_000_019, 5, 3)
    singular = [Table(50_003, 45, 7, "onehot"), DIGITS]
    few_rows = vary("rows", 1, 10, 1_000)
    tables = {
        "lda-fit": [
            BASE,
            Table(101, 11, 3),
            *vary("rows", 1_009, 500_009),
            tall,
            *vary("features", 2, 9, 331),
            Table(5_003, 1_201, 7),
            Table(601, 701, 7),
            Table(211, 20_000, 7),
            *vary("classes", 2, 211),
            Table(100_003, 23, 20_000),
            *types,
            *layouts,
            *vary("labels", "sorted", "unbalanced", "string", "object", "categorical"),
            weighted,
            *singular,
        ],
        "lda-transform": [BASE, *few_rows, *vary("classes", 2, 211), types[0], layouts[0]],
        "lda-predict": [
            BASE,
            *few_rows,
            tall,
            *vary("features", 2, 331),
            *vary("classes", 2),
            Table(2_003, 23, 20_000),
            *types,
            *layouts,
            *vary("labels", "string"),
            replace(few_rows[0], layout="pandas"),
        ],
        "lda-predict_proba": [BASE, few_rows[1], *vary("classes", 2, 211), types[0]],
        "lda-predict_log_proba": [BASE],
        "lda-decision_function": [BASE],
        "qda-fit": [
            BASE,
            Table(101, 5, 3),
            *vary("features", 2),
            Table(20_011, 331, 7),
            *vary("classes", 211),
            types[0],
            layouts[0],
            weighted,
        ],
        "qda-predict": [*few_rows, *vary("features", 2), Table(5_003, 331, 7), types[0]],
        **{f"qda-{method}": [BASE] for method in SCORES[1:]},
        "rda-fit": [BASE],
        "rda-predict_proba": [BASE],
    }
    validate, five_folds = functions.cross_validate, {"cv": 5}
    return [
        *(call(name, table, 3) for name, each in tables.items() for table in each),
        *(call("lda-fit", BASE, 3, shrinkage=amount) for amount in (0.3, "auto")),
        call("lda-transform", Table(1_009, 20_000, 7), 3, trained_on=211),
        call("qda-fit", DIGITS, 3, shrinkage=0.1),
        *(replace(call(name, BASE, 3), threads=1) for name in ("lda-fit", "lda-predict")),
        *(replace(call(name, BASE, 3), threads=1) for name in ("qda-fit", "qda-predict")),
        job("lda-partial_fit", scaling.batches, BASE, 3, model=lda, size=1_000),
        job("qda-partial_fit", scaling.batches, BASE, 3, model=qda, size=1_000),
        job("scatter_matrices", functions.scatter, BASE, 3),
        job("scatter_matrices", functions.scatter, Table(20_011, 331, 7), 3),
        job("lda-cross_val_predict", validate, BASE, 3, model=lda, **five_folds),
        job("qda-cross_val_predict", validate, BASE, 3, model=qda, **five_folds),
        job("qda-leave_one_out", validate, Table(307, 11, 3), 3, model=qda, cv=LeaveOneOut()),
    ]


def kernel_cases() -> list[Case]:
    grams = [Table(101, 47, 7), *vary("features", 2, 1_201, base=SMALL)]
    single = replace(SMALL, dtype="float32")
    return [
        *(job("gram", functions.gram, SMALL, 2, kernel=kernel) for kernel in KERNELS),
        *(job("gram", functions.gram, table, 2) for table in (*grams, single)),
        *(job("gram", functions.gram, t, 2, against=3_001) for t in vary("rows", 1, 1_000)),
        *(call("gda-fit", SMALL, 2, kernel=kernel) for kernel in KERNELS),
        *(call("gda-fit", table, 2) for table in (Table(211, 47, 7), single)),
        call("gda-fit", BASE, 2, landmarks=307),
        *(call("gda-predict", table, 2) for table in vary("rows", 1, 10, 1_000)),
        *(call(f"gda-{method}", Table(5_003, 47, 7), 2) for method in ("transform", SCORES[1])),
    ]


def analysis_cases() -> list[Case]:
    sizes = [*vary("rows", 1, 101), BASE]
    crowded = Table(5_003, 331, 701, dtype="float32")
    models = sizes[1], Table(1_009, 331, 101)
    return [
        *(
            job("distances", analysis.distances, table, 3, model=model, method=method)
            for model in ("lda", "qda")
            for method in ("mahalanobis", "typicality", "score_samples")
            for table in sizes[1:]
        ),
        *(
            job("distances", analysis.distances, table, 3, model="lda", method="mahalanobis")
            for table in (sizes[0], crowded, Table(3_001, 29, 41), Table(13, 311, 13))
        ),
        *(
            job("distances", analysis.distances, table, 3, model=model, method="mahalanobis")
            for model in ("lda", "qda")
            for table in (Table(1, 311, 13), Table(7, 173, 9), Table(701, 59, 23))
        ),
        *(job("lda-predict_top", analysis.top_classes, t, 3, k=3) for t in (*sizes, crowded)),
        *(job("lda-predict-costs", analysis.least_cost, t, 3) for t in (*sizes, crowded)),
        *(job("box_m", analysis.box_m, table, 3) for table in (Table(101, 5, 3), BASE)),
        *(
            job("robust", analysis.robust, table, 10, model="lda")
            for table in (Table(307, 11, 3), Table(5_003, 47, 2))
        ),
        *(
            job(name, serving.imported, table, 3, with_out=name.endswith("out"))
            for name in ("predictor-predict_proba", "predictor-predict_proba-out")
            for table in (sizes[0], BASE)
        ),
        *(job("predictor-from_projection", serving.projected, t, 3) for t in (sizes[0], BASE)),
        *(job("predictor-to_onnx", serving.exported, t, 1) for t in models),
        *(job("lda-from_moments", serving.from_moments, t, 1) for t in models),
        *(job("predictor-unpickle", serving.unpickled, t, 1) for t in (sizes[0], crowded)),
    ]


def decoding_cases() -> list[Case]:
    small, large = Table(101, 23, 3), Table(1_009, 131, 2)
    ridge = {"shrinkage": 0.3}
    return [
        *(
            job(f"decode-{name}", decoding.over_time, table, 3, times=23, generalize=both, **ridge)
            for name, both in (("sliding", False), ("generalizing", True))
            for table in (small, large)
        ),
        *(
            job("decode-permutations", decoding.permutations, t, 3, times=11, count=97, **ridge)
            for t in (small, large)
        ),
        *(
            job(
                "decode-permutations",
                decoding.permutations,
                t,
                3,
                times=11,
                count=97,
                shrinkage="oas",
            )
            for t in (small, large)
        ),
        *(
            job("decode-quadratic", decoding.quadratic, table, 3, times=23, pooling=pooling)
            for pooling in (0, 0.5)
            for table in (small, large)
        ),
        *(
            job("decode-patterns", decoding.patterns, replace(table, classes=2), 3, times=23)
            for table in (small, large)
        ),
        job("decode-referenced", decoding.average_referenced, large, 3, times=23),
        job("decode-searchlight", decoding.searchlight, Table(101, 1_201, 3), 3, size=9, **ridge),
    ]


def iterative_cases() -> list[Case]:
    shapes = (1_201, 30_011, 3), (20_011, 9_001, 13)
    texts = [Table(*shape, "text", layout="csr") for shape in shapes]
    return [
        call("gda-fit", Table(7_001, 23, 3), 2),
        *(job("lda-fit", iterative.against_ridge, table, 3, shrinkage=0.3) for table in texts),
    ]


def cases_against_ourselves() -> list[Case]:
    single = [replace(table, dtype="float32") for table in (BASE.with_rows(101), BASE)]
    return [
        job("stepwise", analysis.stepwise, BASE, 2, columns=7),
        job("stepwise", analysis.stepwise, Table(211, 20_000, 7), 20, columns=13),
        *(
            job("lda", embeddings.against_float32, table, 1, method="transform", dtype=name)
            for table in single
            for name in ("float16", "bfloat16", "int8")
        ),
    ]


def cases(_: Namespace) -> list[Case]:
    pairs = [Table(4 * d, d, 2) for d in (13, 157, 701)]
    return [
        *(replace(case, floor_share=0.75) for case in gaussian_cases() + analysis_cases()),
        *map(at_most, cases_against_ourselves()),
        *kernel_cases(),
        *decoding_cases(),
        *iterative_cases(),
        *(job("generalized_eigh", functions.eigh, table, 1) for table in pairs),
        job("generalized_eigh", functions.eigh, pairs[-1], 1, n_components=6),
    ]
