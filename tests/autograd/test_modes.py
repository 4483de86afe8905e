"""Grad modes, inference mode, strict mode and anomaly mode."""

import threading

import numpy as np
import pytest
from support.checks import backward_blames, close, leaf, names, next_line
from support.library import strict, torch


def test_mode_decorates_each_step_of_a_generator():
    @torch.no_grad()
    def steps():
        try:
            yield torch.is_grad_enabled()
        except KeyError:
            yield torch.is_grad_enabled()

    generator = steps()
    assert (next(generator), torch.is_grad_enabled(), generator.throw(KeyError)) == (
        False,
        True,
        False,
    )


def test_set_grad_enabled_as_a_decorator_waits_for_the_call():
    decorated = torch.set_grad_enabled(False)(torch.is_grad_enabled)
    assert torch.is_grad_enabled() and not decorated()


def test_grad_mode_belongs_to_the_thread():
    seen = []
    with torch.no_grad():
        thread = threading.Thread(target=lambda: seen.append(torch.is_grad_enabled()))
        thread.start()
        thread.join()
    assert seen == [True]


@pytest.mark.parametrize(
    ("misuse", "phrase"),
    [
        (lambda t: t * leaf([1.0]), "Inference tensors cannot be saved for backward"),
        (lambda t: t.add_(1), "Inplace update to inference tensor outside InferenceMode"),
        (lambda t: t.requires_grad_(), "Setting requires_grad=True on inference tensor"),
        (lambda t: t._version, "do not track version counter"),
    ],
)
def test_inference_tensor_stays_out_of_graphs(misuse, phrase):
    with torch.inference_mode():
        tensor = leaf([1.0]) * 2
    assert tensor.is_inference() and tensor[0].is_inference() and not (tensor + 1).is_inference()
    with pytest.raises(RuntimeError, match=phrase):
        misuse(tensor)


@pytest.mark.parametrize("mode", ["no_grad", "inference"])
def test_view_made_without_grad_mode_refuses_a_tracked_write(mode):
    base = leaf([1.0]) * 1
    with torch.no_grad() if mode == "no_grad" else torch.inference_mode():
        view = base[:]
    with pytest.raises(
        RuntimeError, match=f"A view was created in {mode} mode and is being modified"
    ):
        view.add_(1)


def test_strict_mode_has_pytorchs_refusals():
    with strict():
        base = leaf([1.0, 2.0, 3.0]) * 1
        first, *_ = base.unbind()
        with pytest.raises(RuntimeError, match="function that returns multiple views"):
            first.add_(1)
        with pytest.raises(RuntimeError, match="refer to a single memory location"):
            base[1:] = base[:-1]
        base.mul_(leaf(2.0)).sum().backward()
        with pytest.raises(RuntimeError, match="its base or another view of its base"):
            first * 2
        backward_blames(leaf([1.0]).clone().sigmoid_().add_(1).sum())


@pytest.mark.filterwarnings("ignore:Anomaly Detection")
def test_anomaly_mode_stops_at_a_nan_in_backward_with_the_forward_traceback():
    with torch.autograd.detect_anomaly():
        loss = (leaf([0.0]).sqrt() * 0).sum()
        with pytest.warns(UserWarning, match=r"(?s)Traceback of forward call.*sqrt\(\)"):
            with pytest.raises(
                RuntimeError, match="'SqrtBackward0' returned nan values in its 0th"
            ):
                loss.backward()
    assert not torch.is_anomaly_enabled()


@pytest.mark.beyond
def test_anomaly_mode_stops_at_a_nan_in_forward():
    with (
        torch.autograd.detect_anomaly(),
        pytest.raises(RuntimeError, match="in its forward") as caught,
    ):
        made_at = next_line()
        leaf([-1.0]).log()
    names(str(caught.value), made_at)


@pytest.mark.beyond
@pytest.mark.filterwarnings("ignore:Error detected")
def test_anomaly_mode_catches_a_write_through_numpy():
    batch, w = np.ones(2), leaf([1.0, 2.0])
    with torch.autograd.detect_anomaly():
        loss = (w * torch.from_numpy(batch)).sum()
        loss.backward(retain_graph=True)
        close(w.grad, [1.0, 1.0])
        batch[0] = 5
        with pytest.raises(RuntimeError, match="through a NumPy array"):
            loss.backward()
