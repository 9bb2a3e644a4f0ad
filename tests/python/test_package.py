"""The Python package, against real JAX and PyTorch."""

import io
import json

import jax
import jax.numpy as jnp
import pytest
import torch
import vjpcheck


def jax_sine(factor):
    sine = jax.custom_vjp(lambda x: jnp.sin(x))
    sine.defvjp(lambda x: (jnp.sin(x), x), lambda x, dy: (factor * jnp.cos(x) * dy,))
    return lambda p, ids: {"y": sine(p["w"])[ids] + p["b"], "ids": ids}


JAX_ARGS = ({"w": jnp.arange(6.0).reshape(3, 2), "b": 0.5, "unused": jnp.ones(2)}, jnp.array([2, 0, 2]))


@pytest.mark.parametrize("at_values", [False, True])
def test_jax(at_values):
    report = vjpcheck.jax.check(jax_sine(1.0), *JAX_ARGS, at_values=at_values)
    assert [g["verdict"] for g in report["cases"][0]["gradients"]] == ["pass"] * 3
    with pytest.raises(AssertionError, match=r"(?s)scaled by 1.01.*is args\[0\]\['w'\]"):
        vjpcheck.jax.check(jax_sine(1.01), *JAX_ARGS, at_values=at_values)


def test_jax_with_nothing_to_check():
    with pytest.raises(vjpcheck.CheckError, match="no gradient"):
        vjpcheck.jax.check(jnp.argmax, jnp.ones(3))


class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, factor):
        ctx.save_for_backward(x)
        ctx.factor = factor
        return x**3

    @staticmethod
    def backward(ctx, dy):
        return ctx.factor * ctx.saved_tensors[0] ** 2 * dy, None


@pytest.mark.parametrize("at_values", [False, True])
def test_torch(at_values):
    x = torch.arange(1.0, 7.0).reshape(2, 3).T
    assert vjpcheck.torch.check(Cube, x, 3, at_values=at_values)["verdict"] == "pass"
    with pytest.raises(vjpcheck.GradientError, match=r"args\[0\]"):
        vjpcheck.torch.check(Cube, x, 3.001, at_values=at_values)


def test_torch_finds_a_detached_nested_result():
    with pytest.raises(vjpcheck.GradientError):
        vjpcheck.torch.check(lambda x: (x.sin(), {"lost": x.detach()}), torch.ones(3))


def test_torch_passes_on_an_exception_in_the_backward():
    with pytest.raises(TypeError):
        vjpcheck.torch.check(Cube, torch.ones(3), None)


def test_emitter_speaks_the_protocol(monkeypatch, capsys):
    emitter = vjpcheck.Emitter()

    @emitter.op(n=range(1, 41), ceil=[True, False])
    def pool(n, ceil):
        print("chatter")
        if ceil:
            raise vjpcheck.Skip("no ceil")
        return f"forward {n}", "backward"

    requests = [json.dumps({"op": "pool", "params": {"n": 7, "ceil": ceil}}) for ceil in (False, True)]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(requests)))
    emitter.serve()
    assert [json.loads(line) for line in capsys.readouterr().out.splitlines()] == [
        {"protocol": 1, "ops": {"pool": {"n": {"min": 1, "max": 40}, "ceil": {"choices": [True, False]}}}},
        {"forward": "forward 7", "backward": "backward"},
        {"skip": "no ceil"},
    ]
