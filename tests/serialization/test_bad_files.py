"""A damaged or hostile checkpoint gets a clear error, in little time and memory."""

import io
import os
import pickle
import pickletools
import random
import struct
import tracemalloc
import zipfile

import pytest
from support.checkpoints import contents, packed, records_of, saved

import glassgrad as gg

FUZZ_ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 400))
MEMORY_CAP = 16 << 20


def load(checkpoint):
    return gg.load(io.BytesIO(checkpoint))


def body(value):
    """The instructions that push `value`."""
    return pickle.dumps(value, 2)[2:-1]


def tensor_file(count=4, offset=0, size=(4,), stride=(1,)):
    storage = b"(" + body("storage") + b"ctorch\nFloatStorage\n"
    storage += b"".join(map(body, ["0", "cpu", count])) + b"tQ"
    arguments = b"".join(map(body, [offset, size, stride, False, None]))
    program = b"ctorch._utils\n_rebuild_tensor_v2\n(" + storage + arguments + b"tR."
    return packed({"data.pkl": program, "data/0": bytes(16)})


@pytest.fixture
def little_memory():
    load(saved(gg, contents(gg)))  # Imports happen here, outside the count.
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < MEMORY_CAP
    finally:
        tracemalloc.stop()


def test_code_in_a_checkpoint_does_not_run(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(pickle.UnpicklingError, match="Unsupported global: GLOBAL .*mkdir"):
        load(saved(gg, MakesFolder()))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("checkpoint", "error", "phrase"),
    [
        (b"", EOFError, "empty"),
        (b"hello", RuntimeError, "not a checkpoint"),
        (b"version https://git-lfs.github.com/spec/v1", RuntimeError, "git lfs pull"),
        (pickle.dumps(0x1950A86A20F9469CFC6C, 2), RuntimeError, "truncated or corrupt"),
        (bytes(257) + b"ustar", RuntimeError, "tar file"),
        (tensor_file()[:-30], RuntimeError, "truncated or corrupt"),
        (tensor_file().replace(b"data/0\0", b"data/0\1", 1), RuntimeError, "CRC"),
        (packed({"notes.txt": b""}), RuntimeError, "no data.pkl"),
        (packed({"data.pkl": b"", "constants.pkl": b""}), RuntimeError, "TorchScript"),
        (packed({"data.pkl": bytes(10**6)}, zipfile.ZIP_DEFLATED), RuntimeError, "compressed"),
        (tensor_file(count=10**12), RuntimeError, "should have 4000000000000 bytes"),
        (tensor_file(size=(5,)), RuntimeError, "out of bounds"),
        (tensor_file(offset=1), RuntimeError, "out of bounds"),
        (tensor_file(stride=(1 << 58,)), RuntimeError, "out of bounds"),
        (tensor_file(offset=3, stride=(-1,)), pickle.UnpicklingError, "not a count"),
        (tensor_file(size=(1 << 40,) * 2, stride=(0, 0)), pickle.UnpicklingError, "overflows"),
        (tensor_file(size=(1,) * 65, stride=(1,) * 65), pickle.UnpicklingError, "64 dimensions"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_for_what_it_is(checkpoint, error, phrase):
    with pytest.raises(error, match=phrase):
        load(checkpoint)


def test_a_record_larger_than_the_file_is_not_allocated(little_memory):
    checkpoint = bytearray(tensor_file(count=1 << 28))
    assert load(tensor_file()).tolist() == [0] * 4
    struct.pack_into("<II", checkpoint, checkpoint.rindex(b"PK\1\2") + 20, 1 << 30, 1 << 30)

    with pytest.raises(RuntimeError, match="declares .* but holds only"):
        load(checkpoint)


COLLIDING_KEYS = b"".join(body(i * (2**61 - 1)) + b"N" for i in range(1, 4000))
HOSTILE = {
    "huge-bytearray": b"c__builtin__\nbytearray\n" + body((10**12,)) + b"R",
    "huge-tensor": b"ctorch\nTensor\n" + body((10**12,)) + b"R",
    "huge-new-tensor": b"ctorch\nTensor\n" + body((10**12,)) + b"\x81",
    "huge-string": b"\x8e" + struct.pack("<Q", 1 << 40),
    "other-codec": b"c_codecs\nencode\n" + body(("a", "punycode")) + b"R",
    "alters-a-dtype": b"ctorch\nfloat32\n" + body({"itemsize": 1}) + b"b",
    "alters-a-function": b"ctorch._utils\n_rebuild_parameter\n" + body({"a": 1}) + b"b",
    "shadows-a-method": b"ccollections\nOrderedDict\n)R" + body({"items": 1}) + b"b",
    "deep-tuple": b"})" + b"\x85" * 500_000 + b"Ns",
    "deep-list": b"]" * 600 + b"a" * 599,
    "doubling-tuple": b"})" + b"q\0h\0\x86" * 100 + b"Ns",
    "repeated-copy": b"(c__builtin__\nbytearray\nq\1B"
    + struct.pack("<I", 100_000)
    + bytes(100_000)
    + b"\x85q\2"
    + b"h\1h\2R" * 10_000
    + b"t",
    "colliding-pairs": b"ccollections\nOrderedDict\n]("
    + b"".join(body((i * (2**61 - 1), None)) for i in range(1, 4000))
    + b"e\x85R",
    "doubling-result": b"})" + b"q\0h\0\x86\x85q\x000ctorch.return_types\nmax\nh\0R" * 100 + b"Ns",
    "colliding-keys": b"}(" + COLLIDING_KEYS + b"u",
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_pickle_is_refused(name, little_memory):
    with pytest.raises(pickle.UnpicklingError):
        load(packed({"data.pkl": HOSTILE[name] + b"."}))


@pytest.mark.parametrize("name", ["huge-bytearray", "huge-string", "repeated-copy"])
@pytest.mark.parametrize("place", [2, 3, 4])
def test_each_pickle_of_a_legacy_file_is_read_as_safely(name, place, tmp_path, little_memory):
    pickles = [pickle.dumps(value, 2) for value in (0x1950A86A20F9469CFC6C, 1001, {}, None, [])]
    pickles[place] = HOSTILE[name] + b"."
    (tmp_path / "x.pt").write_bytes(b"".join(pickles))

    with pytest.raises((pickle.UnpicklingError, RuntimeError), match="corrupt|expands"):
        gg.load(tmp_path / "x.pt")


def test_a_legacy_file_that_is_cut_anywhere_is_refused():
    whole = saved(gg, [gg.ones(2), gg.zeros(1)], _use_new_zipfile_serialization=False)
    for length in range(1, len(whole)):
        with pytest.raises(RuntimeError, match="truncated or corrupt|not a checkpoint"):
            load(whole[:length])


def test_a_huge_memo_index_costs_nothing(little_memory):
    assert load(packed({"data.pkl": b"K\7r\xff\xff\xff\xff."})) == 7


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        at, source, length = rng.randrange(len(data)), rng.randrange(len(data)), rng.randrange(24)
        if rng.random() < 0.7:
            data[at] = rng.choice([0, 1, 127, 255, data[at] ^ 1, rng.randrange(256)])
        else:
            data[at : at + rng.randrange(24)] = data[source : source + length]
    return bytes(data)


def tensors_in(value):
    if isinstance(value, gg.Tensor):
        yield value
    elif isinstance(value, (list, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)


@pytest.mark.filterwarnings("ignore:.*invalid escape sequence")
@pytest.mark.parametrize("part", ["archive", "pickle", "legacy"])
def test_random_damage_loads_in_bounds_or_raises_cleanly(part):
    rng = random.Random(0)
    checkpoint = saved(gg, contents(gg))
    records = records_of(checkpoint)
    if part == "legacy":
        checkpoint = saved(gg, contents(gg), _use_new_zipfile_serialization=False)
    refused = 0
    for _ in range(FUZZ_ROUNDS):
        if part != "pickle":
            damaged = mutated(checkpoint, rng)
        else:  # Packed anew, so that the checksum does not catch it first.
            damaged = packed(records | {"data.pkl": mutated(records["data.pkl"], rng)})
        try:
            loaded = load(damaged)
        except (RuntimeError, pickle.UnpicklingError):
            refused += 1
            continue
        for tensor in filter(gg.Tensor.numel, tensors_in(loaded)):
            reach = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride()))
            end = (tensor.storage_offset() + reach + 1) * tensor.element_size()
            assert end <= tensor.untyped_storage().nbytes()

    assert 0 < refused < FUZZ_ROUNDS


def with_other_value(program, rng):
    """The pickle, with one of its numbers or flags replaced."""
    steps = list(pickletools.genops(program))
    plain = [at for at, (op, *_) in enumerate(steps) if op.name.startswith(("BININT", "NEW", "NO"))]
    at, value = rng.choice(plain), rng.choice([0, 1, 2, 3, -1, 2**40, 2**63, None, True, 1.5])
    return program[: steps[at][2]] + body(value) + program[steps[at + 1][2] :]


@pytest.mark.filterwarnings("ignore:.*invalid escape sequence")
@pytest.mark.parametrize("layout", ["to_sparse", "to_sparse_csr", "to_sparse_csc"])
def test_a_damaged_sparse_tensor_is_refused_or_agrees_with_its_dense_form(layout):
    rng, refused = random.Random(0), 0
    tensor = getattr(gg.tensor([[0, 1.0, 0], [2, 0, 3]]), layout)()
    records = records_of(saved(gg, tensor))
    legacy = saved(gg, tensor, _use_new_zipfile_serialization=False)
    for number in range(FUZZ_ROUNDS // 2):
        if number % 3 == 0:
            damaged = mutated(legacy, rng)
        elif number % 3 == 1:
            damaged = packed(records | {"data.pkl": with_other_value(records["data.pkl"], rng)})
        else:
            indices = bytearray(records["data/0"])
            indices[rng.randrange(0, len(indices), rng.choice([1, 8]))] = rng.choice([0, 1, 3, 255])
            damaged = packed(records | {"data/0": bytes(indices)})
        try:
            loaded = load(damaged)
        except (RuntimeError, pickle.UnpicklingError):
            refused += 1
            continue
        if gg.is_tensor(loaded) and loaded.dim() == 2 and max(loaded.shape) < 1000:
            ones = gg.ones(loaded.shape[1], 2)
            assert gg.allclose(loaded @ ones, loaded.to_dense() @ ones, equal_nan=True)

    assert 0 < refused < FUZZ_ROUNDS // 2
