"""A layer with its batch norm folded in computes what the two did."""

import pytest

import glassgrad as gg
from glassgrad import nn
from glassgrad.nn.utils.fusion import fuse_conv_bn_eval


@pytest.mark.parametrize("affine", [False, True])
@pytest.mark.parametrize("kind", [nn.Conv2d, nn.ConvTranspose2d])
def test_the_fused_layer_gives_the_same_output(kind, affine):
    gg.manual_seed(0)
    layer, norm = kind(2, 3, 2, bias=affine), nn.BatchNorm2d(3, affine=affine)
    for tensor in (*norm.parameters(), norm.running_mean, norm.running_var):
        nn.init.uniform_(tensor, 0.5, 2)
    x = gg.randn(2, 2, 4, 4)

    with pytest.raises(AssertionError, match="only for eval"):
        fuse_conv_bn_eval(layer, norm)
    fused = fuse_conv_bn_eval(layer.eval(), norm.eval(), transpose=kind is nn.ConvTranspose2d)

    gg.testing.assert_close(fused(x), norm(layer(x)))
