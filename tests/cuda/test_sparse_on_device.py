import pytest
from support.sparse_cases import matrix, operands, run

import glassgrad as gg


@pytest.mark.parametrize("case", ["s @ d.t()", "s * d + s.sin()", "s.to_sparse_csr().sum(0)"])
def test_a_sparse_op_has_the_gradients_that_it_has_on_the_cpu(cupy, case):
    def gradients(device):
        values, dense = inputs = operands(gg)
        result = run(gg, case, matrix(gg, values).to(device), dense.to(device))
        assert result.device.type == device
        return gg.autograd.grad(result.to_dense().sin().sum(), inputs, materialize_grads=True)

    gg.testing.assert_close(gradients("cuda"), gradients("cpu"))
