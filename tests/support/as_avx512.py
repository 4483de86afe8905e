"""A pytest plugin that gives kernels the tile sizes of AVX-512, on any x86 processor.

They run with each vector split into narrower ones. Each is also compiled for AVX-512, and not run.
"""

import os
import re
import tempfile

import llvmlite.binding as llvm

from glassgrad._kernels.builder import linker

# With a cache, nothing would be compiled.
_cache = tempfile.TemporaryDirectory()
os.environ["GLASSGRAD_CACHE_DIR"] = _cache.name
linker.REGISTER_BYTES = linker.VECTOR_BYTES = 64
_target = llvm.Target.from_triple(llvm.get_process_triple())
_server = _target.create_target_machine("skylake-avx512", "", 2, "static", jit=True)
_compile, _own, _sizes = linker._compile, linker._compiler, []


def _compile_for_both(text):
    linker._compiler = lambda: _server
    try:
        _sizes.append(len(_compile(text)))
    finally:
        linker._compiler = _own
    # `tiles.settled` asks for a whole vector in one register.
    return _compile(re.sub(r'call .* asm sideeffect "", "=v,0,[^"]*"\((.*)\)', r"freeze \1", text))


linker._compile = _compile_for_both


def pytest_sessionstart():
    from glassgrad._kernels.builder import tuning

    assert tuning.PANEL_BYTES == 256, "kernels were imported before this plugin"


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"{len(_sizes)} functions were compiled for AVX-512.")
