"""What `run.mirror` adds to `small`. It replaces any run at the address."""

import argparse
import statistics

from measure import ROOT, train

TURNS = 9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address")
    mirrored = [f"run.mirror={parser.parse_args().address}", "--restart"]
    pairs = [[train(ROOT / "benchmarks/small.yaml", *words)[1] for words in ([], mirrored)] for _ in range(TURNS)]
    ratio = statistics.median(other / plain for plain, other in pairs)
    extra = statistics.median(other - plain for plain, other in pairs)
    print(f"The whole process takes {ratio:.2f} times as long, which is {extra:.2f} s more")


if __name__ == "__main__":
    main()
