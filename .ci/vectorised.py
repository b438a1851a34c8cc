"""Builds the kernels for x86-64 and aarch64, and fails unless gcc vectorised each loop marked `# vectorised`."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

CROSS = "aarch64-linux-gnu-gcc"
TARGETS = {
    "x86-64": ({}, ("baseline", "avx2")),
    "aarch64": ({"CC": CROSS, "LDSHARED": f"{CROSS} -shared", "_PYTHON_HOST_PLATFORM": "linux-aarch64"}, ("baseline",)),
}


def vectorised_loops(environment: dict[str, str]) -> set[tuple[str, str, int]]:
    """The build, the .pyx file and the line of each. Cython says where each piece of C came from in a comment."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "setup.py", "-q", "build_ext", "-j1", "-b", folder, "-t", folder]
        environment = os.environ | environment | {"CFLAGS": "-fopt-info-vec-optimized"}
        report = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stderr
    loops = set()
    for file, build, line in set(re.findall(r"^(\S+kernels\.(\w+)/\S+\.c):(\d+):.*loop vectorized", report, re.M)):
        before = "".join(Path(file).read_text().splitlines(True)[: int(line)])
        source, source_line = re.findall(r'/\* "(.+)":(\d+)\n', before)[-1]
        loops.add((build, source, int(source_line)))
    return loops


marked = [
    (path.as_posix(), number)
    for path in sorted(Path("fexpr_core/kernels").glob("*.pyx"))
    for number, line in enumerate(path.read_text().splitlines(), 1)
    if line.endswith("# vectorised")
]
assert marked
for target, (environment, builds) in TARGETS.items():
    loops = vectorised_loops(environment)
    if missed := [(build, *loop) for build in builds for loop in marked if (build, *loop) not in loops]:
        sys.exit(f"{target}: not vectorised: {missed}")
    print(f"{target}: {len(marked)} loops are vectorised in {' and '.join(builds)}")
