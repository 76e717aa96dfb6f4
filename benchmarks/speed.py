"""Time every feature beside its peer, each in a fresh process, and print Markdown tables. Linux only.

Usage: python benchmarks/speed.py [--data FOLDER] [--only TEXT] [TABLE ...]
"""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ENOUGH_SECONDS, MOST_RUNS = 4, 6

# Title, our workload, the peer's, and the ratio to reach. A workload is a function of workloads.py with its arguments.
PEERS = [
    ("30 EM steps and posteriors, 89 x 16,282, order 1", ["hmm", "cohort"], ["hmmlearn", "cohort"], 20),
    ("The same at order 2 with AR(2), against 9 states", ["hmm", "cohort", 2, 2], ["hmmlearn", "cohort", 9], 20),
    ("2,000 sequences of random lengths, 10% missing", ["hmm", "ragged", 1, 0, 0.1], ["hmmlearn", "ragged"], 10),
    ("One sequence of 1,000,000 points", ["hmm", "long"], ["hmmlearn", "long"], 3),
    ("20 short sequences", ["hmm", "small"], ["hmmlearn", "small"], None),
    ("Dosage of every gene, 5,000 cells x 10,000 genes", ["dosage", 5000], ["infercnvpy", 5000], 2),
    ("Rolling indicators and tau, 100,000 points", ["rolling", 100_000], ["ewstools", 100_000], 100),
    ("Rolling indicators and tau, 1,000 points", ["rolling", 1000], ["ewstools", 1000], None),
    ("The verdict on 1,000 points, against untested indicators", ["series", 1000, "none"], ["ewstools", 1000], 1),
]
API = [
    ("`scan_genome`, Pollack, published AR(4)-HMM(2)", ["pollack", "DATA"]),
    ("`scan_genome`, 6,000 genes x 30 samples", ["genome", 6000, 24]),
    ("`scan_genome`, 60,000 genes x 30 samples", ["genome", 60_000, 24]),
    ("`scan_genome`, 6,000 genes x 300 samples", ["genome", 6000, 294]),
    ("`scan_stages`, 2,000 genes x 72 samples", ["stages", 2000, 8]),
    ("`scan_stages`, 20,000 genes x 72 samples", ["stages", 20_000, 8]),
    ("`scan_stages`, 200,000 genes x 72 samples", ["stages", 200_000, 8]),
    ("`scan_stages`, 20,000 genes x 720 samples", ["stages", 20_000, 80]),
    ("`scan_series`, 1,000 points, every indicator", ["series", 1000, "all"]),
    ("`scan_series`, 1,000 points", ["series", 1000]),
    ("`scan_series`, 10,000 points", ["series", 10_000]),
    ("`scan_series`, 100,000 points", ["series", 100_000]),
]
FLU = (
    "stages data/stages/gse30550_flu/expression.tsv.gz --samples data/stages/gse30550_flu/samples.tsv --stage time "
    "--where group=symptomatic --network data/network/string_v12_human_symbols.tsv.gz -o out"
)
SWAPS = "series data/series/finance_2008/usd_swap_rates.tsv.gz --time date --until 2008-09-15 -o out"
BREAST = "genome data/genome/pollack2002_breast/expression.tsv.gz --preset published -o out"
COMMANDS = [
    ("`--help`", ["command", "--help", "DATA"]),
    ("`demo`", ["command", "demo -o out", "DATA"]),
    ("`stages`, flu study with STRING", ["command", FLU, "DATA"]),
    ("`stages`, 20,000 genes x 72 samples", ["stages_command", 20_000, 8]),
    ("`series`, swap rates", ["command", SWAPS, "DATA"]),
    ("`series`, 1,000 points", ["series_command", 1000]),
    ("`series`, 100,000 points", ["series_command", 100_000]),
    ("`genome`, Pollack, published", ["command", BREAST, "DATA"]),
    ("`genome`, 16,000 genes x 100 samples", ["genome_command", 16_000, 94]),
    ("`genome`, 10,000 cells x 10,000 genes, h5ad", ["cells_command", 10_000]),
    ("`genome`, 100,000 cells x 10,000 genes, h5ad", ["cells_command", 100_000]),
]


def best_time(call):
    """The shortest of several runs, or of the one that there is time for."""
    times = []
    while len(times) < MOST_RUNS and (sum(times) < ENOUGH_SECONDS or (len(times) == 1 and times[0] < 12)):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def in_child(name, *arguments):
    import workloads

    work = getattr(workloads, name)(*arguments)
    if isinstance(work, str):
        return work
    Path("/proc/self/clear_refs").write_text("5")  # forget the memory that preparing the input took
    seconds = best_time(work)
    own = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1024
    worker = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024 if name == "infercnvpy" else 0
    return seconds, f"{own:,}" + f", and {worker:,} in a worker" * bool(worker)


def run_command(text, folder, **environment):
    """Run foreshock, and return its peak memory in MB."""
    program = [Path(sys.executable).with_name("foreshock"), *text.split()]
    process = subprocess.Popen(program, cwd=folder, stdout=subprocess.DEVNULL, env=os.environ | environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"foreshock {text} failed")
    return f"{usage.ru_maxrss // 1024:,}"


def measure(workload, data):
    """Seconds, and peak memory in MB."""
    with tempfile.TemporaryDirectory() as folder:
        program = [sys.executable, __file__, "--child", json.dumps([data if x == "DATA" else x for x in workload])]
        child = subprocess.run(program, cwd=folder, capture_output=True, text=True)
        if child.returncode:
            sys.exit(child.stderr)
        answer, peaks = json.loads(child.stdout.splitlines()[-1]), []
        if isinstance(answer, str):
            return best_time(lambda: peaks.append(run_command(answer, folder))), peaks[-1]
        return answer


def compile_seconds():
    """How much longer the demo, which runs all three analyses, takes with an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        marks = [time.perf_counter()]
        for _ in range(2):
            run_command("demo -o out", folder, NUMBA_CACHE_DIR=f"{folder}/cache")
            marks.append(time.perf_counter())
    return 2 * marks[1] - marks[0] - marks[2]


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def heading(*names):
    print()
    row(*names), row(*["---"] * len(names))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["peers", "api", "commands", "compilation"])
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared/data")
    parser.add_argument("--only", default="", help="only the rows with this in their title")
    parser.add_argument("--child", type=json.loads, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        return print(json.dumps(in_child(*args.child)))
    data = str(args.data.resolve())
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode

    def wanted(rows):
        return [entry for entry in rows if args.only in entry[0] and ("DATA" not in entry[1] or args.data.is_dir())]

    if "peers" in args.tables:
        heading("Work", "Peer", "foreshock (s)", "Peer (s)", "Ratio", "Target", "foreshock (MB)", "Peer (MB)")
        for title, ours, peer, target in wanted(PEERS):
            (seconds, memory), (theirs, their_memory) = measure(ours, data), measure(peer, data)
            ratios = f"**{theirs / seconds:.3g}x**", f"{target}x" if target else ""
            row(title, peer[0], f"{seconds:.3g}", f"{theirs:.3g}", *ratios, memory, their_memory)
    for name, label, rows in (("api", "Call", API), ("commands", "Command", COMMANDS)):
        if name in args.tables:
            heading(label, "Seconds", "Peak MB")
            for title, workload in wanted(rows):
                seconds, memory = measure(workload, data)
                row(title, f"{seconds:.3g}", memory)
    if "compilation" in args.tables:
        print(f"\nFirst-run compilation for all three analyses: {compile_seconds():.0f} s.")
    return None


if __name__ == "__main__":
    main()
