"""The decorators that make machine code of Python functions. `compiler` shows how to use them."""

import functools
import types as python_types
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, compiler, cpu, types
from numba.core.ccallback import CFunc
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic as numba_intrinsic

from glassgrad._kernels.native.cache import DiskCache
from glassgrad._kernels.native.compiler import fork_waits_for

WORD = ir.IntType(64)
# A task is `task(arguments, part, start, stop)`, and the pool's first word is the address of
# `run(pool, task, arguments, count, parts)`.
_TASK = ir.FunctionType(ir.VoidType(), [WORD] * 4)
_RUN = ir.FunctionType(WORD, [WORD] * 5)

Function = Callable[..., Any]

fork_waits_for.insert(1, global_compiler_lock)  # which is taken before llvmlite's


def intrinsic(function: Function) -> Any:
    """Numba's `intrinsic`: `function` gets types, and returns a signature and an IR writer."""
    return numba_intrinsic(function)


def inline(function: Any = None, *, reassociate: bool = False) -> Any:
    """Compile a helper into each kernel that calls it."""
    if function is None:
        return functools.partial(inline, reassociate=reassociate)
    return numba.njit(
        function,
        forceinline=True,
        error_model="numpy",
        fastmath=_fast_math(reassociate),
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )


def kernel(function: Any = None, *, reassociate: bool = False, name: str | None = None) -> Any:
    """Make `function(part, start, stop, *args)` a kernel for `threads.parallel_for`."""
    if function is None:
        return functools.partial(kernel, reassociate=reassociate, name=name)
    if name is None and function.__closure__:
        raise TypeError(f"{function.__qualname__} is a closure, so its kernel needs a name")
    name = name or function.__name__
    full_name = f"{function.__module__}.{name}"
    body = _renamed(function, name, name)

    @intrinsic
    def fan_out(_: Any, pool: Any, count: Any, parts: Any, args: Any) -> Any:
        def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            compiled = _compile_body(context, body, args, reassociate)
            return _write_launch(context, builder, compiled, values)

        return types.int64(types.int64, types.int64, types.int64, args), write

    def launch(pool: int, count: int, parts: int, args: Any) -> Any:
        return fan_out(pool, count, parts, args)

    # Without Numba's runtime, arrays arrive with no reference count for threads to fight over.
    launcher = numba.njit(
        _renamed(launch, name, f"launch.{full_name}"), nogil=True, _nrt=False, no_cfunc_wrapper=True
    )
    launcher._cache = DiskCache(full_name, function.__code__.co_filename)
    return launcher


def native(function: Function, name: str, result: Any = types.void) -> Any:
    """Compile a function of integers now, as a C function. The result has an `address`.

    Kernels that call it by address share one copy, where `inline` would compile one for each.
    """
    arguments = (types.int64,) * function.__code__.co_argcount
    options = {"error_model": "numpy", "fastmath": _fast_math(False), "_nrt": False}
    compiled = CFunc(_renamed(function, name, name), (arguments, result), {}, options)
    compiled._cache = DiskCache(f"{function.__module__}.{name}", function.__code__.co_filename)
    compiled.compile()
    return compiled


def _fast_math(reassociate: bool) -> set[str]:
    # Never `nnan` or `ninf`: NaN and infinity must come out as they do from NumPy.
    return {"contract", "reassoc", "nsz"} if reassociate else {"contract"}


def _renamed(function: Any, name: str, qualified_name: str) -> Any:
    """A copy of `function`. Its symbols come from its name, and must be unique in the process."""
    copy = python_types.FunctionType(
        function.__code__, function.__globals__, name, function.__defaults__, function.__closure__
    )
    copy.__qualname__ = qualified_name
    return copy


def _compile_body(context: Any, body: Any, args: Any, reassociate: bool) -> Any:
    """Lower `body` into the launcher's own library, so that LLVM optimises it only once."""
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt = flags.forceinline = True
    flags.error_model = "numpy"
    flags.fastmath = cpu.FastMathOptions(_fast_math(reassociate))
    signature = (types.int64, types.int64, types.int64, *args)
    library = context.active_code_library
    compiled = compiler.compile_extra(
        context.typing_context, context, body, signature, types.none, flags, {}, library
    )
    # This lets LLVM drop the function once it is inlined, and not compile it a second time.
    library.get_function(compiled.fndesc.mangled_name).linkage = "linkonce_odr"
    return compiled


def _write_launch(context: Any, builder: Any, body: Any, values: Any) -> Any:
    """Put the arguments on the stack, have the pool run the task, and raise what it raised."""
    pool, count, parts, args = values
    # The arguments, whether a part failed, and Numba's record of its exception.
    frame_type = ir.LiteralStructType([args.type, WORD, WORD])
    frame = cgutils.alloca_once(builder, frame_type, zfill=True)
    builder.store(args, cgutils.gep_inbounds(builder, frame, 0, 0))
    task, status = _write_task(context, builder.module, body, frame_type)

    run = builder.load(builder.inttoptr(pool, _RUN.as_pointer().as_pointer()))
    addresses = [builder.ptrtoint(pointer, WORD) for pointer in (task, frame)]
    invalid = builder.call(run, [pool, *addresses, count, parts])

    code, exception = (builder.load(cgutils.gep_inbounds(builder, frame, 0, i)) for i in (1, 2))
    with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, code)):
        failure = status._replace(
            code=builder.trunc(code, status.code.type),
            excinfoptr=builder.inttoptr(exception, status.excinfoptr.type),
        )
        context.call_conv.return_status_propagate(builder, failure)
    return invalid


def _write_task(context: Any, module: Any, body: Any, frame_type: Any) -> tuple[Any, Any]:
    task = ir.Function(module, _TASK, f"task.{body.fndesc.mangled_name}")
    task.linkage = "internal"
    # LLVM would keep to half of an AVX-512 register. llvmlite's `add` rejects string attributes.
    set.add(task.attributes, '"prefer-vector-width"="512"')
    builder = ir.IRBuilder(task.append_basic_block())
    frame = builder.inttoptr(task.args[0], frame_type.as_pointer())
    args = cgutils.unpack_tuple(builder, builder.load(cgutils.gep_inbounds(builder, frame, 0, 0)))
    status, _ = context.call_conv.call_function(
        builder,
        context.declare_function(module, body.fndesc),
        types.none,
        body.signature.args,
        [*task.args[1:], *args],
    )
    with cgutils.if_unlikely(builder, status.is_error):
        builder.store(builder.sext(status.code, WORD), cgutils.gep_inbounds(builder, frame, 0, 1))
        exception = builder.ptrtoint(status.excinfoptr, WORD)
        builder.store(exception, cgutils.gep_inbounds(builder, frame, 0, 2))
    builder.ret_void()
    return task, status
