"""Times vjpcheck and its peers on the same work, and prints the ratios and peak memory as Markdown."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

# These slow a current BLAS down, and are only set to protect old ones.
ENVIRONMENT = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}

# The shapes of gradcheck_peers.py's small cases.
SMALL = {
    "dense": "batch=4 inputs=16 outputs=12",
    "relu": "n=64",
    "conv": "batch=1 channels=2 height=8 width=8 filters=3 kernel_height=3 kernel_width=3",
    "maxpool": "batch=1 channels=2 height=8 width=8",
    "batchnorm": "batch=4 channels=3 n=16",
    "softmax": "batch=4 classes=10",
    "mlp": "batch=4 d0=16 d1=16 d2=16 d3=10",
}


@dataclass(frozen=True)
class Run:
    seconds: float
    gigabytes: float
    output: str


def run(*words: str | Path) -> Run:
    """One whole process, which must succeed."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, words)), stdout=output, env=ENVIRONMENT)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        if process.returncode != 0:
            sys.exit(f"{' '.join(map(str, words))} exited with {process.returncode}:\n{output.read()}")
        return Run(seconds, usage.ru_maxrss * 1024 / 1e9, output.read())


def median_run(repeats: int, *words: str | Path) -> Run:
    return sorted((run(*words) for _ in range(repeats)), key=lambda r: r.seconds)[repeats // 2]


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def small(program: str, shared: Path) -> None:
    """A fresh graph for every check, on one thread, start-up included."""
    for oracle, peer, cases in (("probe", "torch-fast", 20000), ("jacobian", "torch-slow", 2000)):
        peers = run(
            sys.executable, shared / "peers" / "gradcheck_peers.py", "throughput", peer, "--cases", *SMALL
        )
        times = json.loads(peers.output)["cases"]
        header(f"`--oracle {oracle}`", "vjpcheck, us", f"{peer}, us", "Ratio")
        ratios = []
        for name, sizes in SMALL.items():
            pinned = [f"--param={size}" for size in sizes.split()]
            ours = run(
                program, "bridges", name, f"--oracle={oracle}", f"--cases={cases}", "--jobs=1", *pinned
            )
            theirs = times[name]["repeated"]["median_s"]
            ratios.append(theirs * cases / ours.seconds)
            row(name, f"{ours.seconds / cases * 1e6:.1f}", f"{theirs * 1e6:.0f}", f"{ratios[-1]:.0f}x")
        row("geometric mean", "", "", f"{statistics.geometric_mean(ratios):.0f}x")


def against_torch(program: str, shared: Path, names: list[str], repeats: int) -> None:
    """Our whole process against the peer's own timer, which leaves out its start-up and parsing."""
    header("Train step", "vjpcheck, s", "GB", "PyTorch f64, s", "GB", "Ratio")
    for name in names:
        path = shared / "graphs" / "lean4-mlir" / f"{name}_train_step.mlir"
        ours = median_run(repeats, program, "check", path)
        peers = [run(sys.executable, shared / "peers" / "torch_step.py", path) for _ in range(repeats)]
        theirs = statistics.median(json.loads(peer.output)["total_s"] for peer in peers)
        row(
            path.stem,
            f"{ours.seconds:.2f}",
            f"{ours.gigabytes:.2f}",
            theirs,
            f"{peers[0].gigabytes:.2f}",
            f"{theirs / ours.seconds:.1f}x",
        )


def steps(program: str, shared: Path) -> None:
    against_torch(program, shared, ["cnn", "cifar8_bn_adam"], 5)


def large(program: str, shared: Path) -> None:
    against_torch(program, shared, ["large/resnet34_adam", "large/vit_adam", "large/mobilenetv2_adam"], 1)


def memory(program: str, shared: Path) -> None:
    header("Train step", "Options", "vjpcheck, s", "GB")
    for name, options in (
        ("resnet50_adam", []),
        ("convnext_adam", []),
        ("resnet34in_mom256", ["--memory=16G"]),
    ):
        ours = run(
            program, "check", shared / "graphs" / "lean4-mlir" / "large" / f"{name}_train_step.mlir", *options
        )
        row(name, " ".join(options), f"{ours.seconds:.1f}", f"{ours.gigabytes:.2f}")


def reading(program: str, shared: Path) -> None:
    """`run` with no inputs reads and verifies the whole file, then stops for want of them."""
    path = shared / "graphs" / "lean4-mlir" / "large" / "resnet50_adam_train_step.mlir"
    reads = median_run(21, "sh", "-c", '"$0" run "$1" 2>&1 | grep -q "needs a value"', program, path)
    starts = median_run(21, "sh", "-c", '"$0" --version | grep -q vjpcheck', program)
    header("Reading", "MB", "ms", "Start-up besides, ms")
    row(
        path.stem,
        f"{path.stat().st_size / 1e6:.2f}",
        f"{(reads.seconds - starts.seconds) * 1e3:.1f}",
        f"{starts.seconds * 1e3:.1f}",
    )


def main() -> None:
    parts = {part.__name__: part for part in (small, reading, steps, large, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("shared", type=Path)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)} (default: all)")
    args = parser.parse_args()
    if not (args.shared / "peers").is_dir():
        print(f"skipped: {args.shared / 'peers'} is not there")
        return
    for name in args.parts or parts:
        parts[name](args.program, args.shared)


if __name__ == "__main__":
    main()
