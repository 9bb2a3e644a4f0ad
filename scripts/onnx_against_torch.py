"""Compares vjpcheck's values and gradients of exported models with PyTorch's: SCRIPT VJPCHECK"""

import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import nn
from torch.nn import functional

# The models are float32, as exports are, so the results are written in that type.
TOLERANCE = 1e-6


def wrapped(function: Callable[[Any], Any]) -> Any:
    return type("Wrapped", (nn.Module,), {"forward": lambda _, x: function(x)})()


def models() -> dict[str, tuple[list[Any], tuple[int, ...]]]:
    labels = torch.tensor([2, -100, 0])
    return {
        "mlp": ([nn.Linear(6, 8), nn.ReLU(), nn.Linear(8, 4), nn.Softmax(1)], (3, 6)),
        "cnn": (
            [
                nn.Conv2d(4, 6, 3, 2, 1, groups=2),
                nn.BatchNorm2d(6),
                nn.ReLU6(),
                nn.MaxPool2d(2),
                nn.Flatten(),
            ],
            (2, 4, 9, 9),
        ),
        "conv3d": ([nn.Conv3d(2, 3, 2, dilation=2), nn.Softplus(), nn.AdaptiveAvgPool3d(1)], (1, 2, 4, 4, 5)),
        "decoder": (
            [nn.ConvTranspose2d(4, 6, 3, 2, 1, 1, groups=2), nn.InstanceNorm2d(6, affine=True), nn.PReLU(6)],
            (2, 4, 3, 3),
        ),
        "pools": (
            [nn.AvgPool2d(3, 2, 1, ceil_mode=True), nn.AvgPool2d(2, 1, 1, count_include_pad=False), nn.ELU()],
            (1, 2, 8, 7),
        ),
        "resize": (
            [
                nn.Upsample(scale_factor=2, mode="bilinear"),
                nn.ReflectionPad2d(2),
                nn.Upsample(size=(13, 9), mode="bicubic", align_corners=True),
                nn.Upsample(scale_factor=2),
            ],
            (1, 2, 3, 4),
        ),
        "encoder": ([nn.TransformerEncoderLayer(8, 2, 16, 0.0, "gelu", batch_first=True)], (2, 5, 8)),
        "activations": ([nn.Linear(5, 8), nn.Mish(), nn.GLU(), nn.Hardswish(), nn.GELU("tanh")], (3, 5)),
        "loss": ([nn.Linear(5, 4), wrapped(lambda z: functional.cross_entropy(z, labels))], (3, 5)),
        "indexing": (
            [
                wrapped(
                    lambda x: torch.einsum("bi,bj->ij", x[:, [3, 0, 3]], x.flip(1)[:, ::2]).cumsum(0).tril()
                )
            ],
            (3, 5),
        ),
    }


def run(graph: Path, inputs: list[Any]) -> list[Any]:
    folder = Path(tempfile.mkdtemp(dir=graph.parent))
    options = []
    for i, tensor in enumerate(inputs):
        np.save(folder / f"in{i}.npy", tensor.detach().numpy())
        options.append(f"--input={i}={folder}/in{i}.npy")
    subprocess.run(
        [sys.argv[1], "run", graph, "--output", folder, *options], check=True, stdout=subprocess.PIPE
    )
    return [np.load(path) for path in sorted(folder.glob("[0-9]*.npy"), key=lambda p: int(p.stem))]


def worst_error(model: Any, shape: tuple[int, ...], folder: Path) -> float:
    """The worst element's error over its tensor's largest entry, among the output and all gradients."""
    # The exporter merges equal weights, and fresh layers have many.
    for tensor in model.state_dict().values():
        if tensor.is_floating_point():
            tensor.add_(0.2 * torch.rand_like(tensor))
    x = torch.randn(shape)
    forward, backward = folder / "model.onnx", folder / "backward.mlir"
    torch.onnx.export(model, (x,), forward, dynamo=False, opset_version=20, do_constant_folding=False)
    subprocess.run([sys.argv[1], "emit", forward, "--parameters", "-o", backward], check=True)

    state = model.double().state_dict()
    weights = {t.name: state[t.name] for t in onnx.load(forward).graph.initializer}
    # Autograd gives running statistics no gradient.
    wanted = [True] + [name in dict(model.named_parameters()) for name in weights]
    inputs = [t.requires_grad_(w) for t, w in zip([x.double(), *weights.values()], wanted, strict=True)]
    y = torch.func.functional_call(model, weights, (inputs[0],))
    dy = torch.randn_like(y)
    expected = [y.detach(), *torch.autograd.grad(y, [t for t in inputs if t.requires_grad], dy)]
    gradients = run(backward, [*inputs, dy])
    got = run(forward, [x]) + [g for g, w in zip(gradients, wanted, strict=True) if w]
    # A bias before a normalization has a gradient of zero, up to rounding.
    pairs = zip(got, (t.numpy() for t in expected), strict=True)
    return float(np.max([np.abs(a - b).max() / max(np.abs(b).max(), 1e-6) for a, b in pairs]))


def main() -> int:
    warnings.simplefilter("ignore")
    torch.manual_seed(1)
    torch.set_num_threads(1)
    failures = 0
    for name, (layers, shape) in models().items():
        with tempfile.TemporaryDirectory() as folder:
            error = worst_error(nn.Sequential(*layers).eval(), shape, Path(folder))
        failures += not error <= TOLERANCE
        print(f"{'pass' if error <= TOLERANCE else 'FAIL'}  {name:12} worst error {error:.1e}")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
