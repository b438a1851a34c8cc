"""Builds each kernel once for any CPU and, on x86-64, once more for AVX2. All metadata is in pyproject.toml.

FEXPR_CHECK_BOUNDS=1 builds kernels that raise IndexError where they would otherwise read out of bounds.
"""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

# No fused multiply-add, so that every build gives the same answer.
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-wrapv"]
GCC_FLAGS = ["-fno-loop-unroll-and-jam"]  # jamming the tree loop stops gcc from vectorising it
AVX2 = "fexpr_core.kernels.avx2"
PLATFORM = sysconfig.get_platform()

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": os.environ.get("FEXPR_CHECK_BOUNDS") == "1",
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
    "show_performance_hints": False,
}


class BuildKernels(build_ext):
    """Chooses the flags by asking the compiler, whose name says little: `cc` may be gcc, and Apple's `gcc` is clang."""

    def build_extensions(self) -> None:
        flags, avx2_flags = self._msvc_flags() if self.compiler.compiler_type == "msvc" else self._unix_flags()
        for extension in self.extensions:
            extension.extra_compile_args = flags + avx2_flags if extension.name.startswith(AVX2) else flags
        super().build_extensions()

    def _unix_flags(self) -> tuple[list[str], list[str]]:
        flags = FLAGS + GCC_FLAGS if self._accepts(GCC_FLAGS) else FLAGS
        # One command compiles both halves of a universal Mac build, and the Arm half refuses -mavx2.
        return flags, ["-Xarch_x86_64", "-mavx2"] if PLATFORM.endswith("universal2") else ["-mavx2"]

    def _msvc_flags(self) -> tuple[list[str], list[str]]:
        """MSVC may not vectorise comparisons and narrowing casts, so clang stands in for it where it is installed."""
        self.compiler.initialize(self.plat_name)
        if clang := shutil.which("clang-cl"):
            self.compiler.cc = clang
            return [f"/clang:{flag}" for flag in FLAGS], ["/clang:-mavx2"]
        return ["/O2", "/fp:precise"], ["/arch:AVX2"]

    def _accepts(self, flags: list[str]) -> bool:
        command = [*self.compiler.compiler_so, *flags, "-Werror", "-fsyntax-only", "-x", "c", "-"]
        return subprocess.run(command, input=b"int probe;", capture_output=True).returncode == 0


def compiled(folder: str, package: str) -> list[Extension]:
    sources = sorted(Path(folder).glob("*.pyx"))
    extensions = [Extension(f"{package}.{source.stem}", [source.as_posix()]) for source in sources]
    generated = f"build/{package}{'.checked' if DIRECTIVES['boundscheck'] else ''}"
    return cythonize(extensions, build_dir=generated, compiler_directives=DIRECTIVES)


modules = compiled("fexpr_core/kernels", "fexpr_core.kernels.baseline")
modules += compiled("fexpr_stream/media", "fexpr_stream.media")
modules += compiled("trainer/cascade", "fexpr_trainer.cascade")
if PLATFORM.endswith(("x86_64", "amd64", "universal2")):
    modules += compiled("fexpr_core/kernels", AVX2)
setup(
    # Another distribution owns the name `trainer`.
    package_dir={"fexpr_trainer": "trainer", "fexpr_trainer.recipes": "config/recipes"},
    packages=[
        *find_packages(include=["fexpr_*"]),
        *(f"fexpr_{name}" for name in find_packages(include=["trainer*"])),
        "fexpr_trainer.recipes",
    ],
    ext_modules=modules,
    cmdclass={"build_ext": BuildKernels},
    options={"build_ext": {"parallel": os.cpu_count()}},
)
