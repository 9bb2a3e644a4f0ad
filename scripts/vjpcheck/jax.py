"""Checks a JAX function's VJP, through the StableHLO of the function and of its `jax.vjp`."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from vjpcheck.outcome import CheckError, Report, conclude


def _is_float(leaf: Any) -> bool:
    if not hasattr(leaf, "dtype"):
        return isinstance(leaf, float)
    if jnp.issubdtype(leaf.dtype, jnp.complexfloating):
        raise CheckError("complex numbers cannot be checked")
    return bool(jnp.issubdtype(leaf.dtype, jnp.floating))


def _stablehlo(function: Callable[..., Any], *args: Any) -> str:
    return str(jax.jit(function, keep_unused=True).lower(*args).as_text(debug_info=True))


def _program() -> str:
    found = shutil.which(os.environ.get("VJPCHECK", "vjpcheck"))
    if not found:
        raise CheckError("the vjpcheck program was not found: install it, or set VJPCHECK to its path")
    return os.path.abspath(found)


def check(
    f: Callable[..., Any],
    *args: Any,
    seed: int = 1,
    edges: bool | None = None,
    at_values: bool = False,
    options: Sequence[str] = (),
) -> Report:
    """Checks the gradient of each float leaf of `args`, and returns the report or raises.

    Float leaves give only their shapes, unless `at_values`. Other leaves are held as given.
    `options` are passed on to `vjpcheck check`.
    """
    __tracebackhide__ = True
    leaves, tree = jax.tree_util.tree_flatten_with_path(args)
    places = [i for i, (_, leaf) in enumerate(leaves) if _is_float(leaf)]
    inputs = [leaves[i][1] for i in places]

    def forward(*floats: Any) -> list[Any]:
        moved = dict(zip(places, floats, strict=True))
        result = f(*tree.unflatten([moved.get(i, leaf) for i, (_, leaf) in enumerate(leaves)]))
        return [leaf for leaf in jax.tree_util.tree_leaves(result) if _is_float(leaf)]

    def backward(floats: list[Any], cotangents: list[Any]) -> Any:
        return jax.vjp(forward, *floats)[1](cotangents)

    results = jax.eval_shape(forward, *inputs)
    if not inputs or not results:
        raise CheckError("there is no gradient to check: f needs a float argument and a float result")
    command = [_program(), "check", "f.mlir", "--backward", "vjp.mlir", "--json", "report.json"]
    command += ["--seed", str(seed), *{None: [], True: ["--edges"], False: ["--no-edges"]}[edges], *options]
    with tempfile.TemporaryDirectory(prefix="vjpcheck-") as name:
        folder = Path(name)
        (folder / "f.mlir").write_text(_stablehlo(forward, *inputs), "utf-8")
        (folder / "vjp.mlir").write_text(_stablehlo(backward, inputs, results), "utf-8")
        for i, value in enumerate(inputs if at_values else []):
            np.save(folder / f"{i}.npy", np.asarray(value, np.float64))
            command += ["--input", f"%arg{i}={i}.npy"]
        run = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace")
        stored = folder / "report.json"
        if not stored.exists():
            raise CheckError(run.stderr or f"vjpcheck exited with {run.returncode} and wrote no report")
        report: Report = json.loads(stored.read_text("utf-8"))
    # The command to replay names files that are gone.
    lines = [
        line for line in (run.stdout + run.stderr).splitlines() if not line.lstrip().startswith("replay: ")
    ]
    lines += [
        f"%arg{g['index']} is args{jax.tree_util.keystr(leaves[places[g['index']]][0])}"
        for g in report["cases"][0]["gradients"]
        if g["verdict"] != "pass"
    ]
    return conclude(run.returncode, "\n".join(lines), report)
