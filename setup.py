"""Builds each kernel once for any CPU and, on x86-64, once more for AVX2. All metadata is in pyproject.toml.

FEXPR_CHECK_BOUNDS=1 builds kernels that raise IndexError where they would otherwise read out of bounds.
"""

import os
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

if sys.platform == "win32":
    FLAGS, AVX2_FLAGS = ["/O2"], ["/arch:AVX2"]
else:
    # No fused multiply-add, so that every build gives the same answer.
    FLAGS, AVX2_FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-wrapv"], ["-mavx2"]
if "gcc" in os.environ.get("CC", sysconfig.get_config_var("CC") or ""):
    FLAGS += ["-fno-loop-unroll-and-jam"]  # jamming the tree loop stops gcc from vectorising it

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": os.environ.get("FEXPR_CHECK_BOUNDS") == "1",
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
    "show_performance_hints": False,
}


def compiled(folder: str, package: str, flags: list[str]) -> list[Extension]:
    extensions = [
        Extension(f"{package}.{source.stem}", [source.as_posix()], extra_compile_args=flags)
        for source in sorted(Path(folder).glob("*.pyx"))
    ]
    generated = f"build/{package}{'.checked' if DIRECTIVES['boundscheck'] else ''}"
    return cythonize(extensions, build_dir=generated, compiler_directives=DIRECTIVES)


modules = compiled("fexpr_core/kernels", "fexpr_core.kernels.baseline", FLAGS)
modules += compiled("fexpr_stream/media", "fexpr_stream.media", FLAGS)
modules += compiled("trainer/stages", "fexpr_trainer.stages", FLAGS)
if sysconfig.get_platform().endswith(("x86_64", "amd64")):
    modules += compiled("fexpr_core/kernels", "fexpr_core.kernels.avx2", FLAGS + AVX2_FLAGS)
setup(
    # Another distribution owns the name `trainer`.
    package_dir={"fexpr_trainer": "trainer", "fexpr_trainer.recipes": "config/recipes"},
    packages=[
        *find_packages(include=["fexpr_*"]),
        *(f"fexpr_{name}" for name in find_packages(include=["trainer*"])),
        "fexpr_trainer.recipes",
    ],
    ext_modules=modules,
    options={"build_ext": {"parallel": os.cpu_count()}},
)
