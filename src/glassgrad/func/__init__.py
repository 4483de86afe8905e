"""Function transforms that compose: derivatives, mapping, and modules as pure functions."""

from glassgrad._namespace import publish as _publish
from glassgrad.func._conversions import functionalize, linearize, replace_all_batch_norm_modules_
from glassgrad.func._forward import hessian, jacfwd, jvp
from glassgrad.func._modules import functional_call, stack_module_state
from glassgrad.func._reverse import grad, grad_and_value, jacrev, vjp
from glassgrad.func._vmap import vmap

__all__ = [
    "functional_call",
    "functionalize",
    "grad",
    "grad_and_value",
    "hessian",
    "jacfwd",
    "jacrev",
    "jvp",
    "linearize",
    "replace_all_batch_norm_modules_",
    "stack_module_state",
    "vjp",
    "vmap",
]


_publish(globals())
