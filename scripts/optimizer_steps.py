"""Train steps of a small network under every optimizer of optax, each right and with a faulty slope."""

import inspect
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import optax
from optax import contrib

Rate = Any
Maker = Callable[[Rate], Any]

RATE = 0.01
SCHEDULE = optax.warmup_cosine_decay_schedule(0.0, RATE, 100, 1000)
SHAPES = {"w0": (6, 10), "b0": (10,), "w1": (10, 10), "b1": (10,), "w2": (10, 5), "b2": (5,)}


def matrices(params: Any) -> Any:
    return jax.tree.map(lambda p: p.ndim > 1, params)


def then_descend(transform: Callable[[], Any]) -> Maker:
    return lambda rate: optax.chain(transform(), optax.sgd(rate))


def by_rank(params: Any) -> Any:
    return jax.tree.map(lambda p: "matrix" if p.ndim > 1 else "vector", params)


# Those that wrap another optimizer, or that need more than a rate.
COMPOSED: dict[str, Maker] = {
    "momentum": lambda r: optax.sgd(r, 0.9),
    "nesterov": lambda r: optax.sgd(r, 0.9, nesterov=True),
    "adafactor_factored": lambda r: optax.adafactor(r, min_dim_size_to_factor=2),
    "rmsprop_centered": lambda r: optax.rmsprop(r, centered=True, momentum=0.9),
    "lars_masked": lambda r: optax.lars(r, 1e-4, matrices, trust_ratio_mask=matrices),
    "noisy_sgd": lambda r: optax.noisy_sgd(r, key=jax.random.key(0)),
    "apply_every": then_descend(lambda: optax.apply_every(4)),
    "adaptive_grad_clip": then_descend(lambda: optax.adaptive_grad_clip(0.1)),
    "centralize": then_descend(optax.centralize),
    "clip": then_descend(lambda: optax.clip(0.1)),
    "clip_by_block_rms": then_descend(lambda: optax.clip_by_block_rms(0.1)),
    "ema": then_descend(lambda: optax.ema(0.9)),
    "normalize": then_descend(contrib.normalize),
    "zero_nans": then_descend(optax.zero_nans),
    "apply_if_finite": lambda r: optax.apply_if_finite(optax.adam(r), 5),
    "conditionally_mask": lambda r: optax.conditionally_mask(optax.adam(r), lambda step, **_: step % 2 == 0),
    "flatten": lambda r: optax.flatten(optax.adam(r)),
    "inject_hyperparams": lambda r: optax.inject_hyperparams(optax.adamw)(r),
    "keep_params_nonnegative": lambda r: optax.chain(optax.sgd(r), optax.keep_params_nonnegative()),
    "lookahead": lambda r: optax.lookahead(optax.adam(r), 5, 0.5),
    "multi_steps": lambda r: optax.MultiSteps(optax.adam(r), 8).gradient_transformation(),
    "partition": lambda r: optax.partition({"matrix": optax.adamw(r), "vector": optax.sgd(r)}, by_rank),
    "dpsgd": lambda r: contrib.dpsgd(r, 1.0, 0.1, 0),
    "galore": lambda r: contrib.galore(r, rank=4),
    "mechanize": lambda r: contrib.mechanize(optax.adam(r)),
    "reduce_on_plateau": lambda r: optax.chain(optax.adam(r), contrib.reduce_on_plateau()),
    "sam": lambda r: contrib.sam(optax.sgd(r), optax.chain(contrib.normalize(), optax.sgd(0.05))),
    "schedule_free": lambda r: contrib.schedule_free(optax.rmsprop(r), r),
    "split_real_and_imaginary": lambda r: contrib.split_real_and_imaginary(optax.adam(r)),
    "polyak_sgd": lambda r: optax.polyak_sgd(scaling=r),
}

CHAINS: dict[str, Callable[[Maker], Any]] = {
    "alone": lambda make: make(RATE),
    "clipped": lambda make: optax.chain(optax.clip_by_global_norm(1.0), make(RATE)),
    "decayed": lambda make: optax.chain(optax.add_decayed_weights(1e-3, matrices), make(RATE)),
    "scheduled": lambda make: optax.chain(optax.clip(1.0), make(SCHEDULE)),
}


def optimizers() -> dict[str, Maker]:
    """Whatever the two modules export that takes a learning rate, other than the parts of one."""
    found = {
        name: partial(lambda make, rate: make(learning_rate=rate), make)
        for module in (optax, contrib)
        for name, make in vars(module).items()
        if callable(make)
        and not name.startswith(("scale_by", "_"))
        and not inspect.isclass(make)
        and "learning_rate" in inspect.signature(make).parameters
    }
    return {**found, **COMPOSED}


def activation(is_faulty: bool) -> Any:
    """The fault is the only sine in a step."""
    f = jax.custom_vjp(jnp.tanh)
    f.defvjp(
        lambda x: (jnp.tanh(x),) * 2,
        lambda y, dy: (dy * (1 - y * (jnp.sin(y) if is_faulty else y)),),
    )
    return f


def step_text(name: str, optimizer: Any, is_faulty: bool) -> str:
    # A second derivative cannot go through a custom rule.
    first = activation(is_faulty) if is_faulty or name != "sophia" else jnp.tanh

    def loss_of(p: Any, x: Any, y: Any) -> Any:
        h = jax.nn.relu(first(x @ p["w0"] + p["b0"]) @ p["w1"] + p["b1"])
        return optax.softmax_cross_entropy_with_integer_labels(h @ p["w2"] + p["b2"], y).mean()

    def step(params: Any, state: Any, x: Any, y: Any) -> Any:
        own = params.fast if name == "lookahead" else params
        if name == "dpsgd":
            losses, grads = jax.vmap(jax.value_and_grad(loss_of), (None, 0, 0))(own, x, y)
            loss = losses.mean()
        else:
            loss, grads = jax.value_and_grad(loss_of)(own, x, y)
        at = partial(loss_of, x=x, y=y)
        extra: Any = {"lbfgs": {"grad": grads, "value_fn": at}, "sophia": {"obj_fn": at}}.get(name, {})
        extra |= {} if name == "sam" else {"value": loss}
        updates, state = optax.with_extra_args_support(optimizer).update(grads, state, params, **extra)
        return optax.apply_updates(params, updates), state, loss

    params: Any = {key: jnp.ones(shape) for key, shape in SHAPES.items()}
    params = optax.LookaheadParams.init_synced(params) if name == "lookahead" else params
    arguments = params, optimizer.init(params), jnp.ones((8, 6)), jnp.ones(8, jnp.int32)
    return str(jax.jit(step, keep_unused=True).lower(*arguments).as_text())


def faulty_line(path: Path) -> int:
    return next(n for n, line in enumerate(path.read_text().splitlines(), 1) if "stablehlo.sine" in line)


def export_all(folder: Path) -> Iterator[tuple[Path, Path]]:
    """Each right step and its faulty twin. Files that are there already are kept."""
    folder.mkdir(exist_ok=True)
    for name, make in sorted(optimizers().items()):
        for chain, wrap in CHAINS.items():
            right, wrong = folder / f"{name}.{chain}.mlir", folder / f"{name}.{chain}.faulty.mlir"
            try:
                for path in (right, wrong):
                    if not path.exists():
                        path.write_text(step_text(name, wrap(make), path == wrong))
            except (TypeError, ValueError, AttributeError) as error:
                print(f"optax itself refuses {name}, {chain}: {str(error).splitlines()[0][:100]}")
                continue
            yield right, wrong
