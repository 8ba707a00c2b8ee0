"""Fuzz cvxreg against plain CVXPY. Exits with 1 on a wrong answer, wrong verdict or traceback."""

import argparse
import sys
from collections import Counter

from joblib import Parallel, delayed

from .running import FAILURES, OUTCOMES, TIME_LIMIT, examine


def summarise(results):
    print(f"\n{len(results)} problems")
    for outcome in OUTCOMES:
        matching = [result for result in results if result.outcome == outcome]
        print(f"{len(matching):6} {outcome}")
        if outcome in ("refused", "no reference"):
            for kind, count in Counter(result.kind for result in matching).most_common():
                seeds = [result.seed for result in matching if result.kind == kind]
                print(f"{count:12} {kind}; first seeds {seeds[:5]}")
    print("\nVerdicts of verify (given, for the right one) and paths that raised no alarm")
    for note, count in Counter(note for result in results for note in result.notes).most_common():
        print(f"{count:6} {note}")
    ours = sum(result.seconds for result in results)
    theirs = sum(result.twin_seconds for result in results)
    print(f"\nProcessor time in solves: cvxreg {ours:.1f} s, Clarabel on the twins {theirs:.1f} s")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("--count", type=int, default=500, help="how many seeds")
    parser.add_argument("--start", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes")
    parser.add_argument("--limit", type=float, default=TIME_LIMIT, help="seconds for each problem")
    parser.add_argument("--seed", type=int, help="replay this seed alone, and show every check")
    args = parser.parse_args()

    if args.seed is not None:
        result = examine(args.seed, limit=args.limit, log=print)
        print(result)
        return int(result.outcome in FAILURES)

    results = []
    seeds = range(args.start, args.start + args.count)
    tasks = (delayed(examine)(seed, limit=args.limit) for seed in seeds)
    for result in Parallel(args.jobs, return_as="generator")(tasks):
        results.append(result)
        if result.outcome in (*FAILURES, "slow"):
            print(result, flush=True)
    summarise(results)
    return int(any(result.outcome in FAILURES for result in results))


if __name__ == "__main__":
    sys.exit(main())
