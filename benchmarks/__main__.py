"""Record the cases whose code or settings have changed since they were last recorded.

python -m benchmarks --list                     # what would run, and why
python -m benchmarks                            # all of that
python -m benchmarks smd_maflstm alarms         # by name, or by the start of it
python -m benchmarks peers --only machine=2-7 --into my_results
python -m benchmarks mymodule:Mine              # your detector, on 13 servers
"""

import argparse
import sys
import time
import traceback
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import torch

from benchmarks import record, smd
from benchmarks.record import Experiment


def parser() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = options.add_argument
    add("names", nargs="*", help="default: all that need no GPU")
    add("--list", action="store_true", help="say what would run, and run nothing")
    add("--only", action="append", default=[], metavar="COLUMN=VALUE", help="only such cases")
    add("--fresh", action="store_true", help="run the cases that are up to date too")
    add("--since", metavar="COMMIT", help="trust what was recorded at this commit or later")
    add("--jobs", type=int, default=1, help="cases to run at once")
    add("--into", type=Path, default=record.RESULTS, metavar="FOLDER", help="of the results")
    return options


def choose(names: Sequence[str]) -> list[Experiment]:
    known, chosen = record.experiments(), {}
    for name in names:
        if ":" in name:
            chosen[name] = smd.experiment(name)
        elif name in known:
            chosen[name] = known[name]
        elif group := {key: each for key, each in known.items() if key.startswith(name)}:
            chosen |= group
        else:
            raise ValueError(f"Choose from {', '.join(known)}, or module:Class.")
    return list(chosen.values()) or [each for each in known.values() if each.needs != "gpu"]


def plan(experiment: Experiment, args: argparse.Namespace) -> list[tuple[record.Row, str]]:
    """Return the cases to run, each with why."""
    # Git knows nothing of the code of a reader's detector.
    if args.fresh or "." in experiment.name:
        cases = [(case, "asked for") for case in experiment.cases]
    else:
        cases = record.stale(experiment, args.since)
    wanted = {*args.only}
    return [(case, why) for case, why in cases if wanted <= {f"{k}={v}" for k, v in case.items()}]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command. An experiment that fails does not stop the others, but gives status 1."""
    options, failed = parser(), []
    args = options.parse_args(arguments)
    try:
        chosen = choose(args.names)
    except (ValueError, ImportError, AttributeError) as error:
        options.error(str(error))
    args.into.mkdir(parents=True, exist_ok=True)
    record.RESULTS = args.into
    for experiment in chosen:
        cases, start = plan(experiment, args), time.perf_counter()
        reasons = [f"{n} {why}" for why, n in Counter(why for _, why in cases).items()]
        notes = [*reasons, *[f"needs: {experiment.needs}"] * bool(experiment.needs)]
        count = f"{experiment.name}: {len(cases)} of {len(experiment.cases)} cases to run"
        print("; ".join([count, *notes]), flush=True)
        if args.list:
            continue
        try:
            table = record.record(experiment, [case for case, _ in cases], args.jobs)
        except Exception:
            traceback.print_exc()
            failed.append(experiment.name)
            continue
        if args.names and len(table):
            table = smd.summary(table) if experiment.name.startswith("smd_") else table
            print(table.round(3).to_string(max_rows=40))
        print(f"{experiment.name}: took {time.perf_counter() - start:.0f} s", flush=True)
    if failed:
        print(f"Failed: {', '.join(failed)}", file=sys.stderr)
    return int(bool(failed))


if __name__ == "__main__":
    torch.set_num_threads(1)
    sys.exit(main())
