import pytest

import glassgrad as gg
import glassgrad.nn.functional as F

CALLS = {
    "max_pool2d": F.max_pool2d,
    "avg_pool2d": F.avg_pool2d,
    "adaptive_avg_pool2d": F.adaptive_avg_pool2d,
    "conv2d": lambda x, option: F.conv2d(x, gg.ones(1, 1, 2, 2), stride=option),
    "conv_transpose2d": lambda x, option: F.conv_transpose2d(x, gg.ones(1, 1, 2, 2), None, option),
    "pad": lambda x, option: F.pad(x[0], option, "reflect"),
}


@pytest.mark.parametrize("kind", [tuple, list])
@pytest.mark.parametrize("name", CALLS)
def test_floats_are_refused_after_equal_integers_were_accepted(name, kind):
    x = gg.ones(1, 1, 4, 4)
    CALLS[name](x, kind((2, 2)))

    with pytest.raises(TypeError):
        CALLS[name](x, kind((2.0, 2.0)))
