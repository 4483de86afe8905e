"""What is saved comes back, and on the device that is asked for."""

import gzip
import io
import pickle
import sys
import tracemalloc
from dataclasses import dataclass
from pathlib import Path

import pytest
from support.checkpoints import contents, described, packed, records_of, saved

import glassgrad as gg


@dataclass
class Config:
    width: int


def again(value, **options):
    return gg.load(io.BytesIO(saved(gg, value)), **options)


@pytest.mark.parametrize("weights_only", [True, False])
@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_everything_comes_back(protocol, weights_only):
    file = io.BytesIO(saved(gg, contents(gg), pickle_protocol=protocol))

    assert described(gg.load(file, weights_only=weights_only)) == described(contents(gg))


def test_a_checkpoint_from_the_first_release_loads():
    loaded = gg.load(Path(__file__).with_name("glassgrad-0.1.0.pt"))

    assert described(loaded) == described(contents(gg))


def test_shared_memory_and_identity_are_kept():
    base = gg.zeros(4)

    whole, same, part, data = again([base, base, base[2:], base.data])
    part.fill_(7)

    assert whole is same
    assert whole.tolist() == data.tolist() == [0, 0, 7, 7]
    assert whole._version == 1


def test_empty_bytes_and_bare_storages_come_back():
    empty, storage = again([b"", gg.UntypedStorage([1, 2])])

    assert (empty, storage.untyped().tolist()) == (b"", [1, 2])


def test_a_class_loads_only_while_it_is_allowed():
    with gg.serialization.safe_globals([Config]):
        assert again(Config(3)) == Config(3)

    with pytest.raises(pickle.UnpicklingError, match="Weights only load failed.*Config"):
        again(Config(3))
    assert gg.serialization.get_safe_globals() == []


def test_a_whole_model_loads_under_safe_globals():
    model = gg.nn.Sequential(gg.nn.Linear(2, 2), gg.nn.Tanh())

    with gg.serialization.safe_globals([gg.nn.Sequential, gg.nn.Linear, gg.nn.Tanh]):
        twin = again(model)

    assert twin(gg.ones(2)).tolist() == model(gg.ones(2)).tolist()
    assert b"glassgrad" not in saved(gg, model)


@pytest.mark.parametrize(
    "map_location", ["cpu", gg.device("cpu"), {"xla": "cpu"}, lambda storage, location: storage]
)
def test_map_location_brings_tensors_from_a_missing_device(map_location):
    records = records_of(saved(gg, gg.ones(2)))
    checkpoint = packed(records | {"data.pkl": records["data.pkl"].replace(b"cpu", b"xla")})

    with pytest.raises(RuntimeError, match="map_location='cpu'"):
        gg.load(io.BytesIO(checkpoint))
    assert gg.load(io.BytesIO(checkpoint), map_location).tolist() == [1, 1]


def test_the_other_byte_order_is_read():
    values = gg.tensor([1 + 2j, 3j])
    other = b"big" if sys.byteorder == "little" else b"little"
    swapped = {"byteorder": other, "data/0": values.numpy().byteswap().tobytes()}

    loaded = gg.load(io.BytesIO(packed(records_of(saved(gg, values)) | swapped)))

    assert loaded.tolist() == values.tolist()


def test_a_gzip_stream_serves_as_a_file(tmp_path):
    with gzip.open(tmp_path / "x.pt.gz", "wb") as file:
        gg.save(gg.ones(2), file)

    with gzip.open(tmp_path / "x.pt.gz") as file:
        assert gg.load(file).tolist() == [1, 1]


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize(
    "map_location",
    ["meta", gg.device("meta"), {"cpu": "meta"}, lambda storage, _: storage.to(device="meta")],
)
def test_map_location_meta_keeps_every_form(map_location, zipped):
    def forms(values):
        tensors = [
            *values["views"],
            *values["dtypes"],
            *values["others"],
            values["state"]["weight"],
        ]
        return [
            (type(t), t.shape, t.stride(), t.storage_offset(), t.dtype, t.requires_grad)
            for t in tensors
        ]

    file = io.BytesIO(saved(gg, contents(gg), _use_new_zipfile_serialization=zipped))

    loaded = gg.load(file, map_location)

    assert forms(loaded) == forms(contents(gg))
    assert all(tensor.is_meta for tensor in loaded["views"] + loaded["others"])


def test_map_location_meta_reads_no_data():
    file = io.BytesIO(saved(gg, gg.ones(1 << 20)))
    tracemalloc.start()
    try:
        assert gg.load(file, "meta").shape == (1 << 20,)
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()
