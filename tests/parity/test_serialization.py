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


@both_ways
@pytest.mark.parametrize("protocol", [2, 4])
def test_the_legacy_format_crosses(writer, reader, protocol):
    def parts(library):  # PyTorch cannot read its own wide unsigned integers from this format.
        return contents(library) | {"dtypes": contents(library)["dtypes"][5:]}

    old = saved(
        writer, parts(writer), _use_new_zipfile_serialization=False, pickle_protocol=protocol
    )

    loaded = reader.load(io.BytesIO(old), weights_only=reader is gg)

    assert described(loaded) == described(parts(reader))


def test_a_whole_model_and_a_conjugate_load_from_the_legacy_format():
    model, value = torch.nn.Linear(2, 1), torch.tensor([1 + 2j]).conj()
    old = saved(torch, [model, value], _use_new_zipfile_serialization=False)

    with gg.serialization.safe_globals([gg.nn.Linear]):
        twin, conjugate = gg.load(io.BytesIO(old))

    assert (twin.weight.tolist(), conjugate.tolist()) == (model.weight.tolist(), [1 - 2j])


def test_a_file_without_checksums_loads():
    torch.serialization.set_crc32_options(False)
    try:
        checkpoint = saved(torch, contents(torch))
    finally:
        torch.serialization.set_crc32_options(True)

    assert described(gg.load(io.BytesIO(checkpoint))) == described(contents(gg))


@both_ways
def test_named_results_cross(writer, reader):
    x = writer.tensor([[2.0, 0], [1, 3]])
    results = [x.max(0), x.aminmax(), writer.linalg.svd(x), writer.linalg.slogdet(x)]
    results.append(writer.sort(x, out=(writer.empty(0), writer.empty(0).long())))

    loaded = reader.load(io.BytesIO(saved(writer, results)), weights_only=reader is gg)

    assert [described(list(r)) for r in loaded] == [described(list(r)) for r in results]
    assert loaded[0].indices.tolist() == [0, 1]


def test_a_block_sparse_tensor_is_named():
    with pytest.raises(RuntimeError, match="lacks the layout .torch.sparse_bsr"):
        gg.load(io.BytesIO(saved(torch, torch.eye(2).to_sparse_bsr((1, 1)))))
