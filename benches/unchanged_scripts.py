"""Times 17 everyday calls and loops of small ones, plainly and under `python -m hybla`.

Each mode gets a process of its own. Each large call runs once, and every result is checked.
A mode's times replace its old ones in the JSON file, so modes can run separately.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import time
import timeit
from pathlib import Path
from typing import Any, TypeAlias

Times: TypeAlias = dict[str, float]
# For each mode, the seconds of its "large" and its "small" calls.
Results: TypeAlias = dict[str, dict[str, Times]]

MODES = {"plain": "Plain", "gpu": "Hybla", "cpu": "Hybla, no GPU"}
SMALL_ORDERS = (4, 16, 64)
LARGEST_ERROR = 1e-8
# OpenBLAS's threads spin for a while after a check, and would slow the next call.
SETTLE_SECONDS = 0.2


def measure(mode: str, scale: float, only: list[str] | None) -> None:
    """Prints a line of JSON for each time, so that those before a failure are kept."""
    import everyday_calls as calls

    def record(kind: str, name: str, seconds: float, error: float) -> None:
        if error <= LARGEST_ERROR:
            print(json.dumps([kind, name, seconds]), flush=True)
        else:
            wrong.append(f"{name} has an error of {error:.1e}")

    wrong: list[str] = []
    if mode != "plain":
        import hybla

        report = hybla.default_runtime().warm_up()
        if mode == "gpu" and len(report.executors) == 1:
            sys.exit(f"there is no GPU: {report.fallback}")
    for name, (prepare, lengths) in calls.CALLS.items():
        if only is not None and name not in only:
            continue
        sizes = [max(8, round(length * scale)) for length in lengths]
        try:
            work, check = prepare(*sizes)
        except ModuleNotFoundError as missing:
            print(f"{name} is skipped: {missing}", file=sys.stderr)
            continue
        time.sleep(SETTLE_SECONDS)
        started = time.perf_counter()
        result = work()
        seconds = time.perf_counter() - started
        record("large", f"{name}, {' × '.join(map(str, sizes))}", seconds, check(result))
        del work, check, result
    for name in calls.SMALL_CALLS if only is None or "small" in only else []:
        for order in SMALL_ORDERS:
            work, check = calls.CALLS[name][0](order)
            error, loops = check(work()), math.ceil(0.002 / timeit.timeit(work, number=1))
            seconds = min(timeit.repeat(work, number=loops, repeat=20)) / loops
            record("small", f"{name}, {order}", seconds, error)
    sys.exit("; ".join(wrong) or None)


def run(mode: str, options: list[str]) -> tuple[dict[str, Times], bool]:
    """The times, and whether all went well."""
    runner = [] if mode == "plain" else ["-m", "hybla", "--report"]
    command = [sys.executable, *runner, __file__, *options, "--child", mode]
    variables = os.environ | ({"HYBLA_DEVICES": "cpu"} if mode == "cpu" else {})
    times: dict[str, Times] = {"large": {}, "small": {}}
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as child:
        for line in child.stdout or []:
            kind, name, seconds = json.loads(line)
            times[kind][name] = seconds
            if kind == "large":
                print(f"{mode}: {name}: {seconds:.3f} s", file=sys.stderr)
    return times, child.returncode == 0


def gains(results: Results, mode: str) -> Times:
    plain = results.get("plain", {}).get("large", {}) if mode != "plain" else {}
    return {
        name: plain[name] / own for name, own in results[mode]["large"].items() if name in plain
    }


def overall(results: Results, mode: str) -> tuple[float, float]:
    """The geometric mean of the gains, and the gain in total time."""
    each = gains(results, mode)
    plain, own = (sum(results[m]["large"][name] for name in each) for m in ("plain", mode))
    return statistics.geometric_mean(each.values()), plain / own


def print_table(results: Results, kind: str) -> None:
    modes = [mode for mode in MODES if results.get(mode, {}).get(kind)]
    if not modes:
        return
    plain = results.get("plain", {}).get(kind, {})

    def cell(mode: str, name: str) -> str:
        if (seconds := results[mode][kind].get(name)) is None:
            return ""
        text = f"{seconds:.3f}" if kind == "large" else f"{1e6 * seconds:.2f}"
        if mode == "plain" or name not in plain:
            return text
        if kind == "large":
            return f"{text}, {plain[name] / seconds:.1f}×"
        return f"{text}, {1e6 * (seconds - plain[name]):+.2f}"

    names = dict.fromkeys(name for mode in modes for name in results[mode][kind])
    rows = [["Seconds" if kind == "large" else "Microseconds", *(MODES[mode] for mode in modes)]]
    rows += [["---"] + ["--:"] * len(modes)]
    rows += [[name, *(cell(mode, name) for mode in modes)] for name in names]
    if kind == "large" and plain:
        for place, label in enumerate(["Gain, geometric mean", "Gain in total time"]):
            cells = (
                f"{overall(results, m)[place]:.1f}×" if gains(results, m) else "" for m in modes
            )
            rows.append([label, *cells])
    print("".join(f"| {' | '.join(row)} |\n" for row in rows))


def chart(results: Results) -> str:
    """A bar for each call's gain, with the GPU if that was measured."""
    mode = "gpu" if "gpu" in results else "cpu"
    if mode not in results or not gains(results, mode):
        sys.exit("a chart needs the same calls in the plain mode and in another")
    bars = sorted(gains(results, mode).items(), key=lambda item: -item[1])
    left, step, top, unit = 270, 22, 44, 400 / bars[0][1]
    title = "Times as fast under python -m hybla" + (", with no GPU" if mode == "cpu" else "")
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" font-family="sans-serif" font-size="13"',
        f' width="730" height="{top + step * len(bars) + 10}" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="10" y="24" font-weight="bold">{title}:',
        f" {overall(results, mode)[0]:.1f}× in the geometric mean</text>",
    ]
    for place, (name, gain) in enumerate(bars):
        y, width = top + step * place, gain * unit
        parts += [
            f'<text x="{left - 8}" y="{y + 13}" text-anchor="end">{name}</text>',
            f'<rect x="{left}" y="{y}" width="{width:.1f}" height="16" fill="#2a6fb0"/>',
            f'<text x="{left + width + 6:.1f}" y="{y + 13}">{gain:.1f}×</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modes", nargs="*", choices=MODES, default=list(MODES), help="or none")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every length")
    parser.add_argument("--only", nargs="+", help='names of calls, and "small" for the loops')
    parser.add_argument("--json", type=Path, help="the file that keeps the times")
    parser.add_argument("--merge", nargs="+", type=Path, default=[], help="files of other runs")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    arguments: Any = parser.parse_args()
    if arguments.child:
        measure(arguments.child, arguments.scale, arguments.only)

    results: Results = {}
    kept = [arguments.json] if arguments.json and arguments.json.exists() else []
    for path in kept + arguments.merge:
        results |= json.loads(path.read_text())
    options = [
        "--scale",
        str(arguments.scale),
        *(["--only", *arguments.only] if arguments.only else []),
    ]
    failed = []
    for mode in arguments.modes or [None]:
        if mode is not None:
            times, is_whole = run(mode, options)
            results |= {mode: times} if any(times.values()) else {}
            failed += [] if is_whole else [mode]
        if arguments.json:
            arguments.json.write_text(json.dumps(results, indent=1) + "\n")
    print_table(results, "large")
    print_table(results, "small")
    if arguments.chart:
        arguments.chart.write_text(chart(results), encoding="utf-8")
    sys.exit(f"these modes failed: {', '.join(failed)}" if failed else None)


if __name__ == "__main__":
    main()
