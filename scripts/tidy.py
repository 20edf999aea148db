"""Runs clang-tidy over the given C and C++ files, and skips those that have passed as they now are.

Most of the time for one file goes to its headers, so a target's files in one folder are checked as one. They are
joined, not included, because the analyzer and some checks look only at the main file.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build-files"
# An empty file for each unit that has passed, named by a hash of its inputs. Checkouts share it.
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "knurl/tidy"


@dataclass
class Unit:
    compiler: str
    flags: list[str]
    files: list[Path]


def units_of(files: list[Path]) -> list[Unit]:
    entries = {
        Path(entry["file"]).resolve(): entry for entry in json.loads((BUILD / "compile_commands.json").read_text())
    }
    groups = defaultdict(list)
    for file in files:
        if file not in entries:
            sys.exit(f"error: no CMake target compiles {file}, so clang-tidy cannot check it")
        command = shlex.split(entries[file]["command"])
        target = entries[file]["output"].partition(".dir/")[0]
        includes_itself = f'"{file.relative_to(ROOT)}"' in file.read_text()
        flags = [word for word in command[: command.index("-o")] if word != "-Werror"]
        groups[target, file if includes_itself else file.parent, tuple(flags)].append(file)
    return [Unit(words[0], list(words[1:]), group) for (_, _, words), group in groups.items()]


def lines_of(file: Path) -> list[bytes]:
    return file.read_bytes().splitlines()


def main_file(unit: Unit) -> Path:
    if len(unit.files) == 1:
        return unit.files[0]
    joined = BUILD / "joined" / unit.files[0].relative_to(ROOT)
    joined.parent.mkdir(parents=True, exist_ok=True)
    joined.write_bytes(b"".join(line + b"\n" for file in unit.files for line in lines_of(file)))
    return joined


def inputs_of(unit: Unit, main: Path) -> list[Path]:
    rule = subprocess.run([unit.compiler, *unit.flags, "-M", main], stdout=subprocess.PIPE, text=True)
    if rule.returncode != 0:
        sys.exit(f"error: cannot list the headers of {main}")
    read = shlex.split(rule.stdout.replace("\\\n", ""))[1:]
    return [Path(__file__), ROOT / ".clang-tidy", *map(Path, read)]


def key_of(unit: Unit, inputs: list[Path]) -> str:
    version = subprocess.check_output(["clang-tidy", "--version"], text=True)
    words = [version, *unit.flags, *(hashlib.sha256(file.read_bytes()).hexdigest() for file in inputs)]
    return hashlib.sha256("\n".join(words).replace(str(ROOT), "").encode()).hexdigest()


def with_true_places(report: str, unit: Unit, main: Path) -> str:
    places = [f"{file}:{number + 1}" for file in unit.files for number in range(len(lines_of(file)))]
    report = re.sub(rf"{re.escape(str(main))}:(\d+)", lambda found: places[int(found[1]) - 1], report)
    return re.sub(r"(?m)^ *\d* \|", "  |", report)  # The line numbers beside quoted code are the joined file's.


def check(unit: Unit) -> bool:
    main = main_file(unit)
    inputs = inputs_of(unit, main)
    key = key_of(unit, inputs)
    if (PASSED / key).exists():
        return True
    # The compile commands leave out .env/include, which conda's compiler searches by itself.
    command = ["clang-tidy", "--quiet", str(main), "--", *unit.flags, f"-isystem{ROOT}/.env/include"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    if done.returncode != 0:
        print(f"clang-tidy failed on {main}:\n{with_true_places(done.stdout, unit, main)}", flush=True)
        return False
    if key_of(unit, inputs) == key:  # Or else a file was edited meanwhile.
        (PASSED / key).touch()
    return True


if __name__ == "__main__":
    # The analyzer chases pointers, and is a tenth faster on huge pages.
    os.environ["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1"
    PASSED.mkdir(parents=True, exist_ok=True)
    units = units_of([Path(name).resolve() for name in sys.argv[1:]])
    units.sort(key=lambda unit: -len(unit.files))  # So that no long one is left to run alone at the end.
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(check, units))
    sys.exit(not all(results))
