"""Written by `python -m tools.generate`: the types of Tensor's methods."""

from __future__ import annotations

import builtins
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from glassgrad._core.tensor import Tensor
    from glassgrad._engine import methods as _engine_methods
    from glassgrad._graph.node import Node
    from glassgrad._ops.composites import activations as _composites_activations
    from glassgrad._ops.composites import algebra as _composites_algebra
    from glassgrad._ops.composites import arithmetic as _composites_arithmetic
    from glassgrad._ops.composites import calculus as _composites_calculus
    from glassgrad._ops.composites import conversion as _composites_conversion
    from glassgrad._ops.composites import copying as _composites_copying
    from glassgrad._ops.composites import creation as _composites_creation
    from glassgrad._ops.composites import dlpack as _composites_dlpack
    from glassgrad._ops.composites import elementwise as _composites_elementwise
    from glassgrad._ops.composites import gathering as _composites_gathering
    from glassgrad._ops.composites import history as _composites_history
    from glassgrad._ops.composites import indexing as _composites_indexing
    from glassgrad._ops.composites import legacy as _composites_legacy
    from glassgrad._ops.composites import linear_systems as _composites_linear_systems
    from glassgrad._ops.composites import matrix_factors as _composites_matrix_factors
    from glassgrad._ops.composites import matrix_spectra as _composites_matrix_spectra
    from glassgrad._ops.composites import memory as _composites_memory
    from glassgrad._ops.composites import norms as _composites_norms
    from glassgrad._ops.composites import operators as _composites_operators
    from glassgrad._ops.composites import pickling as _composites_pickling
    from glassgrad._ops.composites import pieces as _composites_pieces
    from glassgrad._ops.composites import printing as _composites_printing
    from glassgrad._ops.composites import products as _composites_products
    from glassgrad._ops.composites import properties as _composites_properties
    from glassgrad._ops.composites import random as _composites_random
    from glassgrad._ops.composites import ranking as _composites_ranking
    from glassgrad._ops.composites import rearranging as _composites_rearranging
    from glassgrad._ops.composites import reductions as _composites_reductions
    from glassgrad._ops.composites import relayout as _composites_relayout
    from glassgrad._ops.composites import sampling as _composites_sampling
    from glassgrad._ops.composites import searching as _composites_searching
    from glassgrad._ops.composites import shapes as _composites_shapes
    from glassgrad._ops.composites import sparse as _composites_sparse
    from glassgrad._ops.composites import spectrograms as _composites_spectrograms
    from glassgrad._ops.composites import sums as _composites_sums
    from glassgrad._ops.composites import views as _composites_views
    from glassgrad._ops.generated import activations as _generated_activations
    from glassgrad._ops.generated import arithmetic as _generated_arithmetic
    from glassgrad._ops.generated import choices as _generated_choices
    from glassgrad._ops.generated import exponentials as _generated_exponentials
    from glassgrad._ops.generated import gamma as _generated_gamma
    from glassgrad._ops.generated import logic as _generated_logic
    from glassgrad._ops.generated import magnitudes as _generated_magnitudes
    from glassgrad._ops.generated import products as _generated_products
    from glassgrad._ops.generated import rearranging as _generated_rearranging
    from glassgrad._ops.generated import rounding as _generated_rounding
    from glassgrad._ops.generated import searching as _generated_searching
    from glassgrad._ops.generated import trigonometry as _generated_trigonometry


class TensorMethods:
    """Empty at run time, when each of these functions is bound where it is defined."""

    __slots__ = ()
    if TYPE_CHECKING:

        @property
        def H(self) -> Tensor: ...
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
        __dlpack__ = _composites_dlpack.dlpack
        __dlpack_device__ = _composites_dlpack.dlpack_device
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
        __radd__ = _composites_operators.__radd__
        __rand__ = _composites_operators.__rand__
        __rdiv__ = _composites_operators.__rtruediv__
        __reduce_ex__ = _composites_pickling.__reduce_ex__
        __repr__ = _composites_printing.tensor_repr
        __reversed__ = _composites_properties.__reversed__
        __rfloordiv__ = _composites_operators.__rfloordiv__
        __rlshift__ = _composites_operators.__rlshift__
        __rmatmul__ = _composites_operators.__rmatmul__
        __rmod__ = _composites_operators.__rmod__
        __rmul__ = _composites_operators.__rmul__
        __ror__ = _composites_operators.__ror__
        __rpow__ = _composites_operators.__rpow__
        __rrshift__ = _composites_operators.__rrshift__
        __rshift__ = _composites_operators.__rshift__
        __rsub__ = _composites_operators.__rsub__
        __rtruediv__ = _composites_operators.__rtruediv__
        __rxor__ = _composites_operators.__rxor__
        __setitem__ = _composites_indexing.__setitem__
        __sub__ = _composites_operators.__sub__
        __truediv__ = _composites_operators.__truediv__
        __xor__ = _composites_operators.__xor__
        _add_at = _composites_indexing._add_at
        abs = _generated_magnitudes.abs
        abs_ = _generated_magnitudes.abs_
        absolute = _generated_magnitudes.abs
        absolute_ = _generated_magnitudes.abs_
        acos = _generated_trigonometry.acos
        acos_ = _generated_trigonometry.acos_
        acosh = _generated_trigonometry.acosh
        acosh_ = _generated_trigonometry.acosh_
        add = _composites_arithmetic.add
        add_ = _composites_arithmetic.add_
        addbmm = _composites_algebra.addbmm

        def addbmm_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        addcdiv = _composites_arithmetic.addcdiv
        addcdiv_ = _composites_arithmetic.addcdiv_
        addcmul = _composites_arithmetic.addcmul
        addcmul_ = _composites_arithmetic.addcmul_
        addmm = _generated_products.addmm
        addmm_ = _generated_products.addmm_
        addmv = _composites_algebra.addmv

        def addmv_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        addr = _composites_algebra.addr

        def addr_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        adjoint = _composites_properties.adjoint
        all = _composites_reductions.all_
        allclose = _composites_elementwise.allclose
        amax = _composites_reductions.amax
        amin = _composites_reductions.amin
        aminmax = _composites_reductions.aminmax
        angle = _generated_magnitudes.angle
        any = _composites_reductions.any_
        apply_ = _composites_properties.apply_
        arccos = _generated_trigonometry.acos
        arccos_ = _generated_trigonometry.acos_
        arccosh = _generated_trigonometry.acosh
        arccosh_ = _generated_trigonometry.acosh_
        arcsin = _generated_trigonometry.asin
        arcsin_ = _generated_trigonometry.asin_
        arcsinh = _generated_trigonometry.asinh
        arcsinh_ = _generated_trigonometry.asinh_
        arctan = _generated_trigonometry.atan
        arctan2 = _generated_trigonometry.atan2
        arctan2_ = _generated_trigonometry.atan2_
        arctan_ = _generated_trigonometry.atan_
        arctanh = _generated_trigonometry.atanh
        arctanh_ = _generated_trigonometry.atanh_
        argmax = _composites_ranking.argmax
        argmin = _composites_ranking.argmin
        argsort = _composites_ranking.argsort
        argwhere = _generated_searching.argwhere
        as_strided = _composites_views.as_strided
        as_subclass = _composites_properties.as_subclass
        asin = _generated_trigonometry.asin
        asin_ = _generated_trigonometry.asin_
        asinh = _generated_trigonometry.asinh
        asinh_ = _generated_trigonometry.asinh_
        atan = _generated_trigonometry.atan
        atan2 = _generated_trigonometry.atan2
        atan2_ = _generated_trigonometry.atan2_
        atan_ = _generated_trigonometry.atan_
        atanh = _generated_trigonometry.atanh
        atanh_ = _generated_trigonometry.atanh_
        backward = _engine_methods.backward
        baddbmm = _composites_algebra.baddbmm

        def baddbmm_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        bernoulli = _composites_sampling.bernoulli
        bernoulli_ = _composites_random.bernoulli_
        bfloat16 = _composites_conversion.to_bfloat16
        bincount = _composites_searching.bincount
        bitwise_and = _generated_logic.bitwise_and
        bitwise_and_ = _generated_logic.bitwise_and_
        bitwise_left_shift = _generated_logic.bitwise_left_shift
        bitwise_left_shift_ = _generated_logic.bitwise_left_shift_
        bitwise_not = _generated_logic.bitwise_not
        bitwise_not_ = _generated_logic.bitwise_not_
        bitwise_or = _generated_logic.bitwise_or
        bitwise_or_ = _generated_logic.bitwise_or_
        bitwise_right_shift = _generated_logic.bitwise_right_shift
        bitwise_right_shift_ = _generated_logic.bitwise_right_shift_
        bitwise_xor = _generated_logic.bitwise_xor
        bitwise_xor_ = _generated_logic.bitwise_xor_
        bmm = _generated_products.bmm
        bool = _composites_conversion.to_bool
        broadcast_to = _composites_shapes.broadcast_to
        byte = _composites_conversion.to_uint8
        cauchy_ = _composites_random.cauchy_
        cdouble = _composites_conversion.to_complex128
        ceil = _generated_rounding.ceil
        ceil_ = _generated_rounding.ceil_
        cfloat = _composites_conversion.to_complex64
        char = _composites_conversion.to_int8
        cholesky = _composites_matrix_factors.cholesky
        cholesky_inverse = _composites_matrix_factors.cholesky_inverse
        cholesky_solve = _composites_matrix_factors.cholesky_solve
        chunk = _composites_pieces.chunk
        clamp = _composites_elementwise.clamp

        def clamp_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        clamp_max = _generated_choices.clamp_max
        clamp_max_ = _generated_choices.clamp_max_
        clamp_min = _generated_choices.clamp_min
        clamp_min_ = _generated_choices.clamp_min_
        clip = _composites_elementwise.clamp

        def clip_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        clone = _composites_conversion.clone
        coalesce = _composites_sparse.to_sparse
        conj = _composites_conversion.conj
        conj_physical = _composites_properties.conj_physical

        def conj_physical_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        contiguous = _composites_conversion.contiguous
        copy_ = _composites_indexing.copy_
        copysign = _generated_rounding.copysign
        copysign_ = _generated_rounding.copysign_
        corrcoef = _composites_calculus.corrcoef
        cos = _generated_trigonometry.cos
        cos_ = _generated_trigonometry.cos_
        cosh = _generated_trigonometry.cosh
        cosh_ = _generated_trigonometry.cosh_
        count_nonzero = _composites_reductions.count_nonzero
        cov = _composites_calculus.cov
        cpu = _composites_conversion.cpu
        cross = _composites_algebra.cross
        cuda = _composites_conversion.cuda
        cummax = _composites_ranking.cummax
        cummin = _composites_ranking.cummin
        cumprod = _composites_reductions.cumprod

        def cumprod_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        cumsum = _composites_reductions.cumsum

        def cumsum_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        data: Tensor
        deg2rad = _generated_trigonometry.deg2rad
        deg2rad_ = _generated_trigonometry.deg2rad_
        det = _composites_linear_systems.det
        detach = _composites_history.detach
        detach_ = _composites_history.detach_
        diag = _composites_rearranging.diag
        diag_embed = _composites_rearranging.diag_embed
        diagflat = _composites_rearranging.diagflat
        diagonal = _composites_views.diagonal
        diagonal_scatter = _composites_copying.diagonal_scatter
        diff = _composites_calculus.diff
        digamma = _generated_gamma.digamma
        digamma_ = _generated_gamma.digamma_
        dim_order = _composites_properties.dim_order
        dist = _composites_norms.dist
        div = _composites_arithmetic.div
        div_ = _composites_arithmetic.div_
        divide = _composites_arithmetic.div
        divide_ = _composites_arithmetic.div_
        dot = _generated_products.dot
        double = _composites_conversion.to_float64
        dsplit = _composites_shapes.dsplit
        eq = _generated_arithmetic.eq
        eq_ = _generated_arithmetic.eq_
        equal = _composites_elementwise.equal
        erf = _generated_gamma.erf
        erf_ = _generated_gamma.erf_
        erfc = _generated_gamma.erfc
        erfc_ = _generated_gamma.erfc_
        erfinv = _generated_gamma.erfinv
        erfinv_ = _generated_gamma.erfinv_
        exp = _generated_arithmetic.exp
        exp2 = _generated_exponentials.exp2
        exp2_ = _generated_exponentials.exp2_
        exp_ = _generated_arithmetic.exp_
        expand = _composites_views.expand
        expand_as = _composites_shapes.expand_as
        expm1 = _generated_exponentials.expm1
        expm1_ = _generated_exponentials.expm1_
        exponential_ = _composites_random.exponential_
        fill_ = _composites_indexing.fill_
        fill_diagonal_ = _composites_rearranging.fill_diagonal_
        fix = _generated_rounding.trunc
        fix_ = _generated_rounding.trunc_
        flatten = _composites_views.flatten
        flip = _composites_rearranging.flip
        fliplr = _composites_rearranging.fliplr
        flipud = _composites_rearranging.flipud
        float = _composites_conversion.to_float32
        float_power = _composites_elementwise.float_power

        def float_power_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        floor = _generated_rounding.floor
        floor_ = _generated_rounding.floor_
        floor_divide = _generated_rounding.floor_divide
        floor_divide_ = _generated_rounding.floor_divide_
        fmax = _generated_choices.fmax
        fmin = _generated_choices.fmin
        fmod = _generated_rounding.fmod
        fmod_ = _generated_rounding.fmod_
        frac = _generated_rounding.frac
        frac_ = _generated_rounding.frac_
        frexp = _composites_elementwise.frexp
        gather = _composites_gathering.gather
        gcd = _generated_rounding.gcd
        gcd_ = _generated_rounding.gcd_
        ge = _generated_arithmetic.ge
        ge_ = _generated_arithmetic.ge_
        geometric_ = _composites_random.geometric_
        geqrf = _composites_matrix_factors.geqrf
        ger = _composites_algebra.outer
        get_device = _composites_properties.get_device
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
        heaviside = _generated_choices.heaviside
        heaviside_ = _generated_choices.heaviside_
        histc = _composites_searching.histc
        histogram = _composites_searching.histogram
        hsplit = _composites_shapes.hsplit
        hypot = _generated_trigonometry.hypot
        hypot_ = _generated_trigonometry.hypot_
        i0 = _generated_gamma.i0
        i0_ = _generated_gamma.i0_
        igamma = _generated_gamma.igamma
        igamma_ = _generated_gamma.igamma_
        igammac = _generated_gamma.igammac
        igammac_ = _generated_gamma.igammac_
        imag: Tensor
        index_add = _composites_gathering.index_add

        def index_add_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        index_copy = _composites_gathering.index_copy

        def index_copy_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        index_fill = _composites_gathering.index_fill

        def index_fill_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        index_put = _composites_indexing.index_put
        index_put_ = _composites_indexing.index_put_
        index_reduce = _composites_gathering.index_reduce

        def index_reduce_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        index_select = _composites_gathering.index_select
        inner = _composites_algebra.inner
        int = _composites_conversion.to_int32
        inverse = _composites_linear_systems.inverse
        is_complex = _composites_conversion.is_complex
        is_conj = _composites_properties.is_conj
        is_floating_point = _composites_conversion.is_floating_point
        is_inference = _composites_history.is_inference

        @property
        def is_leaf(self) -> builtins.bool: ...

        is_neg = _composites_properties.is_conj
        is_nonzero = _composites_properties.is_nonzero
        is_pinned = _composites_memory.is_pinned
        is_same_size = _composites_properties.is_same_size
        is_set_to = _composites_relayout.is_set_to
        is_shared = _composites_memory.is_shared
        is_signed = _composites_properties.is_signed
        isclose = _composites_elementwise.isclose
        isfinite = _generated_logic.isfinite
        isinf = _generated_logic.isinf
        isnan = _generated_logic.isnan
        isneginf = _generated_logic.isneginf
        isposinf = _generated_logic.isposinf
        isreal = _generated_logic.isreal
        istft = _composites_spectrograms.istft
        item = _composites_conversion.item
        kron = _composites_algebra.kron
        kthvalue = _composites_ranking.kthvalue
        lcm = _generated_rounding.lcm
        lcm_ = _generated_rounding.lcm_
        ldexp = _generated_exponentials.ldexp
        ldexp_ = _generated_exponentials.ldexp_
        le = _generated_arithmetic.le
        le_ = _generated_arithmetic.le_
        lerp = _generated_choices.lerp
        lerp_ = _generated_choices.lerp_
        less = _generated_arithmetic.lt
        less_ = _generated_arithmetic.lt_
        less_equal = _generated_arithmetic.le
        less_equal_ = _generated_arithmetic.le_
        lgamma = _generated_gamma.lgamma
        lgamma_ = _generated_gamma.lgamma_
        log = _generated_arithmetic.log
        log10 = _generated_exponentials.log10
        log10_ = _generated_exponentials.log10_
        log1p = _generated_exponentials.log1p
        log1p_ = _generated_exponentials.log1p_
        log2 = _generated_exponentials.log2
        log2_ = _generated_exponentials.log2_
        log_ = _generated_arithmetic.log_
        log_normal_ = _composites_random.log_normal_
        log_softmax = _composites_activations.log_softmax
        logaddexp = _generated_exponentials.logaddexp
        logaddexp2 = _generated_exponentials.logaddexp2
        logcumsumexp = _composites_reductions.logcumsumexp
        logdet = _composites_linear_systems.logdet
        logical_and = _generated_logic.logical_and
        logical_and_ = _generated_logic.logical_and_
        logical_not = _generated_logic.logical_not
        logical_not_ = _generated_logic.logical_not_
        logical_or = _generated_logic.logical_or
        logical_or_ = _generated_logic.logical_or_
        logical_xor = _generated_logic.logical_xor
        logical_xor_ = _generated_logic.logical_xor_
        logit = _generated_exponentials.logit
        logit_ = _generated_exponentials.logit_
        logsumexp = _composites_reductions.logsumexp
        long = _composites_conversion.to_int64
        lt = _generated_arithmetic.lt
        lt_ = _generated_arithmetic.lt_
        lu = _composites_matrix_factors.legacy_lu
        lu_solve = _composites_matrix_factors.legacy_lu_solve

        @property
        def mH(self) -> Tensor: ...
        @property
        def mT(self) -> Tensor: ...

        map_ = _composites_properties.map_
        masked_fill = _composites_elementwise.masked_fill

        def masked_fill_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        masked_scatter = _composites_gathering.masked_scatter

        def masked_scatter_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        masked_select = _composites_gathering.masked_select
        matmul = _composites_products.matmul
        matrix_exp = _composites_linear_systems.matrix_exp
        matrix_power = _composites_linear_systems.matrix_power
        max = _composites_ranking.max_
        maximum = _generated_choices.maximum
        mean = _composites_sums.mean
        median = _composites_ranking.median
        min = _composites_ranking.min_
        minimum = _generated_choices.minimum
        mm = _generated_products.mm
        mode = _composites_ranking.mode
        moveaxis = _composites_shapes.movedim
        movedim = _composites_shapes.movedim
        msort = _composites_ranking.msort
        mul = _generated_arithmetic.mul
        mul_ = _generated_arithmetic.mul_
        multinomial = _composites_sampling.multinomial
        multiply = _generated_arithmetic.mul
        multiply_ = _generated_arithmetic.mul_
        mv = _generated_products.mv
        mvlgamma = _composites_elementwise.mvlgamma

        def mvlgamma_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        nan_to_num = _composites_elementwise.nan_to_num

        def nan_to_num_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        nanmean = _composites_reductions.nanmean
        nanmedian = _composites_ranking.nanmedian
        nanquantile = _composites_ranking.nanquantile
        nansum = _composites_reductions.nansum
        narrow = _composites_views.narrow
        narrow_copy = _composites_copying.narrow_copy
        ne = _generated_arithmetic.ne
        ne_ = _generated_arithmetic.ne_
        neg = _generated_arithmetic.neg
        neg_ = _generated_arithmetic.neg_
        negative = _generated_arithmetic.neg
        negative_ = _generated_arithmetic.neg_
        nelement = _composites_conversion.nelement
        new = _composites_legacy.new
        new_empty = _composites_creation.new_empty
        new_empty_strided = _composites_creation.new_empty_strided
        new_full = _composites_creation.new_full
        new_ones = _composites_creation.new_ones
        new_tensor = _composites_creation.new_tensor
        new_zeros = _composites_creation.new_zeros
        nextafter = _composites_elementwise.nextafter

        def nextafter_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        nonzero = _composites_searching.nonzero
        nonzero_static = _composites_searching.nonzero_static
        norm = _composites_norms.norm
        normal_ = _composites_random.normal_
        not_equal = _generated_arithmetic.ne
        not_equal_ = _generated_arithmetic.ne_
        numel = _composites_conversion.numel
        numpy = _composites_conversion.numpy
        orgqr = _composites_matrix_factors.orgqr
        ormqr = _composites_matrix_factors.ormqr
        outer = _composites_algebra.outer

        @property
        def output_nr(self) -> builtins.int: ...

        permute = _composites_views.permute
        pin_memory = _composites_memory.pin_memory
        pinverse = _composites_linear_systems.pinverse
        polygamma = _composites_elementwise._polygamma
        polygamma_ = _composites_elementwise.polygamma_
        positive = _composites_elementwise.positive
        pow = _composites_arithmetic.power

        def pow_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        prelu = _composites_activations.prelu
        prod = _composites_reductions.prod
        put = _composites_gathering.put

        def put_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        qr = _composites_matrix_factors.legacy_qr
        quantile = _composites_ranking.quantile
        rad2deg = _generated_trigonometry.rad2deg
        rad2deg_ = _generated_trigonometry.rad2deg_
        random_ = _composites_random.random_
        ravel = _composites_shapes.ravel
        real: Tensor
        reciprocal = _generated_exponentials.reciprocal
        reciprocal_ = _generated_exponentials.reciprocal_
        register_hook = _engine_methods.register_hook
        register_post_accumulate_grad_hook = _engine_methods.register_post_accumulate_grad_hook
        relu = _generated_activations.relu
        relu_ = _generated_activations.relu_
        remainder = _generated_rounding.remainder
        remainder_ = _generated_rounding.remainder_
        renorm = _composites_norms.renorm

        def renorm_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        repeat = _composites_rearranging.repeat
        repeat_interleave = _composites_gathering.repeat_interleave
        requires_grad: builtins.bool
        requires_grad_ = _composites_history.requires_grad_
        reshape = _composites_views.reshape
        reshape_as = _composites_shapes.reshape_as
        resize_ = _composites_relayout.resize_
        resize_as_ = _composites_relayout.resize_as_
        resolve_conj = _composites_properties.resolve_conj
        resolve_neg = _composites_properties.resolve_conj
        retain_grad = _engine_methods.retain_grad

        @property
        def retains_grad(self) -> builtins.bool: ...

        roll = _composites_rearranging.roll
        rot90 = _composites_rearranging.rot90
        round = _generated_rounding.round
        round_ = _generated_rounding.round_
        rsqrt = _generated_exponentials.rsqrt
        rsqrt_ = _generated_exponentials.rsqrt_
        scatter = _composites_gathering.scatter

        def scatter_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        scatter_add = _composites_gathering.scatter_add

        def scatter_add_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        scatter_reduce = _composites_gathering.scatter_reduce

        def scatter_reduce_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        select = _composites_views.select
        select_scatter = _composites_copying.select_scatter
        set_ = _composites_relayout.set_
        sgn = _generated_magnitudes.sgn
        sgn_ = _generated_magnitudes.sgn_
        share_memory_ = _composites_memory.share_memory_
        short = _composites_conversion.to_int16
        sigmoid = _generated_arithmetic.sigmoid
        sigmoid_ = _generated_arithmetic.sigmoid_
        sign = _generated_rounding.sign
        sign_ = _generated_rounding.sign_
        signbit = _generated_logic.signbit
        sin = _generated_trigonometry.sin
        sin_ = _generated_trigonometry.sin_
        sinc = _generated_trigonometry.sinc
        sinc_ = _generated_trigonometry.sinc_
        sinh = _generated_trigonometry.sinh
        sinh_ = _generated_trigonometry.sinh_
        slice_scatter = _composites_copying.slice_scatter
        slogdet = _composites_linear_systems.slogdet
        softmax = _composites_activations.softmax
        sort = _composites_ranking.sort
        sparse_mask = _composites_sparse.to_sparse
        split = _composites_pieces.split_method
        split_with_sizes = _composites_pieces.split_with_sizes
        sqrt = _generated_arithmetic.sqrt
        sqrt_ = _generated_arithmetic.sqrt_
        square = _composites_elementwise.square

        def square_(self, *args: Any, **kwargs: Any) -> Tensor: ...

        squeeze = _composites_views.squeeze
        squeeze_ = _composites_relayout.squeeze_
        std = _composites_reductions.std
        stft = _composites_spectrograms.stft
        storage = _composites_memory.typed_storage
        sub = _composites_arithmetic.sub
        sub_ = _composites_arithmetic.sub_
        subtract = _composites_arithmetic.sub
        subtract_ = _composites_arithmetic.sub_
        sum = _composites_sums.total
        sum_to_size = _composites_sums.sum_to_size
        svd = _composites_matrix_spectra.legacy_svd
        swapaxes = _composites_views.transpose
        swapaxes_ = _composites_relayout.transpose_
        swapdims = _composites_views.transpose
        swapdims_ = _composites_relayout.transpose_
        t = _composites_views.t
        t_ = _composites_relayout.t_
        take = _composites_gathering.take
        take_along_dim = _composites_gathering.take_along_dim
        tan = _generated_trigonometry.tan
        tan_ = _generated_trigonometry.tan_
        tanh = _generated_arithmetic.tanh
        tanh_ = _generated_arithmetic.tanh_
        tensor_split = _composites_shapes.tensor_split
        tile = _composites_rearranging.tile
        to = _composites_conversion.to
        to_dense = _composites_sparse.to_dense
        to_sparse = _composites_sparse.to_sparse
        to_sparse_coo = _composites_sparse.to_sparse
        to_sparse_csc = _composites_sparse.to_sparse
        to_sparse_csr = _composites_sparse.to_sparse
        tolist = _composites_conversion.tolist
        topk = _composites_ranking.topk
        trace = _composites_rearranging.trace
        transpose = _composites_views.transpose
        transpose_ = _composites_relayout.transpose_
        triangular_solve = _composites_linear_systems.triangular_solve
        tril = _generated_rearranging.tril
        tril_ = _generated_rearranging.tril_
        triu = _generated_rearranging.triu
        triu_ = _generated_rearranging.triu_
        true_divide = _generated_arithmetic.true_divide
        true_divide_ = _generated_arithmetic.true_divide_
        trunc = _generated_rounding.trunc
        trunc_ = _generated_rounding.trunc_
        type = _composites_conversion.type_
        type_as = _composites_conversion.type_as
        unbind = _composites_pieces.unbind
        unflatten = _composites_shapes.unflatten
        unfold = _composites_views.unfold
        uniform_ = _composites_random.uniform_
        unique = _composites_searching.unique
        unique_consecutive = _composites_searching.unique_consecutive
        unsafe_chunk = _composites_pieces.chunk
        unsafe_split = _composites_pieces.split_method
        unsafe_split_with_sizes = _composites_pieces.split_with_sizes
        unsqueeze = _composites_views.unsqueeze
        unsqueeze_ = _composites_relayout.unsqueeze_
        untyped_storage = _composites_memory.untyped_storage
        var = _composites_reductions.var
        vdot = _composites_algebra.vdot
        view = _composites_views.view
        view_as = _composites_shapes.view_as
        vsplit = _composites_shapes.vsplit
        where = _composites_arithmetic.where_method
        xlogy = _generated_exponentials.xlogy
        xlogy_ = _generated_exponentials.xlogy_
        zero_ = _composites_indexing.zero_
