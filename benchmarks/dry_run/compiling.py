"""Compiling CuPy's kernels for an H100, which NVRTC does without a driver."""

from time import thread_time

from cupy._core import core
from cupy.cuda import compiler

from gpulag_backends import NumpyBackend

ARCHITECTURE = "90"

_seconds = {}


def compile_seconds(kernels):
    """On one core, in all. Raises if a kernel does not compile."""
    modules = {(each.source, each.options) for each in kernels}
    new = list(modules - _seconds.keys())
    _seconds.update(zip(new, NumpyBackend.open().map(_compile, new), strict=True))
    return sum(_seconds[each] for each in modules)


def _compile(module):
    source, options = module
    options = core.add_cupy_include_dirs(core.add_runtime_include_dirs(options))
    start = thread_time()
    compiler._compile_using_nvrtc_no_warning(source, (*options, "-ftz=true"), ARCHITECTURE)
    return thread_time() - start
