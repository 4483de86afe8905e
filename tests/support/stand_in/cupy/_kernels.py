"""Runs CUDA C++ on the CPU, through the system's compiler.

The threads of a block take turns, and each runs until it reaches `__syncthreads`.
"""

import ctypes
import functools
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from cupy._array import ndarray
from cupy.cuda import traffic

MOST_ARGUMENTS = 128
# All that has been loaded, for the real compiler to check.
sources = set()

UNARY = "sqrt fabs floor ceil trunc rint exp exp2 log log2 log10 log1p sin cos tan".split()
UNARY += "sinh cosh asin acos atan asinh acosh atanh erfc".split()
ARITIES = dict.fromkeys(UNARY, 1) | dict.fromkeys("pow fmod hypot atan2 copysign".split(), 2)
ARITIES |= {"nextafter": 2, "fma": 3}
# Declared here, since reading <cmath> would take longer than all the rest.
HEADER = "".join(
    f'extern "C" {kind} {name}{suffix}({", ".join([kind] * arity)}) noexcept;\n'
    for name, arity in ARITIES.items()
    for kind, suffix in (("float", "f"), ("double", ""))
) + "".join(f"inline float {name}(float x) {{ return {name}f(x); }}\n" for name in UNARY)
HEADER += """
#define __device__ static
#define __global__
#define __shared__ static
struct Place { unsigned x; };
extern "C" { extern Place threadIdx, blockIdx, blockDim, gridDim; void __syncthreads(); }
inline float from_half(unsigned short x) { return __builtin_bit_cast(_Float16, x); }
inline unsigned short to_half(float x) { return __builtin_bit_cast(unsigned short, (_Float16)x); }
"""
SCHEDULER = f"""
#define _XOPEN_SOURCE 700
#include <ucontext.h>
extern "C" {{
struct Place {{ unsigned x; }} threadIdx, blockIdx, blockDim, gridDim;
static ucontext_t scheduler, threads[1024];
static char stacks[1024][1 << 15];
static void (*kernel)({", ".join(["long long"] * MOST_ARGUMENTS)});
static long long* given;
static unsigned running;
static void call() {{
    kernel({", ".join(f"given[{at}]" for at in range(MOST_ARGUMENTS))});
    running--;
}}
void __syncthreads() {{ swapcontext(&threads[threadIdx.x], &scheduler); }}
// Fails if the threads of a block do not all reach the same barriers.
int run_grid(decltype(kernel) function, long long* words, int blocks, int width, int barriers) {{
    kernel = function, given = words, gridDim.x = blocks, blockDim.x = width;
    for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) {{
        running = width;
        for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++) {{
            if (!barriers) {{ call(); continue; }}
            ucontext_t* thread = &threads[threadIdx.x];
            getcontext(thread);
            thread->uc_stack.ss_sp = stacks[threadIdx.x];
            thread->uc_stack.ss_size = sizeof stacks[0];
            thread->uc_link = &scheduler;
            makecontext(thread, call, 0);
        }}
        while (running) {{
            if (running != blockDim.x) return 1;
            for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++)
                swapcontext(&scheduler, &threads[threadIdx.x]);
        }}
    }}
    return 0;
}}
}}
"""


@functools.cache
def _library(source, mode=ctypes.RTLD_LOCAL):
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "kernel.so"))
        options = "-xc++ - -std=c++17 -shared -fPIC -pipe -nostdlib -ffp-contract=off -o".split()
        subprocess.run(["cc", *options, path, "-lgcc"], input=source, text=True, check=True)
        return ctypes.PyDLL(path, mode)


def compile_using_nvrtc(source, options=()):
    return source.encode(), None


def _word(argument):
    if not isinstance(argument, (ndarray, np.int64)):
        raise TypeError(f"Unsupported type {type(argument)}")
    return argument.data.ptr if isinstance(argument, ndarray) else int(argument)


class Module:
    def load(self, cubin):
        self._source = cubin.decode()
        sources.add(self._source)

    def get_function(self, name):
        # This module is imported afresh for each file of tests, but kernels bind to the first one.
        if not hasattr(process := ctypes.PyDLL(None), "run_grid"):
            _library(SCHEDULER, ctypes.RTLD_GLOBAL)
        function = getattr(_library(HEADER + self._source), name)

        def launch(grid, block, args):
            traffic["launches"] += 1
            words = (ctypes.c_int64 * MOST_ARGUMENTS)(*map(_word, args))
            # Few blocks, so that each has to stride through the work.
            shape = min(grid[0], 3), block[0], "__syncthreads" in self._source
            assert not process.run_grid(function, words, *shape), "threads diverged at a barrier"

        return launch
