"""The results of a subclass lack its attributes, and its overriding methods may read them."""

import pytest

import glassgrad as gg


class Tagged(gg.Tensor):
    def __repr__(self):
        return f"<{self.tag}>"

    def sum(self):
        return super().sum() * self.factor

    def label(self):
        return self.tag


def tagged(**attributes):
    tensor = gg.ones(2).as_subclass(Tagged)
    vars(tensor).update(attributes)
    return tensor


def test_tensors_own_method_serves_where_an_override_needs_a_dropped_attribute():
    x = tagged(tag="m", factor=10)
    y = x + 1
    assert type(y) is Tagged and not hasattr(y, "tag")
    assert (repr(x), str(y), f"{y}") == ("<m>", "tensor([2., 2.])", "tensor([2., 2.])")
    assert (x.sum().item(), y.sum().item()) == (20, 4)


def test_other_missing_attributes_still_raise():
    with pytest.raises(AttributeError, match="tag"):
        (tagged(tag="m") + 1).label()
    with pytest.raises(AttributeError, match="factor"):
        tagged(tag="m").sum()
