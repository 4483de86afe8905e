import pytest

from tools.arrays import breaches


@pytest.mark.parametrize(
    "source",
    [
        "x._array[...] = 0",
        "x._storage.flat()",
        "x._storage.array.sum()",
        "from glassgrad._core.tensor import wrap",
        "from glassgrad._graph.regions import raw",
    ],
)
def test_each_way_to_an_array_is_refused_above_the_table(source):
    assert list(breaches(source, "optim"))


def test_ops_and_numpys_own_names_pass():
    assert not list(breaches("x.add_(np.array(y).flat[0])", "optim"))
