"""Checks a PyTorch function's backward, custom `autograd.Function`s included, as a compiled kernel in f64."""

import ctypes
import json
from collections.abc import Callable, Sequence
from typing import Any

import torch

from vjpcheck import library
from vjpcheck.outcome import CheckError, Report, conclude


def _is_float(value: Any) -> bool:
    if isinstance(value, torch.Tensor) and value.is_complex():
        raise CheckError("complex numbers cannot be checked")
    return isinstance(value, torch.Tensor) and bool(value.is_floating_point())


def _dense(tensor: Any) -> Any:
    return tensor.detach().to_dense().to("cpu", torch.float64).resolve_neg().contiguous()


def _load(address: int, like: Any) -> Any:
    tensor = torch.empty(like.shape, dtype=torch.float64)
    ctypes.memmove(tensor.data_ptr(), address, tensor.nbytes)
    return tensor.to(like.device)


def _store(addresses: Any, tensors: Sequence[Any], likes: Sequence[Any]) -> None:
    if [tensor.shape for tensor in tensors] != [like.shape for like in likes]:
        raise CheckError("the shapes of the results change with the values of the arguments")
    for i, tensor in enumerate(map(_dense, tensors)):
        ctypes.memmove(addresses[i], tensor.data_ptr(), tensor.nbytes)


def _describe(slots: Any, tensors: Sequence[Any]) -> int:
    if not 0 < len(tensors) <= library.MAX_TENSORS or any(t.dim() > library.MAX_RANK for t in tensors):
        raise CheckError(
            f"f must take and return 1 to {library.MAX_TENSORS} float tensors of rank <= {library.MAX_RANK}"
        )
    for slot, tensor in zip(slots, tensors, strict=False):
        slot.rank = tensor.dim()
        slot.shape[: tensor.dim()] = list(tensor.shape)
    return len(tensors)


class _Calls:
    """The kernel's two callbacks, and the autograd graph that the first leaves for the second."""

    def __init__(self, f: Callable[..., Any], args: Sequence[Any]) -> None:
        floats = [i for i, arg in enumerate(args) if _is_float(arg)]
        self.f, self.args = f, args
        self.places = [i for i in floats if args[i].requires_grad] or floats
        self.error: BaseException | None = None
        self.refusal: Exception | None = None
        self.run([args[i].detach().double() for i in self.places])
        self.first_results = self.results

    def run(self, inputs: list[Any]) -> None:
        self.inputs = [tensor.requires_grad_() for tensor in inputs]
        args = [arg.detach().double().clone() if _is_float(arg) else arg for arg in self.args]
        for place, tensor in zip(self.places, self.inputs, strict=True):
            args[place] = tensor.clone()  # f may write into it, which a leaf forbids
        result = self.f(*args)
        # A result that is left out would go unchecked, so nested ones are found too.
        self.results = [leaf for leaf in torch.utils._pytree.tree_leaves(result) if _is_float(leaf)]

    def forward(self, inputs: Any, outputs: Any) -> None:
        self.run([_load(inputs[i], like) for i, like in enumerate(self.inputs)])
        _store(outputs, self.results, self.first_results)

    def backward(self, _inputs: Any, _outputs: Any, cotangents: Any, gradients: Any) -> None:
        live = [
            (y, _load(cotangents[i], y).to(y.dtype)) for i, y in enumerate(self.results) if y.requires_grad
        ]
        found: Sequence[Any] = [None] * len(self.inputs)
        if live:
            results, weights = zip(*live, strict=True)
            found = torch.autograd.grad(results, self.inputs, weights, retain_graph=True, allow_unused=True)
        claimed = [
            torch.zeros_like(x) if dx is None else dx for x, dx in zip(self.inputs, found, strict=True)
        ]
        _store(gradients, claimed, self.inputs)

    def guarded(self, call: Callable[..., None], may_refuse: bool) -> Callable[..., int]:
        """An exception cannot cross C, so it is kept. One in the forward marks a point as outside."""

        def callback(_context: Any, *buffers: Any) -> int:
            try:
                if self.error is None:
                    call(*buffers)
            except BaseException as error:
                if may_refuse and isinstance(error, Exception):
                    self.refusal = self.refusal or error
                    return 1
                self.error = error
            return int(self.error is not None)

        return callback


def check(f: Any, *args: Any, seed: int = 1, edges: bool | None = None, at_values: bool = False) -> Report:
    """Checks the gradient of each tensor in `args` that requires one, or of every float tensor if none does.

    `f` is a callable or an `autograd.Function`. Checked tensors give only their shapes, unless `at_values`.
    Returns the report, or raises.
    """
    __tracebackhide__ = True
    native = library.load()
    summary, document = library.Summary(), ctypes.c_char_p()
    with torch.enable_grad():
        is_function = isinstance(f, type) and issubclass(f, torch.autograd.Function)
        calls = _Calls(f.apply if is_function else f, args)
        given = [_dense(args[i]) for i in calls.places]
        kernel = library.Kernel()
        kernel.input_count = _describe(kernel.inputs, given)
        kernel.output_count = _describe(kernel.outputs, calls.results)
        for slot, place, tensor in zip(kernel.inputs, calls.places, given, strict=False):
            slot.name = f"args[{place}]".encode()
            slot.values = tensor.data_ptr() if at_values else None
        kernel.forward = library.Forward(calls.guarded(calls.forward, may_refuse=True))
        kernel.backward = library.Backward(calls.guarded(calls.backward, may_refuse=False))
        native.vjpcheck_check_kernel(
            *map(
                ctypes.byref,
                (kernel, library.Options(seed, {None: 0, True: 1, False: -1}[edges]), summary, document),
            )
        )
    report: Report = json.loads(document.value or b"{}")
    native.vjpcheck_free(document)
    if calls.error:
        raise calls.error
    if calls.refusal and report["verdict"] == "inconclusive":
        raise calls.refusal
    return conclude(summary.verdict, summary.message.decode(errors="replace"), report)
