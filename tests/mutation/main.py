"""Plants small faults in a copy of the core, one at a time, and counts how many the tests notice."""

import argparse
import hashlib
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

from mutants import Mutant, mutants_of
from workshop import Workshop, copy_tree

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
TREE = ROOT / "build-mutation"
LEAST_PERCENT = 98


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/mutation/run.sh", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="chooses the sample (default 1)")
    parser.add_argument("--size", type=int, default=300, help="mutants to count (default 300)")
    parser.add_argument("--only", nargs="+", metavar="KEY", help="try these and no others")
    parser.add_argument("paths", nargs="*", metavar="PATH", help="folders or files in lib/core")
    return parser.parse_args()


def equivalent_keys() -> set[str]:
    lines = (HERE / "equivalent.txt").read_text().splitlines()
    return {line.split()[0] for line in lines if line and not line.startswith("#")}


def choose(mutants: list[Mutant], options: argparse.Namespace) -> list[Mutant]:
    if options.only:
        if unknown := set(options.only) - {mutant.key for mutant in mutants}:
            sys.exit(f"No mutant has the key {', '.join(sorted(unknown))}.")
        return [mutant for mutant in mutants if mutant.key in options.only]
    chosen: set[Mutant] = set()
    for path in options.paths or ["lib/core"]:
        inside = {mutant for mutant in mutants if Path(mutant.path).is_relative_to(path)}
        if not inside:
            sys.exit(f"{path} has no mutants. Give a path such as lib/core/breaker.")
        chosen |= inside
    # Not a shuffle, so that a change to one file leaves the rest of the sample as it was.
    return sorted(chosen, key=lambda m: hashlib.sha256(f"{options.seed} {m.key}".encode()).digest())


def main() -> int:
    options = arguments()
    if not shutil.which("bwrap"):
        sys.exit("The mutants run in bubblewrap, which is missing. Run tools/setup.sh ci.")
    copy_tree(ROOT, TREE)
    paths = sorted(str(file.relative_to(ROOT)) for file in ROOT.glob("lib/core/**/*.[ch]"))
    mutants = [m for path in paths for m in mutants_of(path, (TREE / path).read_text())]
    sample = choose(mutants, options)
    equivalent = equivalent_keys()
    for key in sorted(equivalent - {mutant.key for mutant in mutants}):
        print(f"equivalent.txt lists {key}, whose line has changed or gone.", file=sys.stderr)

    print(f"Building, to try some of {len(sample)} mutants.", flush=True)
    workshop = Workshop(TREE)
    counts: Counter[str] = Counter()
    for mutant in sample:
        if counts["killed"] + counts["survived"] >= options.size:
            break
        listed = mutant.key in equivalent and not options.only
        verdict, test = ("equivalent", "") if listed else workshop.judge(mutant)
        counts[verdict] += 1
        print(f"{verdict:10} {mutant.key} {mutant.path}:{mutant.line} {mutant.function} {test}")
        if verdict == "survived":
            print(f"    - {mutant.before}\n    + {mutant.after}")
        sys.stdout.flush()

    killed, counted = counts["killed"], counts["killed"] + counts["survived"]
    print(
        f"\nNot counted: {counts['invalid']} do not compile, {counts['identical']} compile to the"
        f" same code, {counts['equivalent']} are listed as equivalent.\n"
        f"{killed} of {counted} killed ({100 * killed / max(counted, 1):.1f}%)"
    )
    return 0 if counted and killed * 100 >= counted * LEAST_PERCENT else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error}\n{error.stdout or ''}{error.stderr or ''}")
