"""Each library reads the other's checkpoints."""

import io

import pytest
import torch
from support.checkpoints import contents, described, saved

import glassgrad as gg

both_ways = pytest.mark.parametrize(
    ("writer", "reader"), [(torch, gg), (gg, torch)], ids=["from-pytorch", "to-pytorch"]
)


@both_ways
@pytest.mark.parametrize("mmap", [False, True])
def test_everything_crosses_with_its_shared_memory(writer, reader, mmap, tmp_path):
    writer.save(contents(writer), tmp_path / "x.pt")

    loaded = reader.load(tmp_path / "x.pt", mmap=mmap)

    assert described(loaded) == described(contents(reader))
    loaded["views"][0].fill_(7)
    assert loaded["views"][-1].item() == 7


@both_ways
def test_a_whole_model_crosses(writer, reader):
    nn = writer.nn
    writer.manual_seed(0)
    model = nn.Sequential(
        nn.Conv1d(2, 3, 1),
        nn.BatchNorm1d(3),
        nn.ReLU(),
        nn.TransformerEncoderLayer(4, 2, 8, batch_first=True),
        nn.LSTM(4, 2),
    ).eval()

    twin = reader.load(io.BytesIO(saved(writer, model)), weights_only=False)

    assert type(twin) is reader.nn.Sequential
    expected = model(writer.arange(8.0).view(1, 2, 4))[0].flatten().tolist()
    actual = twin(reader.arange(8.0).view(1, 2, 4))[0].flatten().tolist()
    assert actual == pytest.approx(expected, abs=1e-6)


def test_a_lazy_conjugate_is_resolved():
    checkpoint = saved(torch, torch.tensor([1 + 2j]).conj())

    assert gg.load(io.BytesIO(checkpoint)).tolist() == [1 - 2j]


@pytest.mark.parametrize(
    ("value", "options", "phrase"),
    [
        (torch.ones(1), {"_use_new_zipfile_serialization": False}, "legacy format"),
        (torch.eye(2).to_sparse(), {}, "no sparse tensors"),
    ],
)
def test_what_cannot_be_read_is_named(value, options, phrase):
    with pytest.raises(RuntimeError, match=phrase):
        gg.load(io.BytesIO(saved(torch, value, **options)))
