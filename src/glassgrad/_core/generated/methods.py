"""Written by `python -m tools.generate`: the types of Tensor's methods."""

from __future__ import annotations

import builtins
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from glassgrad._core.tensor import Tensor
    from glassgrad._engine import methods as _engine_methods
    from glassgrad._graph.node import Node
    from glassgrad._ops.composites import activations as _composites_activations
    from glassgrad._ops.composites import arithmetic as _composites_arithmetic
    from glassgrad._ops.composites import conversion as _composites_conversion
    from glassgrad._ops.composites import history as _composites_history
    from glassgrad._ops.composites import indexing as _composites_indexing
    from glassgrad._ops.composites import operators as _composites_operators
    from glassgrad._ops.composites import pickling as _composites_pickling
    from glassgrad._ops.composites import pieces as _composites_pieces
    from glassgrad._ops.composites import products as _composites_products
    from glassgrad._ops.composites import random as _composites_random
    from glassgrad._ops.composites import sampling as _composites_sampling
    from glassgrad._ops.composites import sums as _composites_sums
    from glassgrad._ops.composites import views as _composites_views
    from glassgrad._ops.generated import activations as _generated_activations
    from glassgrad._ops.generated import arithmetic as _generated_arithmetic
    from glassgrad._ops.generated import products as _generated_products


class TensorMethods:
    """Empty at run time, when each of these functions is bound where it is defined."""

    __slots__ = ()
    if TYPE_CHECKING:

        @property
        def T(self) -> Tensor: ...

        __abs__ = _composites_operators.__abs__
        __add__ = _composites_operators.__add__
        __and__ = _composites_operators.__and__
        __array__ = _composites_conversion.__array__
        __array_wrap__ = _composites_conversion.__array_wrap__
        __bool__ = _composites_conversion.__bool__
        __complex__ = _composites_conversion.__complex__
        __contains__ = _composites_conversion.__contains__
        __copy__ = _composites_pickling.__copy__
        __deepcopy__ = _composites_history.__deepcopy__
        __delitem__ = _composites_indexing.__delitem__
        __div__ = _composites_operators.__truediv__
        __eq__ = _composites_operators.__eq__
        __float__ = _composites_conversion.__float__
        __floordiv__ = _composites_operators.__floordiv__
        __format__ = _composites_conversion.__format__
        __ge__ = _composites_operators.__ge__
        __getitem__ = _composites_indexing.__getitem__
        __gt__ = _composites_operators.__gt__
        __iadd__ = _composites_operators.__iadd__
        __iand__ = _composites_operators.__iand__
        __ifloordiv__ = _composites_operators.__ifloordiv__
        __ilshift__ = _composites_operators.__ilshift__
        __imod__ = _composites_operators.__imod__
        __imul__ = _composites_operators.__imul__
        __index__ = _composites_conversion.__index__
        __int__ = _composites_conversion.__int__
        __invert__ = _composites_operators.__invert__
        __ior__ = _composites_operators.__ior__
        __ipow__ = _composites_operators.__ipow__
        __irshift__ = _composites_operators.__irshift__
        __isub__ = _composites_operators.__isub__
        __iter__ = _composites_pieces.__iter__
        __itruediv__ = _composites_operators.__itruediv__
        __ixor__ = _composites_operators.__ixor__
        __le__ = _composites_operators.__le__
        __len__ = _composites_conversion.__len__
        __lshift__ = _composites_operators.__lshift__
        __lt__ = _composites_operators.__lt__
        __matmul__ = _composites_operators.__matmul__
        __mod__ = _composites_operators.__mod__
        __mul__ = _composites_operators.__mul__
        __ne__ = _composites_operators.__ne__
        __neg__ = _composites_operators.__neg__
        __or__ = _composites_operators.__or__
        __pos__ = _composites_operators.__pos__
        __pow__ = _composites_operators.__pow__
        __radd__ = _composites_operators.__add__
        __rand__ = _composites_operators.__and__
        __rdiv__ = _composites_operators.__rtruediv__
        __reduce_ex__ = _composites_pickling.__reduce_ex__
        __rfloordiv__ = _composites_operators.__rfloordiv__
        __rlshift__ = _composites_operators.__rlshift__
        __rmatmul__ = _composites_operators.__rmatmul__
        __rmod__ = _composites_operators.__rmod__
        __rmul__ = _composites_operators.__mul__
        __ror__ = _composites_operators.__or__
        __rpow__ = _composites_operators.__rpow__
        __rrshift__ = _composites_operators.__rrshift__
        __rshift__ = _composites_operators.__rshift__
        __rsub__ = _composites_operators.__rsub__
        __rtruediv__ = _composites_operators.__rtruediv__
        __rxor__ = _composites_operators.__xor__
        __setitem__ = _composites_indexing.__setitem__
        __sub__ = _composites_operators.__sub__
        __truediv__ = _composites_operators.__truediv__
        __xor__ = _composites_operators.__xor__
        _add_at = _composites_indexing._add_at
        add = _composites_arithmetic.add
        add_ = _composites_arithmetic.add_
        addcdiv = _composites_arithmetic.addcdiv
        addcdiv_ = _composites_arithmetic.addcdiv_
        addcmul = _composites_arithmetic.addcmul
        addcmul_ = _composites_arithmetic.addcmul_
        addmm = _generated_products.addmm
        addmm_ = _generated_products.addmm_
        as_strided = _composites_views.as_strided
        backward = _engine_methods.backward
        bernoulli = _composites_sampling.bernoulli
        bernoulli_ = _composites_random.bernoulli_
        bfloat16 = _composites_conversion.to_bfloat16
        bmm = _generated_products.bmm
        bool = _composites_conversion.to_bool
        byte = _composites_conversion.to_uint8
        cauchy_ = _composites_random.cauchy_
        cdouble = _composites_conversion.to_complex128
        cfloat = _composites_conversion.to_complex64
        char = _composites_conversion.to_int8
        chunk = _composites_pieces.chunk
        clone = _composites_conversion.clone
        conj = _composites_conversion.conj
        contiguous = _composites_conversion.contiguous
        copy_ = _composites_indexing.copy_
        cpu = _composites_conversion.cpu
        cuda = _composites_conversion.cuda
        data: Tensor
        detach = _composites_history.detach
        detach_ = _composites_history.detach_
        diagonal = _composites_views.diagonal
        div = _composites_arithmetic.div
        div_ = _composites_arithmetic.div_
        divide = _composites_arithmetic.div
        divide_ = _composites_arithmetic.div_
        dot = _generated_products.dot
        double = _composites_conversion.to_float64
        eq = _generated_arithmetic.eq
        eq_ = _generated_arithmetic.eq_
        exp = _generated_arithmetic.exp
        exp_ = _generated_arithmetic.exp_
        expand = _composites_views.expand
        exponential_ = _composites_random.exponential_
        fill_ = _composites_indexing.fill_
        flatten = _composites_views.flatten
        float = _composites_conversion.to_float32
        ge = _generated_arithmetic.ge
        ge_ = _generated_arithmetic.ge_
        geometric_ = _composites_random.geometric_
        grad: Tensor | None

        @property
        def grad_fn(self) -> Node | None: ...

        greater = _generated_arithmetic.gt
        greater_ = _generated_arithmetic.gt_
        greater_equal = _generated_arithmetic.ge
        greater_equal_ = _generated_arithmetic.ge_
        gt = _generated_arithmetic.gt
        gt_ = _generated_arithmetic.gt_
        half = _composites_conversion.to_float16
        hardshrink = _generated_activations.hardshrink
        imag: Tensor
        index_put = _composites_indexing.index_put
        index_put_ = _composites_indexing.index_put_
        int = _composites_conversion.to_int32
        is_complex = _composites_conversion.is_complex
        is_floating_point = _composites_conversion.is_floating_point
        is_inference = _composites_history.is_inference

        @property
        def is_leaf(self) -> builtins.bool: ...

        item = _composites_conversion.item
        le = _generated_arithmetic.le
        le_ = _generated_arithmetic.le_
        less = _generated_arithmetic.lt
        less_ = _generated_arithmetic.lt_
        less_equal = _generated_arithmetic.le
        less_equal_ = _generated_arithmetic.le_
        log = _generated_arithmetic.log
        log_ = _generated_arithmetic.log_
        log_normal_ = _composites_random.log_normal_
        log_softmax = _composites_activations.log_softmax
        long = _composites_conversion.to_int64
        lt = _generated_arithmetic.lt
        lt_ = _generated_arithmetic.lt_

        @property
        def mT(self) -> Tensor: ...

        matmul = _composites_products.matmul
        mean = _composites_sums.mean
        mm = _generated_products.mm
        mul = _generated_arithmetic.mul
        mul_ = _generated_arithmetic.mul_
        multinomial = _composites_sampling.multinomial
        multiply = _generated_arithmetic.mul
        multiply_ = _generated_arithmetic.mul_
        mv = _generated_products.mv
        narrow = _composites_views.narrow
        ne = _generated_arithmetic.ne
        ne_ = _generated_arithmetic.ne_
        neg = _generated_arithmetic.neg
        neg_ = _generated_arithmetic.neg_
        negative = _generated_arithmetic.neg
        negative_ = _generated_arithmetic.neg_
        nelement = _composites_conversion.nelement
        normal_ = _composites_random.normal_
        not_equal = _generated_arithmetic.ne
        not_equal_ = _generated_arithmetic.ne_
        numel = _composites_conversion.numel
        numpy = _composites_conversion.numpy

        @property
        def output_nr(self) -> builtins.int: ...

        permute = _composites_views.permute
        pow = _composites_arithmetic.power

        def pow_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        prelu = _composites_activations.prelu
        random_ = _composites_random.random_
        real: Tensor
        register_hook = _engine_methods.register_hook
        register_post_accumulate_grad_hook = _engine_methods.register_post_accumulate_grad_hook
        relu = _generated_activations.relu
        relu_ = _generated_activations.relu_
        requires_grad: builtins.bool
        requires_grad_ = _composites_history.requires_grad_
        reshape = _composites_views.reshape
        retain_grad = _engine_methods.retain_grad

        @property
        def retains_grad(self) -> builtins.bool: ...

        select = _composites_views.select
        short = _composites_conversion.to_int16
        sigmoid = _generated_arithmetic.sigmoid
        sigmoid_ = _generated_arithmetic.sigmoid_
        softmax = _composites_activations.softmax
        split = _composites_pieces.split_method
        split_with_sizes = _composites_pieces.split_with_sizes
        sqrt = _generated_arithmetic.sqrt
        sqrt_ = _generated_arithmetic.sqrt_
        squeeze = _composites_views.squeeze
        sub = _composites_arithmetic.sub
        sub_ = _composites_arithmetic.sub_
        subtract = _composites_arithmetic.sub
        subtract_ = _composites_arithmetic.sub_
        sum = _composites_sums.total
        sum_to_size = _composites_sums.sum_to_size
        swapaxes = _composites_views.transpose
        swapdims = _composites_views.transpose
        t = _composites_views.t
        tanh = _generated_arithmetic.tanh
        tanh_ = _generated_arithmetic.tanh_
        to = _composites_conversion.to
        tolist = _composites_conversion.tolist
        transpose = _composites_views.transpose
        true_divide = _generated_arithmetic.true_divide
        true_divide_ = _generated_arithmetic.true_divide_
        type = _composites_conversion.type_
        type_as = _composites_conversion.type_as
        unbind = _composites_pieces.unbind
        unfold = _composites_views.unfold
        uniform_ = _composites_random.uniform_
        unsafe_chunk = _composites_pieces.chunk
        unsafe_split = _composites_pieces.split_method
        unsafe_split_with_sizes = _composites_pieces.split_with_sizes
        unsqueeze = _composites_views.unsqueeze
        view = _composites_views.view
        where = _composites_arithmetic.where_method
        zero_ = _composites_indexing.zero_
