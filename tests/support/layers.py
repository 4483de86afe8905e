"""One or more configurations of every layer, with inputs, for either library to build."""

import numpy as np


class Leaf:
    """An input with a gradient and with the given values."""

    def __init__(self, values):
        self.values = values


class Layer:
    """`nn.<name>(*args, **options)`. A `Layer` among the arguments is built too."""

    def __init__(self, name, *args, **options):
        self.name, self.args, self.options = name, args, options

    def on(self, *inputs, **named_inputs):
        """A tuple of sizes is a random input with a gradient, and a list a tuple of inputs."""
        self.inputs, self.named_inputs = inputs, named_inputs
        return self

    def build(self, lib):
        args = [_convert(lib, arg) for arg in self.args]
        options = {key: _convert(lib, value) for key, value in self.options.items()}
        return getattr(lib.nn, self.name)(*args, **options)

    def arguments(self, lib):
        """The positional and the named inputs, and the leaves among them."""
        rng, leaves = np.random.default_rng(0), []

        def make(spec):
            if isinstance(spec, list):
                return tuple(map(make, spec))
            if not isinstance(spec, tuple | Leaf):
                return _convert(lib, spec)
            values = spec.values if isinstance(spec, Leaf) else rng.uniform(-2, 2, spec)
            leaves.append(lib.from_numpy(values.astype("f")).requires_grad_())
            return leaves[-1]

        named = {key: make(spec) for key, spec in self.named_inputs.items()}
        return [make(spec) for spec in self.inputs], named, leaves

    def __repr__(self):
        return "-".join([self.name, *self.options, *self.named_inputs])


def _convert(lib, value):
    if isinstance(value, Layer):
        return value.build(lib)
    return lib.from_numpy(value.copy()) if isinstance(value, np.ndarray) else value


def tensors_in(value):
    if isinstance(value, tuple | list):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [] if value is None else [value]


L = Layer
SHAPES = {1: (2, 4, 7), 2: (2, 4, 6, 7), 3: (2, 4, 5, 6, 5)}
ROWS, IMAGES, STEPS = (3, 4), SHAPES[2], (5, 3, 4)
# PyTorch's CTC gradient is right only for normalized scores.
LOG_PROBS = Leaf(np.log(np.random.default_rng(0).dirichlet(np.ones(4), (5, 3))).astype("f"))
CLASSES = np.array([1, 0, 3])
SIGNS = np.array([1, -1, -1], "f")
SHARES = np.linspace(0, 1, 12, dtype="f").reshape(ROWS)
WEIGHTS = np.array([0.5, 1, 2, 3], "f")
FUTURE = np.triu(np.ones((5, 5), bool), 1)
PADDING = np.arange(5) >= np.array([[5], [3], [1]])
ENCODER_LAYER = L("TransformerEncoderLayer", 4, 2, 8, batch_first=True)

ACTIVATIONS = """CELU ELU GELU Hardshrink Hardsigmoid Hardswish Hardtanh Identity LeakyReLU
LogSigmoid Mish PReLU RReLU ReLU ReLU6 SELU SiLU Sigmoid Softplus Softshrink Softsign Tanh
Tanhshrink Dropout AlphaDropout FeatureAlphaDropout Softmax2d Flatten""".split()

LAYERS = [
    *(L(name).on(IMAGES) for name in ACTIVATIONS),
    *(L(name, 1).on(ROWS) for name in ("Softmax", "Softmin", "LogSoftmax")),
    L("GELU", approximate="tanh").on(ROWS),
    L("GLU").on(ROWS),
    L("Threshold", 0.5, 2).on(ROWS),
    L("Sequential", L("Linear", 4, 5), L("Dropout", 0.3, True), L("ELU", 0.5, True)).on(ROWS),
    L("Linear", 4, 5, bias=False).on(STEPS),
    L("LazyLinear", 5).on(ROWS),
    L("Bilinear", 4, 2, 5).on(ROWS, (3, 2)),
    L("Unflatten", 1, (2, 2)).on(ROWS),
    *(
        layer.on(shape)
        for rank, shape in SHAPES.items()
        for layer in [
            L(f"Conv{rank}d", 4, 6, 3, 2, 1, groups=2),
            L(f"Conv{rank}d", 4, 2, 2, padding="same", padding_mode="circular", bias=False),
            L(f"ConvTranspose{rank}d", 4, 2, 3, 2, 1, 1),
            L(f"LazyConv{rank}d", 2, 2, dilation=2, padding=1, padding_mode="reflect"),
            L(f"LazyConvTranspose{rank}d", 2, 2, groups=2),
            L(f"MaxPool{rank}d", 3, 2, 1, return_indices=True, ceil_mode=True),
            L(f"AvgPool{rank}d", 2, padding=1, count_include_pad=False),
            L(f"LPPool{rank}d", 2, 2),
            L(f"AdaptiveMaxPool{rank}d", 3),
            L(f"AdaptiveAvgPool{rank}d", 3),
            L(f"BatchNorm{rank}d", 4),
            L(f"LazyBatchNorm{rank}d", momentum=None),
            L(f"InstanceNorm{rank}d", 4),
            L(f"LazyInstanceNorm{rank}d"),
            L(f"Dropout{rank}d"),
            L(f"ConstantPad{rank}d", 1, 0.5),
            *(
                L(f"{kind}Pad{rank}d", 2)
                for kind in ("Zero", "Reflection", "Replication", "Circular")
            ),
            L("Upsample", scale_factor=1.7),
        ]
    ),
    L("ConvTranspose1d", 4, 2, 3, 2).on(SHAPES[1], output_size=[16]),
    L("MaxUnpool1d", 2).on((1, 1, 3), np.array([[[0, 3, 4]]])),
    L("MaxUnpool2d", 2).on((1, 1, 1, 2), np.array([[[[0, 7]]]])),
    L("MaxUnpool3d", 2).on((1, 1, 1, 1, 2), np.array([[[[[0, 7]]]]])),
    L("FractionalMaxPool2d", 2, 3).on(IMAGES),
    L("FractionalMaxPool3d", 2, output_ratio=0.5).on(SHAPES[3]),
    L("BatchNorm1d", 4, affine=False, track_running_stats=False).on(ROWS),
    L("BatchNorm1d", 4, bias=False).on(ROWS),
    L("SyncBatchNorm", 4).on(ROWS),
    L("InstanceNorm2d", 4, affine=True).on(IMAGES[1:]),
    L("LayerNorm", [3, 4]).on(STEPS),
    L("LayerNorm", 4, bias=False).on(STEPS),
    L("RMSNorm", 4).on(STEPS),
    L("GroupNorm", 2, 4).on(IMAGES),
    L("LocalResponseNorm", 2, 0.5).on(IMAGES),
    L("Embedding", 5, 3, padding_idx=-4, max_norm=1.0).on(CLASSES),
    L("EmbeddingBag", 5, 3, mode="max").on(CLASSES, np.array([0, 2])),
    L("Fold", (3, 3), 2).on((2, 8, 4)),
    L("Unfold", 2, stride=2).on(IMAGES),
    L("PixelShuffle", 2).on(IMAGES),
    L("PixelUnshuffle", 2).on((2, 4, 6)),
    L("ChannelShuffle", 2).on(IMAGES),
    L("Upsample", (4, 9), mode="bicubic").on(IMAGES),
    L("UpsamplingNearest2d", 5).on(IMAGES),
    L("UpsamplingBilinear2d", scale_factor=2).on(IMAGES),
    L("PairwiseDistance", 3).on(ROWS, ROWS),
    L("CosineSimilarity").on(ROWS, ROWS),
    L("RNN", 4, 6, 2, "relu").on(STEPS, (2, 3, 6)),
    L("RNN", 4, 6, bias=False).on(ROWS, (1, 6)),
    L("GRU", 4, 6, 2, batch_first=True, dropout=0.4, bidirectional=True).on(STEPS),
    L("LSTM", 4, 6, 3, dropout=0.4).on(STEPS, [(3, 3, 6), (3, 3, 6)]),
    L("LSTM", 4, 6, 2, batch_first=True, dropout=0.4).on(STEPS),
    L("LSTM", 4, 6, 2, bidirectional=True, proj_size=2).on(ROWS),
    L("RNNCell", 4, 6, False, "relu").on(ROWS, (3, 6)),
    L("GRUCell", 4, 6).on((4,), (6,)),
    L("LSTMCell", 4, 6).on(ROWS),
    L("MultiheadAttention", 4, 2, 0.3).on(
        STEPS, STEPS, STEPS, key_padding_mask=PADDING, attn_mask=FUTURE
    ),
    L("MultiheadAttention", 4, 2, add_bias_kv=True, add_zero_attn=True, kdim=2, vdim=3).on(
        STEPS, (5, 3, 2), (5, 3, 3), attn_mask=(6, 5, 5), need_weights=False
    ),
    L("MultiheadAttention", 4, 2, bias=False).on(
        ROWS, (5, 4), (5, 4), key_padding_mask=PADDING[1], average_attn_weights=False
    ),
    L("TransformerEncoderLayer", 4, 2, 8, activation="gelu", norm_first=True).on(
        STEPS, FUTURE, is_causal=True
    ),
    L("TransformerEncoder", ENCODER_LAYER, 2, L("LayerNorm", 4)).on(
        (3, 5, 4), src_key_padding_mask=PADDING
    ),
    L("TransformerDecoderLayer", 4, 2, 8, bias=False).on(STEPS, (2, 3, 4)),
    L("TransformerDecoder", L("TransformerDecoderLayer", 4, 2, 8), 2).on(STEPS, STEPS, FUTURE),
    L("Transformer", 4, 2, 2, 1, 8, batch_first=True).on(
        (3, 5, 4), (3, 5, 4), tgt_mask=FUTURE, memory_key_padding_mask=PADDING
    ),
    L("AdaptiveLogSoftmaxWithLoss", 4, 5, [1, 3], 2.0).on(ROWS, CLASSES),
    *(L(name).on(ROWS, ROWS) for name in ("L1Loss", "MSELoss", "SmoothL1Loss", "HuberLoss")),
    L("NLLLoss", WEIGHTS, ignore_index=0).on(ROWS, CLASSES),
    L("CrossEntropyLoss", WEIGHTS, label_smoothing=0.1).on(ROWS, CLASSES),
    L("LinearCrossEntropyLoss", 4, 5, bias=True).on(ROWS, CLASSES),
    L("BCELoss", WEIGHTS).on(SHARES, SHARES[::-1]),
    L("BCEWithLogitsLoss", WEIGHTS, pos_weight=WEIGHTS).on(ROWS, SHARES),
    L("KLDivLoss", reduction="batchmean").on(ROWS, SHARES),
    L("PoissonNLLLoss", full=True).on(ROWS, 4 * SHARES),
    L("GaussianNLLLoss", full=True).on(ROWS, ROWS, SHARES + 0.1),
    L("CTCLoss").on(LOG_PROBS, np.array([1, 1, 2, 3, 2]), [5, 4, 3], [3, 0, 2]),
    L("SoftMarginLoss", reduction="none").on((3,), SIGNS),
    L("MultiLabelSoftMarginLoss", WEIGHTS).on(ROWS, SHARES),
    L("MultiMarginLoss", 2, 0.5, WEIGHTS).on(ROWS, CLASSES),
    L("MultiLabelMarginLoss").on((4,), np.array([3, 0, -1, 1])),
    L("HingeEmbeddingLoss", reduction="sum").on((3,), SIGNS),
    L("CosineEmbeddingLoss", -0.5).on(ROWS, ROWS, SIGNS),
    L("MarginRankingLoss", 0.5).on((3,), (3,), SIGNS),
    L("TripletMarginLoss", swap=True).on(ROWS, ROWS, ROWS),
    L("TripletMarginWithDistanceLoss").on(ROWS, ROWS, ROWS),
]
