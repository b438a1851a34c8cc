"""Builds the kernels with each compiler, and fails unless it vectorised every loop marked `# vectorised`."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

GCC_REPORT, CLANG_REPORT = "-fopt-info-vec-optimized", "-Rpass=loop-vectorize"
# The compiler, the flag that makes it report, and the platform. uv's Pythons call gcc `cc`.
TARGETS = [
    ("cc", GCC_REPORT, "linux-x86_64"),
    ("clang", CLANG_REPORT, "linux-x86_64"),
    ("aarch64-linux-gnu-gcc", GCC_REPORT, "linux-aarch64"),
]
BUILD_KERNELS = """
import setuptools, sys
from distutils.core import run_commands, run_setup
package = run_setup("setup.py", ["-q", "build_ext", "-j1", "-b", sys.argv[1], "-t", sys.argv[1]], "commandline")
package.ext_modules = [module for module in package.ext_modules if ".kernels." in module.name]
run_commands(package)
"""


def vectorised_loops(compiler: str, report_flag: str, platform: str) -> set[tuple[str, str, int]]:
    """The build, the .pyx file and the line of each. Cython says where each piece of C came from in a comment."""
    tools = {
        "CC": compiler,
        "LDSHARED": f"{compiler} -shared",
        "CFLAGS": report_flag,
        "_PYTHON_HOST_PLATFORM": platform,
    }
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", BUILD_KERNELS, folder]
        done = subprocess.run(command, env=os.environ | tools, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    loops = set()
    pattern = r"^(\S+kernels\.(\w+)/\S+\.c):(\d+):.*(?:loop vectorized|vectorized loop)"
    for file, build, line in set(re.findall(pattern, done.stderr, re.M)):
        before = "".join(Path(file).read_text().splitlines(True)[: int(line)])
        for source, source_line in re.findall(r'/\* "(.+)":(\d+)\n', before)[-1:]:
            loops.add((build, source, int(source_line)))
    return loops


marked = [
    (path.as_posix(), number)
    for path in sorted(Path("fexpr_core/kernels").glob("*.pyx"))
    for number, line in enumerate(path.read_text().splitlines(), 1)
    if line.endswith("# vectorised")
]
assert marked
failed = False
for compiler, report_flag, platform in TARGETS:
    builds = ("baseline", "avx2") if platform.endswith("x86_64") else ("baseline",)
    loops = vectorised_loops(compiler, report_flag, platform)
    if missed := [(build, *loop) for build in builds for loop in marked if (build, *loop) not in loops]:
        failed = True
        print(f"{compiler}: not vectorised: {missed}")
    else:
        print(f"{compiler}: {len(marked)} loops are vectorised in {' and '.join(builds)}")
sys.exit(failed)
