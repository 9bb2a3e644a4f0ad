"""Serves Python functions to `vjpcheck fuzz --emitter`."""

import contextlib
import json
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, TextIO, TypeVar

Lowering = TypeVar("Lowering", bound=Callable[..., tuple[str, str]])


class Skip(Exception):
    """Raised by a lowering, with the reason, for parameters that it does not take."""


def _domain(values: Sequence[Any]) -> dict[str, Any]:
    if isinstance(values, str) or not values:
        raise ValueError(f"a parameter needs a range or a list of choices, not {values!r}")
    if isinstance(values, range) and values.step == 1:
        return {"min": values[0], "max": values[-1]}
    return {"choices": list(values)}


def _take_streams() -> tuple[TextIO, TextIO]:
    """Keeps standard input and output from the libraries and programs that a lowering uses."""
    if sys.stdout is not sys.__stdout__:
        return sys.stdin, sys.stdout
    requests, answers = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, answers


class Emitter:
    def __init__(self) -> None:
        self._lowerings: dict[str, Callable[..., tuple[str, str]]] = {}
        self._domains: dict[str, dict[str, Any]] = {}

    def op(self, /, **parameters: Sequence[Any]) -> Callable[[Lowering], Lowering]:
        """Registers a function from these parameters to the StableHLO of a forward and of its backward."""

        def register(lowering: Lowering) -> Lowering:
            self._lowerings[lowering.__name__] = lowering
            self._domains[lowering.__name__] = {name: _domain(values) for name, values in parameters.items()}
            return lowering

        return register

    def _answer(self, request: dict[str, Any]) -> dict[str, str]:
        try:
            # Standard output belongs to the protocol.
            with contextlib.redirect_stdout(sys.stderr):
                forward, backward = self._lowerings[request["op"]](**request["params"])
        except Skip as skip:
            return {"skip": str(skip)}
        return {"forward": forward, "backward": backward}

    def serve(self) -> None:
        """Answers requests until standard input ends. Any exception but `Skip` ends the emitter."""
        requests, answers = _take_streams()
        print(json.dumps({"protocol": 1, "ops": self._domains}), file=answers, flush=True)
        for line in requests:
            print(json.dumps(self._answer(json.loads(line))), file=answers, flush=True)
