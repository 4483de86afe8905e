"""What autocast does to each op and function, on each kind of device.

A bare name is an op of the table. A path is a function of several ops, whose arguments are cast
before any of them runs. Whatever is not named here runs in its operands' own dtypes.
"""

LOWER = "lower"  # to the block's dtype
FLOAT32 = "float32"
WIDEST = "widest"  # to float32, if the operands differ
KEPT = "kept"  # nothing inside it is cast
REFUSED = "refused"


def _each(rule: str, ops: str = "", **functions: str) -> dict[str, str]:
    modules = {"torch": "", "F": "nn.functional", "rnn": "nn.functional._recurrent"}
    paths = [
        f"{modules.get(module, module)}:{name}"
        for module, names in functions.items()
        for name in names.split()
    ]
    return dict.fromkeys([*ops.split(), *paths], rule)


_EVERYWHERE = (
    _each(
        LOWER,
        """mm bmm matmul addmm linear_with_bias linear_without_bias convolve convolve_transposed
        prelu_kernel attend lstm_steps""",
        torch="""matmul mm bmm addmm addbmm baddbmm prelu conv1d conv2d conv3d conv_tbc
        conv_transpose1d conv_transpose2d conv_transpose3d convolution""",
        F="linear scaled_dot_product_attention",
        linalg="vecdot",
    )
    | _each(
        FLOAT32,
        "sparse_product sampled_product",
        torch="cdist prod",
        F="""binary_cross_entropy_with_logits cosine_embedding_loss cross_entropy
        hinge_embedding_loss huber_loss kl_div l1_loss margin_ranking_loss mse_loss
        multi_margin_loss multilabel_margin_loss nll_loss poisson_nll_loss smooth_l1_loss
        soft_margin_loss triplet_margin_loss""",
    )
    | _each(KEPT, Tensor="addmm_ addbmm_ baddbmm_ addmv_ addr_ index_copy_")
)

_CPU = (
    _each(
        FLOAT32,
        """averages3d adaptive_averages3d maxima3d adaptive_maxima3d
        reflection_pad1d reflection_pad2d replication_pad1d replication_pad2d replication_pad3d""",
        torch="""cholesky_inverse cholesky_solve geqrf inverse lu_solve nanquantile ormqr pinverse
        polar quantile stft svd trace triangular_solve view_as_complex""",
        F="""binary_cross_entropy ctc_loss fractional_max_pool2d fractional_max_pool3d grid_sample
        max_unpool2d max_unpool3d""",
        fft="fft fft2 fftn hfft ifft ifft2 ifftn ihfft irfft irfft2 irfftn rfft rfft2 rfftn",
        linalg="""cholesky cholesky_ex cond eig eigh eigvals eigvalsh householder_product inv inv_ex
        lstsq matrix_rank qr solve svd svdvals tensorinv tensorsolve""",
    )
    | _each(WIDEST, torch="index_copy")
    | _each(KEPT, torch="addmv addr", F="bilinear")
)

_CUDA = (
    _each(
        LOWER,
        "mv",
        torch="mv addmv addr einsum chain_matmul",
        linalg="multi_dot",
        rnn="recurrent_cell recurrent_layer",
    )
    | _each(
        FLOAT32,
        """acos asin cosh sinh tan erfinv exp expm1 log log10 log1p log2 reciprocal rsqrt softplus
        pow_scalar pow_tensor pow_of_number""",
        torch="""cosine_similarity cumprod cumsum dist group_norm layer_norm log_softmax logsumexp
        norm pdist renorm rms_norm softmax sum""",
        F="group_norm interpolate layer_norm log_softmax rms_norm softmax",
        linalg="matrix_norm vector_norm",
    )
    | _each(
        WIDEST,
        "dot",
        torch="cross index_put scatter_add tensordot vdot",
        F="bilinear grid_sample",
    )
    | _each(REFUSED, F="binary_cross_entropy")
)

RULES = {"cpu": _EVERYWHERE | _CPU, "cuda": _EVERYWHERE | _CUDA}
