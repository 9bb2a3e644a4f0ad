"""An emitter for `vjpcheck fuzz --emitter "python3 examples/emitter.py"`."""

import json
import sys
from typing import Any


def pair(x: str, y: str, forward: str, backward: str) -> dict[str, str]:
    return {
        "forward": f"func.func @main(%x: {x}) -> {y} {{\n{forward}\nreturn %y : {y}\n}}",
        "backward": f"func.func @main(%x: {x}, %dy: {y}) -> {x} {{\n{backward}\nreturn %dx : {x}\n}}",
    }


def subsample(n: int, stride: int, start: int) -> dict[str, str]:
    """x[start::stride]. The backward puts the cotangent back between zeros."""
    if start >= n:
        return {"skip": "nothing is left"}
    kept = len(range(start, n, stride))
    x, y = f"tensor<{n}xf32>", f"tensor<{kept}xf32>"
    high = n - start - (kept - 1) * stride - 1
    return pair(
        x,
        y,
        f"%y = stablehlo.slice %x [{start}:{n}:{stride}] : ({x}) -> {y}",
        "%zero = stablehlo.constant dense<0.0> : tensor<f32>\n"
        f"%dx = stablehlo.pad %dy, %zero, low = [{start}], high = [{high}], interior = [{stride - 1}]"
        f" : ({y}, tensor<f32>) -> {x}",
    )


def relu(n: int) -> dict[str, str]:
    t, mask = f"tensor<{n}xf32>", f"tensor<{n}xi1>"
    zero = f"%zero = stablehlo.constant dense<0.0> : {t}\n"
    return pair(
        t,
        t,
        f"{zero}%y = stablehlo.maximum %x, %zero : {t}",
        f"{zero}%on = stablehlo.compare GT, %x, %zero : ({t}, {t}) -> {mask}\n"
        f"%dx = stablehlo.select %on, %dy, %zero : {mask}, {t}",
    )


OPS: dict[str, Any] = {
    "subsample": {
        "n": {"min": 1, "max": 40},
        "stride": {"choices": [1, 2, 3]},
        "start": {"min": 0, "max": 3},
    },
    "relu": {},  # claims the built-in: its parameters, and its definition
}

print(json.dumps({"protocol": 1, "ops": OPS}), flush=True)
for line in sys.stdin:
    request = json.loads(line)
    params = request["params"]
    print(json.dumps(relu(**params) if request["op"] == "relu" else subsample(**params)), flush=True)
