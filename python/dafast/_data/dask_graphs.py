"""The row blocks of Dask collections, such that those cut from one table keep their rows paired.

Two things can part them. Dask's optimizer rewrites each collection on its own, and may give it
other cuts and a shuffle of its own. And a shuffle on disk leaves the rows of a partition in
whichever order its tasks happened to run.
"""

from typing import Any

import dask
import dask.array as da
from dask.base import tokenize
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.utils import key_split

# The names that Dask gives to tasks.
_READS_PARQUET = "read_parquet"
_WRITES_TO_SHUFFLE = "shuffle-partition"
_REORDERS_A_FRAME = (
    "diskshuffle",
    "taskshuffle",
    "simpleshuffle",
    "p2pshuffle",
    "hashjoinp2p",
    "broadcastjoin",
    "blockwisemerge",
)


def row_blocks(collection: Any) -> list[Any]:
    """A ``Delayed`` for each block of rows."""
    if isinstance(collection, da.Array):
        whole_rows = collection.rechunk({1: -1}) if collection.ndim == 2 else collection
        blocks = list(whole_rows.to_delayed(optimize_graph=False).ravel())
    else:
        blocks = collection.to_delayed(optimize_graph=False)
        if _READS_PARQUET in _task_kinds(blocks) and not _reorderings(blocks):
            # Parquet stores its columns apart, so each collection can read just its own. Unlike
            # the whole optimizer, this step leaves the cuts as they are.
            blocks = collection.simplify().to_delayed(optimize_graph=False)
    return _with_ordered_shuffles(blocks)


def check_can_be_recut(blocks: list[Any], others: list[Any]) -> None:
    """Raise unless two collections with different cuts have their rows in one order."""
    if _reorderings(blocks) != _reorderings(others):
        raise ValueError(
            "these Dask collections are cut differently and come from different shuffles, merges "
            "or sorts, so their rows cannot be paired. Pass the frame and its column themselves, "
            "without .values or to_dask_array, or persist the table first"
        )


def _task_names(blocks: list[Any]) -> set[Any]:
    return {key[0] if isinstance(key, tuple) else key for key in blocks[0].dask}


def _task_kinds(blocks: list[Any]) -> set[str]:
    return {key_split(name) for name in _task_names(blocks)}


def _reorderings(blocks: list[Any]) -> set[Any]:
    """The names of the steps that may change the order of the rows."""
    return {name for name in _task_names(blocks) if key_split(name) in _REORDERS_A_FRAME}


def _with_ordered_shuffles(blocks: list[Any]) -> list[Any]:
    """Make the partitions enter each shuffle on disk in turn, as they do Dask's other shuffles.

    ``frame.values`` is optimized before it gets here, so it cannot share the labels' shuffle.
    Two shuffles that both keep the order give the same rows.
    """
    if _WRITES_TO_SHUFFLE not in _task_kinds(blocks):
        return blocks
    graph = dict(blocks[0].dask)
    for key, task in list(graph.items()):
        if key_split(key) == _WRITES_TO_SHUFFLE and key[1] > 0:
            earlier = (key[0], key[1] - 1)
            graph[key] = (_after, earlier, task)
    name = f"ordered-{tokenize([block.key for block in blocks])}"
    layered = HighLevelGraph.from_collections(name, graph, dependencies=())
    return [Delayed(block.key, layered, layer=name) for block in blocks]


def _after(earlier: Any, result: Any) -> Any:
    return result


def compute_together(collections: list[Any]) -> list[Any]:
    """Each collection whole, in this process's memory, from one run of their shared tasks."""
    lazy = [row_blocks(collection) for collection in collections]
    computed = dask.compute(*lazy)
    cuts = [[block.shape[0] for block in blocks] for blocks in computed]
    for blocks, cut in zip(lazy, cuts, strict=True):
        if cut != cuts[0]:
            check_can_be_recut(lazy[0], blocks)
    return list(map(_joined, collections, computed, strict=True))


def _joined(collection: Any, blocks: list[Any]) -> Any:
    if isinstance(collection, da.Array):
        return da.core.concatenate_lookup.dispatch(type(blocks[0]))(blocks, axis=0)
    import pandas

    return pandas.concat([block for block in blocks if len(block)] or blocks)
