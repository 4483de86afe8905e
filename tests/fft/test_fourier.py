import numpy as np
import pytest
import scipy.fft
import scipy.signal

import glassgrad as gg

KINDS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]


@pytest.mark.parametrize("norm", [None, "ortho", "forward"])
@pytest.mark.parametrize("kind", KINDS)
def test_transforms_agree_with_scipy(kind, norm):
    real, imag = np.random.default_rng(0).normal(size=(2, 3, 4, 5))
    x = real if kind in ("rfft", "ihfft") else real + 1j * imag
    for suffix, sizes, dims in (("", 7, 1), ("2", None, (2, 0)), ("n", (6, 3), None)):
        got = getattr(gg.fft, kind + suffix)(gg.tensor(x), sizes, dims, norm)
        want = getattr(scipy.fft, kind + suffix)(x, sizes, dims, norm)
        np.testing.assert_allclose(got.numpy(), want, atol=1e-12, strict=True)


@pytest.mark.parametrize("n", [4, 5])
def test_frequencies_and_shifts(n):
    frequencies = gg.fft.fftfreq(n, 0.5)

    np.testing.assert_allclose(frequencies.numpy(), np.fft.fftfreq(n, 0.5), 1e-6)
    np.testing.assert_allclose(gg.fft.rfftfreq(n).numpy(), np.fft.rfftfreq(n), 1e-6)
    assert gg.equal(gg.fft.fftshift(frequencies), frequencies.sort().values)
    assert gg.equal(gg.fft.ifftshift(gg.fft.fftshift(frequencies)), frequencies)


@pytest.mark.parametrize("periodic", [True, False])
@pytest.mark.parametrize("name", ["hann", "hamming", "bartlett", "blackman", "kaiser"])
def test_windows_agree_with_scipy(name, periodic):
    want = scipy.signal.get_window(("kaiser", 12) if name == "kaiser" else name, 9, periodic)
    got = getattr(gg, f"{name}_window")(9, periodic, dtype=gg.float64)

    np.testing.assert_allclose(got.numpy(), want, atol=1e-12)


@pytest.mark.parametrize("pad_mode", ["reflect", "constant", "replicate", "circular"])
def test_istft_undoes_stft(pad_mode):
    gg.manual_seed(0)
    signal, options = gg.randn(2, 101), {"win_length": 12, "window": gg.hann_window(12)}
    spectra = gg.stft(signal, 16, pad_mode=pad_mode, return_complex=True, **options)

    assert spectra.shape == (2, 9, 26)
    assert gg.allclose(gg.istft(spectra, 16, length=101, **options), signal, atol=1e-5)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda x: gg.fft.fft(x, 0), r"Invalid number of data points \(0\)"),
        (lambda x: gg.fft.fft(x, norm="unit"), "Invalid normalization mode"),
        (lambda x: gg.fft.fftn(x, dim=(0, -2)), "FFT dims must be unique"),
        (lambda x: gg.fft.rfft(x + 1j), "rfft expects a real input tensor"),
        (lambda x: gg.stft(x, 4), "requires the return_complex parameter"),
        (lambda x: gg.stft(x, 32, return_complex=True), "Padding size should be less"),
        (lambda x: gg.istft(x + 1j, 4, window=gg.zeros(4)), "window overlap add min"),
    ],
)
def test_bad_arguments_are_named(mistake, message):
    with pytest.raises(RuntimeError, match=message):
        mistake(gg.ones(3, 8))
