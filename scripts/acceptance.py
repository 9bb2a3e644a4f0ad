"""Checks vjpcheck against the reference graphs, whose verdicts are known. Too slow for `make check`."""

import argparse
import csv
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Case = dict[str, Any]
SEEDS = range(1, 11)
# The other rows marked `edge` are differentiable there, and fail by default.
TRUE_KINKS = {"maxpool_ties"}


@dataclass(frozen=True)
class Setup:
    program: str
    graphs: Path
    scratch: Path

    def cases(self, *words: str | Path) -> list[Case]:
        command = [self.program, *map(str, words), "--json", "-"]
        return list(json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["cases"])

    def succeeds(self, *words: str | Path) -> bool:
        return (
            subprocess.run([self.program, *map(str, words)], capture_output=True, check=False).returncode == 0
        )


def labelled_rows(folder: Path) -> Iterator[tuple[Path, dict[str, str]]]:
    with (folder / "expected.tsv").open() as table:
        for row in csv.DictReader(table, delimiter="\t"):
            single = folder / f"{row['name']}.mlir"
            yield (single if single.exists() else folder / f"{row['name']}.fwd.mlir"), row


def agrees(case: Case, row: dict[str, str]) -> bool:
    wrong = ",".join(str(g["index"]) for g in case["gradients"] if g["verdict"] == "fail") or "-"
    if row["verdict"] == "edge":
        return bool(case["verdict"] == ("pass" if row["name"] in TRUE_KINKS else "fail"))
    return case["verdict"] == row["verdict"] and row.get("wrong_inputs", wrong) == wrong


def bridges(s: Setup) -> Iterator[tuple[str, bool]]:
    """Every bridge passes 1,000 cases on ten seeds."""
    for seed in SEEDS:
        yield f"seed {seed}", s.succeeds("bridges", "--cases", "1000", "--seed", str(seed))


def labels(s: Setup) -> Iterator[tuple[str, bool]]:
    """Each labelled graph gets its verdict and its wrong inputs, on ten seeds."""
    for folder in ("pairs", "enzyme", "flax", "lean4-mlir"):
        for path, row in labelled_rows(s.graphs / folder):
            for seed in SEEDS:
                yield f"{path.name}, seed {seed}", agrees(s.cases("check", path, "--seed", str(seed))[0], row)


def twins(s: Setup, kind: str) -> Iterator[tuple[str, bool]]:
    allowed = {"not-pass": {"fail", "inconclusive"}, "not-fail": {"pass", "inconclusive"}}
    folder = s.graphs.parent / "cases" / kind
    with (folder / "cases.tsv").open() as table:
        for row in csv.DictReader(table, delimiter="\t"):
            command, name, *options = row["command"].split()
            for seed in SEEDS:
                verdict = s.cases(command, folder / name, *options, "--seed", str(seed))[0]["verdict"]
                yield f"{row['name']}, seed {seed}", verdict in allowed.get(row["verdict"], {row["verdict"]})


def power(s: Setup) -> Iterator[tuple[str, bool]]:
    """Faults that drawn points miss, or that a tolerance hides, and their right twins, on ten seeds."""
    return twins(s, "power")


def steps(s: Setup) -> Iterator[tuple[str, bool]]:
    """Train steps with factors that depend on the data, unusual optimizers and other forms, on ten seeds."""
    return twins(s, "steps")


def accuracy(s: Setup) -> Iterator[tuple[str, bool]]:
    """Backwards that are right over the reals and wrong in their types, and their twins, on ten seeds."""
    return twins(s, "accuracy")


def optimizers(s: Setup) -> Iterator[tuple[str, bool]]:
    """Under each optimizer of optax a right step passes. None may fail, and a planted fault is named."""
    import optimizer_steps

    folder = Path(os.environ.get("OPTIMIZERS", s.scratch / "optimizers"))
    unread = 0
    for right, wrong in optimizer_steps.export_all(folder):
        passed, failed = s.cases("check", right)[0], s.cases("check", wrong)[0]
        if passed["verdict"] == "fail":
            raise SystemExit(f"FALSE ALARM on {right.name}: {passed['message']}")
        unread += failed["verdict"] == "error"
        named = optimizer_steps.faulty_line(wrong) in failed.get("fault", {}).get("lines", [])
        if failed["verdict"] != "error" and not (failed["verdict"] == "fail" and named):
            raise SystemExit(f"MISSED the fault in {wrong.name}: {failed['message']}")
        yield f"{right.stem}: {passed['verdict']}: {passed['message']}", passed["verdict"] == "pass"
    print(f"{unread} steps with a fault cannot be read; all others fail, with the line among the suspects")


def edges(s: Setup) -> Iterator[tuple[str, bool]]:
    """Under --edges the rows marked `edge` fail, and the right pairs still pass."""
    for path, row in labelled_rows(s.graphs / "pairs"):
        for seed in SEEDS:
            verdict = s.cases("check", path, "--edges", "--seed", str(seed))[0]["verdict"]
            yield f"{path.name}, seed {seed}", verdict == ("pass" if row["verdict"] == "pass" else "fail")


def programs(s: Setup) -> Iterator[tuple[str, bool]]:
    """StableHLO's own test programs pass their check calls."""
    for path in sorted((s.graphs / "stablehlo").glob("*.mlir")):
        yield path.name, s.succeeds("run", path)


def emitted(s: Setup) -> Iterator[tuple[str, bool]]:
    """`emit` writes a backward for each forward, and XLA compiles it."""
    from jax.extend import backend

    cpu = backend.get_backend("cpu")
    output = s.scratch / "backward.mlir"
    for path in sorted(s.graphs.glob("*/*.fwd.mlir")):
        written = s.succeeds("emit", path, "-o", output)
        yield path.name, written and cpu.compile_and_load(output.read_text(), cpu.devices()[:1]) is not None


FAULTS = (
    (r"stablehlo\.add (%\w+, %\w+ :)", r"stablehlo.subtract \1"),
    (r"stablehlo\.subtract", "stablehlo.add"),
    (r"stablehlo\.multiply", "stablehlo.add"),
    (r"stablehlo\.divide", "stablehlo.multiply"),
    (r"(stablehlo\.(?:subtract|divide)) (%\w+), (%\w+)", r"\1 \3, \2"),
    (r"(stablehlo\.multiply) (%\w+), %\w+", r"\1 \2, \2"),
    (r"stablehlo\.rsqrt", "stablehlo.sqrt"),
    (r"compare GT", "compare LT"),
    (r"(stablehlo\.select %\w+), (%\w+), (%\w+)", r"\1, \3, \2"),
    (r"(stablehlo\.reverse %\w+), dims = \[2, 3\]", r"\1, dims = [2]"),
    (r"dims = \[1, 0, 2, 3\]", "dims = [1, 0, 3, 2]"),
    (r"dense<(\d+)\.0>", r"dense<\1.5>"),
    (r"dense<1\.0e-05>", "dense<1.0e-03>"),
    (r"applies stablehlo\.add", "applies stablehlo.maximum"),
)


def planted_faults(lines: list[str]) -> list[tuple[int, str]]:
    """One-line edits after the loss, other than in Adam's own arithmetic."""
    optimizer = {"%lr", "%b1", "%ob1", "%b2", "%ob2", "%eps", "%wd", "%bc1", "%bc2"}
    start = next(i for i, line in enumerate(lines) if line.strip().startswith("%loss ="))
    edits = []
    for i, line in enumerate(lines[start + 1 :], start + 1):
        names = re.findall(r"%\w+", line)
        squares = (
            len(names) == 3 and names[1] == names[2] and any(n in lines[i - 1] for n in optimizer | {"v :"})
        )
        if optimizer.intersection(names) or squares:
            optimizer.add(names[0])
        elif names:
            edits += [(i, re.sub(old, new, line, count=1)) for old, new in FAULTS if re.search(old, line)]
    return edits


def located(s: Setup) -> Iterator[tuple[str, bool]]:
    """A planted line is among the at most 25 suspects. Passes at 95%."""
    lines = (s.graphs / "lean4-mlir" / "cifar8_bn_adam_train_step.mlir").read_text().splitlines()
    path = s.scratch / "faulty.mlir"
    for i, edited in random.Random(0).sample(planted_faults(lines), 150):
        path.write_text("\n".join([*lines[:i], edited, *lines[i + 1 :]]))
        case = s.cases("check", path)[0]
        suspects = case.get("fault", {}).get("lines", [])
        # An edit that leaves every gradient right, such as one to a sum that is zero anyway, is no fault.
        if case["verdict"] != "pass":
            yield f"line {i + 1}: {edited.strip()[:70]}", i + 1 in suspects and len(suspects) <= 25


def large(s: Setup) -> Iterator[tuple[str, bool]]:
    """The large steps get their verdicts, and --same-forward tells the two inference graphs apart."""
    folder = s.graphs / "lean4-mlir" / "large"
    for path, row in labelled_rows(folder):
        yield path.name, agrees(s.cases("check", path)[0], row)
    for name, verdict in (("resnet34_fwd", "pass"), ("resnet34_other_bn_fwd", "fail")):
        found = s.cases(
            "check", folder / "resnet34_train_step.mlir", "--same-forward", folder / f"{name}.mlir"
        )
        yield name, [case["verdict"] for case in found] == ["pass", verdict]


def functions(s: Setup) -> Iterator[tuple[str, bool]]:
    """Random JAX functions pass with JAX's own backward, unless running JAX shows why one cannot."""
    import random_functions

    first = int(os.environ.get("FIRST_FUNCTION", 0))
    folder, saved = Path(os.environ.get("FUNCTIONS", s.scratch / "functions")), s.scratch / "saved"
    folder.mkdir(exist_ok=True)
    for number in range(first, first + 3000):
        if not (folder / f"{number}.bwd.mlir").exists():
            random_functions.export(number, folder)

    def confirmed(number: int) -> str | None:
        points = sorted(saved.glob(f"{number}-*/"))
        return next(filter(None, (random_functions.confirm_failure(number, at) for at in points)), None)

    excused: Counter[str] = Counter()
    for case in s.cases("check", folder, "--corpus", saved):
        number = int(Path(case["name"]).name)
        if case["verdict"] == "fail":
            shown = confirmed(number)
            # XLA flushes subnormals to zero, which can hide an overflow at one point and not at the next.
            for seed in range(2, 5):
                if not shown:
                    s.cases("check", folder / f"{number}.fwd.mlir", "--corpus", saved, "--seed", str(seed))
                    shown = confirmed(number)
            excused[
                f"fail, and JAX's gradient {shown}" if shown else f"FALSE ALARM on function {number}"
            ] += 1
        elif case["verdict"] == "inconclusive" and not random_functions.is_ever_finite(number):
            excused["are inconclusive, and JAX has no finite point either"] += 1
        else:
            yield f"function {number}: {case['verdict']}: {case['message']}", case["verdict"] == "pass"
    for why, count in excused.items():
        print(f"{count} {why}")
    if any(why.startswith("FALSE ALARM") for why in excused):
        raise SystemExit(1)


SUITES: dict[str, tuple[Callable[[Setup], Iterator[tuple[str, bool]]], float]] = {
    suite.__name__: (suite, {"located": 0.95, "functions": 0.995, "optimizers": 0.9}.get(suite.__name__, 1.0))
    for suite in (
        bridges,
        labels,
        power,
        steps,
        accuracy,
        optimizers,
        edges,
        programs,
        emitted,
        located,
        large,
        functions,
    )
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("shared", type=Path)
    parser.add_argument("suites", nargs="*", help=f"of {', '.join(SUITES)} (default: all)")
    args = parser.parse_args()
    if not (args.shared / "graphs").is_dir():
        print(f"skipped: {args.shared / 'graphs'} is not there")
        return 0
    good = True
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.suites or SUITES:
            suite, needed = SUITES[name]
            results = list(suite(Setup(args.program, args.shared / "graphs", Path(scratch))))
            missed = [what for what, held in results if not held]
            print(
                f"{name}: {len(results) - len(missed)} of {len(results)}",
                *missed,
                sep="\n  missed ",
                flush=True,
            )
            good &= bool(results) and len(missed) <= (1 - needed) * len(results)
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
