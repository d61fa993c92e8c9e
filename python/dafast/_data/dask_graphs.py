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
_SIGNS_OF_A_SHUFFLE = ("shuffle", "p2p")


def row_blocks(collection: Any) -> list[Any]:
    """A ``Delayed`` for each block of rows."""
    if isinstance(collection, da.Array):
        whole_rows = collection.rechunk({1: -1}) if collection.ndim == 2 else collection
        blocks = list(whole_rows.to_delayed(optimize_graph=False).ravel())
    else:
        blocks = collection.to_delayed(optimize_graph=False)
        kinds = _task_kinds(blocks)
        if _READS_PARQUET in kinds and not any(map(_is_shuffle, kinds)):
            # Parquet stores its columns apart, so each collection can read just its own. Unlike
            # the whole optimizer, this step leaves the cuts as they are.
            blocks = collection.simplify().to_delayed(optimize_graph=False)
    return _with_ordered_shuffles(blocks)


def _task_kinds(blocks: list[Any]) -> set[str]:
    names = {key[0] if isinstance(key, tuple) else key for key in blocks[0].dask}
    return {key_split(name) for name in names}


def _is_shuffle(kind: str) -> bool:
    return any(sign in kind for sign in _SIGNS_OF_A_SHUFFLE)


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
    computed = dask.compute(*map(row_blocks, collections))
    return list(map(_joined, collections, computed))


def _joined(collection: Any, blocks: list[Any]) -> Any:
    if isinstance(collection, da.Array):
        return da.core.concatenate_lookup.dispatch(type(blocks[0]))(blocks, axis=0)
    import pandas

    return pandas.concat([block for block in blocks if len(block)] or blocks)
