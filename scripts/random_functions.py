"""Random JAX functions of three 4x4 matrices, with JAX's own backward."""

import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax, nn

jax.config.update("jax_enable_x64", True)

Function = Callable[..., Any]

UNARY: list[Function] = [
    *(jnp.tanh, jnp.sin, jnp.abs, jnp.square, jnp.exp, jnp.arctan, jnp.log1p, jnp.sqrt, jnp.tril),
    *(nn.relu, nn.relu6, nn.leaky_relu, nn.gelu, nn.silu, nn.softplus, nn.sigmoid, nn.elu),
    *(nn.softmax, nn.log_softmax, nn.standardize, jnp.sort, jnp.transpose, jax.scipy.special.erf),
    lambda x: jnp.log(1 + x * x),
    lambda x: jnp.sqrt(x * x + 0.01),
    lambda x: x**3,
    lambda x: 1 / (1 + x * x),
    lambda x: x * lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6),
    lambda x: jnp.cumsum(x, 0),
    lambda x: jnp.cumprod(x, 1),
    lambda x: x[::-1],
    lambda x: x - x.max(0),
    lambda x: x - x.mean(),
    lambda x: x - jnp.floor(x),
    lambda x: jnp.roll(x, 1, 0),
    lambda x: x * 0.3 + 0.7,
    lambda x: x / 3,
    lambda x: jnp.clip(x, -0.5, 2.0),
    lambda x: jnp.where(x > 0.2, x * x, -x),
    lambda x: x + nn.logsumexp(x, 0),
    lambda x: lax.reduce_window(x, -jnp.inf, lax.max, (2, 2), (1, 1), "SAME"),
    lambda x: lax.scan(lambda h, row: (jnp.tanh(h + row),) * 2, x[0], x)[1],
    lambda x: lax.cond(x.sum() > 30, jnp.cos, jnp.negative, x),
    lambda x: x[jnp.array([0, 0, 2, 1])],
]
BINARY: list[Function] = [
    *(jnp.add, jnp.subtract, jnp.multiply, jnp.divide, jnp.matmul, jnp.matmul),
    *(jnp.maximum, jnp.minimum, jnp.logaddexp),
    lambda a, b: a / (1 + b * b),
    lambda a, b: jnp.where(a > b, a * b, b),
    lambda a, b: a * b.sum(0),
]


def numbered(number: int) -> Function:
    """Most steps take the latest value, and any may take an earlier one."""
    rng = random.Random(number)
    steps = []
    for known in range(3, 3 + rng.randint(3, 12)):
        if rng.random() < 0.6:
            steps.append((rng.choice(UNARY), [known - 1 if rng.random() < 0.8 else rng.randrange(known)]))
        else:
            steps.append((rng.choice(BINARY), [known - 1, rng.randrange(known)]))

    def function(*arguments: Any) -> Any:
        values = list(arguments)
        for op, operands in steps:
            values.append(op(*(values[i] for i in operands)))
        return values[-1]

    return function


def backward_of(function: Function) -> Function:
    return lambda a, b, c, dy: jax.vjp(function, a, b, c)[1](dy)


def type_of(number: int) -> Any:
    return [jnp.float32, jnp.float32, jnp.float64, jnp.bfloat16][number % 4]


def export(number: int, folder: Path) -> None:
    function = numbered(number)
    matrix = jax.ShapeDtypeStruct((4, 4), type_of(number))
    for half, f, count in (("fwd", function, 3), ("bwd", backward_of(function), 4)):
        text = jax.jit(f, keep_unused=True).lower(*[matrix] * count).as_text()
        (folder / f"{number}.{half}.mlir").write_text(text)


def batched(function: Function) -> Any:
    """Unoptimised, since jaxlib 0.10.2 miscompiles f64 arctan on some CPUs."""
    return jax.jit(jax.vmap(function), compiler_options={"xla_backend_optimization_level": 0})


def is_ever_finite(number: int) -> bool:
    """Runs JAX at 20,000 points. Has any a finite result and a finite gradient?"""
    rng = np.random.default_rng(number)
    points = rng.normal(size=(4, 20_000, 4, 4)) + 3 * rng.integers(-1, 2, size=(4, 20_000, 1, 1))
    points *= 10 ** rng.uniform(-3, 1.5, size=(4, 20_000, 1, 1))
    function = numbered(number)
    inside = np.isfinite(batched(function)(*points[:3])).all((1, 2))
    finite = np.isfinite(np.array(batched(backward_of(function))(*points))).all((0, 2, 3))
    return bool((inside & finite).any())


def load_point(number: int, folder: Path) -> Any:
    """A value at one of the function's thresholds is moved to where that lies in f64."""
    point = np.array(
        [np.load(f) if (f := folder / f"{i}.npy").exists() else np.zeros((4, 4)) for i in range(4)]
    )
    rounded = float(jnp.asarray(0.2, type_of(number)))
    return np.where(abs(point) == rounded, np.sign(point) * 0.2, point)


def slopes(function: Function, point: Any, directions: Any, step: float) -> Any:
    """One-sided, to second order, of the result times the cotangent."""
    moved = point[:3] + step * np.array([0, 1, 2])[:, None, None, None, None] * directions
    here, near, far = (np.array(batched(function)(*x.swapaxes(0, 1))) for x in moved)
    return ((4 * (near - here) - (far - here)) * point[3]).sum((1, 2)) / (2 * step)


def is_wrong_where_smooth(function: Function, point: Any, gradient: Any) -> bool:
    """The slopes along 100 directions are linear in the direction, and are not the gradient's."""
    axes = np.eye(48).reshape(48, 3, 4, 4)
    directions = np.random.default_rng(0).uniform(-1, 1, size=(100, 3, 4, 4))
    for step in (1e-5, 1e-7, 1e-9):
        true = slopes(function, point, axes, step)
        bend = abs(slopes(function, point, directions, step) - directions.reshape(100, 48) @ true).max()
        error = abs(gradient.ravel() - true).max()
        if bend <= 1e-3 * (1 + abs(true).max()) and not error <= 10 * bend + 1e-6:
            return True
    return False


def confirm_failure(number: int, folder: Path) -> str | None:
    """What JAX alone shows to be wrong at the saved point, if anything."""
    function, point = numbered(number), load_point(number, folder)

    def run(dtype: Any) -> tuple[bool, Any]:
        arguments = jnp.asarray(point[:, None], dtype)
        result = np.array(batched(function)(*arguments[:3]), np.float64)
        return bool(np.isfinite(result).all()), np.array(
            batched(backward_of(function))(*arguments), np.float64
        )

    inside, gradient = run(jnp.float64)
    if inside and is_wrong_where_smooth(function, point, gradient):
        return (
            "is wrong where the function is differentiable"
            if np.isfinite(gradient).all()
            else "is not finite where the function is differentiable"
        )
    fits, narrow = run(type_of(number))
    largest = np.abs(gradient).max(axis=(-2, -1), keepdims=True)
    # Rounding alone does not lose half of an entry that matters.
    kept = np.abs(narrow - gradient) <= np.maximum(np.abs(gradient) / 2, largest / 100)
    if inside and fits and np.isfinite(gradient).all() and not kept.all():
        return "overflows its type"
    return None
