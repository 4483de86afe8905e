"""The PyTorch names that libraries need only to exist. None of them counts as supported.

`_namespace.py` reads this table when a name is not found, so a real definition comes first. A
module that is listed here, and each one above it, can be imported. A real module shows its rows
through `__getattr__ = lazy_attributes(...)`.
"""

from __future__ import annotations

import functools
from types import GenericAlias
from typing import Any, NoReturn

# A kind is one of these, or "=MODULE:NAME" for another name of `torch.MODULE.NAME`.
CLASS = "class"  # can be subclassed, subscripted and tested for; making one raises
FUNCTION = "function"  # raises when it is called
MARKER = "marker"  # a class whose instances can be made, and do nothing
IDLE = "idle"  # a function for which it is right to do nothing
DECORATOR = "decorator"  # returns the function that it decorates
DTYPE = "dtype"  # can be compared and given to `finfo`; no tensor can have it

_DTENSOR, _FSDP = "distributed.tensor", "distributed.fsdp"

# For each module under `torch`, the names of each kind.
TABLE: dict[str, dict[str, str]] = {
    "": {
        CLASS: "PyTorchFileReader SymBool SymFloat SymInt",
        DTYPE: "complex32 float4_e2m1fn_x2 float8_e4m3fn float8_e4m3fnuz float8_e5m2 "
        "float8_e5m2fnuz float8_e8m0fnu",
        "=futures:Future": "Future",
        "=jit:ScriptModule": "ScriptModule",
    },
    "_C": {CLASS: "_TensorMeta Graph Value", IDLE: "_get_tracing_state _log_api_usage_once"},
    # No tensor is ever one of functorch's wrappers.
    "_C._functorch": {
        IDLE: "get_interpreter_stack is_functorch_wrapped_tensor is_legacy_batchedtensor"
    },
    "_custom_ops": {},
    "_dynamo": {
        IDLE: "mark_static_address",
        "=_dynamo.eval_frame:OptimizedModule": "OptimizedModule",
    },
    "_dynamo._trace_wrapped_higher_order_op": {CLASS: "TransformGetItemToIndex"},
    "_dynamo.eval_frame": {CLASS: "OptimizedModule"},
    "_dynamo.utils": {IDLE: "is_compile_supported"},
    "_higher_order_ops.associative_scan": {FUNCTION: "associative_scan"},
    "ao.quantization": {CLASS: "DeQuantStub QuantStub"},
    "autograd.profiler": {CLASS: "emit_nvtx"},
    "cuda": {CLASS: "CUDAGraph StreamContext graph"},
    "distributed._composable.fsdp": {
        f"={_FSDP}:FSDPModule": "FSDPModule",
        f"={_FSDP}:fully_shard": "fully_shard",
    },
    "distributed._functional_collectives": {FUNCTION: "all_to_all_single_autograd wait_tensor"},
    "distributed._tensor.experimental": {FUNCTION: "implicit_replication"},
    "distributed.device_mesh": {CLASS: "DeviceMesh", FUNCTION: "init_device_mesh"},
    _FSDP: {
        CLASS: "CPUOffloadPolicy FSDPModule FullyShardedDataParallel MixedPrecisionPolicy",
        FUNCTION: "fully_shard",
    },
    "distributed.fsdp.fully_sharded_data_parallel": {
        f"={_FSDP}:FullyShardedDataParallel": "FullyShardedDataParallel"
    },
    "distributed.rpc": {},
    _DTENSOR: {
        CLASS: "DTensor Placement",
        MARKER: "Partial Replicate Shard",
        FUNCTION: "distribute_tensor",
    },
    "distributed.tensor._utils": {FUNCTION: "compute_local_shape_and_global_offset"},
    "distributed.tensor.placement_types": {CLASS: "_StridedShard", f"={_DTENSOR}:Shard": "Shard"},
    "futures": {CLASS: "Future", FUNCTION: "collect_all"},
    "fx": {CLASS: "Graph GraphModule Node Proxy Tracer", DECORATOR: "wrap"},
    "fx.graph_module": {CLASS: "_CodeOnlyModule", FUNCTION: "_copy_attr"},
    "fx.node": {CLASS: "Target", "=fx:Node": "Node"},
    "fx.proxy": {"=fx:Proxy": "Proxy"},
    "jit": {DECORATOR: "_overload _overload_method _script_if_tracing"},
    "jit.annotations": {CLASS: "BroadcastingList2 List"},
    "nn.attention.flex_attention": {
        CLASS: "AuxRequest BlockMask",
        FUNCTION: "create_block_mask flex_attention",
    },
    "nn.parallel.scatter_gather": {FUNCTION: "scatter"},
    "onnx": {IDLE: "register_custom_op_symbolic"},
    "onnx.symbolic_helper": {DECORATOR: "parse_args"},
    "onnx.symbolic_opset11": {},
    "serialization": {CLASS: "MAP_LOCATION"},
    "utils": {FUNCTION: "swap_tensors"},
    "utils.data.dataloader": {
        CLASS: "_BaseDataLoaderIter _MultiProcessingDataLoaderIter _collate_fn_t"
    },
}
# The settings of features that are not here, which libraries read as they are imported.
CONSTANTS: dict[str, object] = {
    "fx.graph_module._USER_PRESERVED_ATTRIBUTES_KEY": "_user_preserved_attributes",
    "nn.attention.flex_attention._DEFAULT_SPARSE_BLOCK_SIZE": 128,
}

KINDS = {
    f"{module}.{name}".lstrip("."): kind
    for module, row in TABLE.items()
    for kind, names in row.items()
    for name in names.split()
}
MODULES = {
    module.rsplit(".", cut)[0] for module in TABLE if module for cut in range(module.count(".") + 1)
}


def refuse(path: str) -> NoReturn:
    raise NotImplementedError(
        f"glassgrad lacks torch.{path}. The name exists only so that libraries can be imported."
    )


@functools.cache
def make(path: str) -> Any:
    """The class or function that stands for `torch.PATH`."""
    kind = KINDS[path]

    def placeholder(*args: Any, **kwargs: Any) -> Any:
        if kind == DECORATOR:
            return args[0] if args and callable(args[0]) else placeholder
        return None if kind in (IDLE, MARKER) else refuse(path)

    made: Any = placeholder
    module, _, name = f"torch.{path}".rpartition(".")
    if kind in (CLASS, MARKER):
        members = {"__init__": placeholder, "__class_getitem__": classmethod(GenericAlias)}
        made = type(name, (), members)
    made.__module__, made.__name__, made.__qualname__ = module, name, name
    made.__doc__ = "A placeholder: glassgrad has this name only so that libraries can be imported."
    return made
