"""The other files that PyTorch writes, or once wrote."""

import base64
import io
import pickle
import struct
import zipfile

import pytest
from support.checkpoints import contents, described, packed, saved
from support.programs import run

import glassgrad as gg

either_way = pytest.mark.parametrize("weights_only", [True, False])

# PyTorch's file for {"weight": tensor([[1.5, -2.0]])}, in the format from before 1.6.
LEGACY = base64.b64decode(
    "gAKKCmz8nEb5IGqoUBkugAJN6QMugAJ9cQAoWBAAAABwcm90b2NvbF92ZXJzaW9ucQFN6QNYDQAAAGxpdHRsZV9lbmRp"
    "YW5xAohYCgAAAHR5cGVfc2l6ZXNxA31xBChYBQAAAHNob3J0cQVLAlgDAAAAaW50cQZLBFgEAAAAbG9uZ3EHSwR1dS6A"
    "An1xAFgGAAAAd2VpZ2h0cQFjdG9yY2guX3V0aWxzCl9yZWJ1aWxkX3RlbnNvcl92MgpxAigoWAcAAABzdG9yYWdlcQNj"
    "dG9yY2gKRmxvYXRTdG9yYWdlCnEEWA4AAAA5NDQ0NjI4NTExNzQ4OHEFWAMAAABjcHVxBksCTnRxB1FLAEsBSwKGcQhL"
    "AksBhnEJiWNjb2xsZWN0aW9ucwpPcmRlcmVkRGljdApxCilScQt0cQxScQ1zLoACXXEAWA4AAAA5NDQ0NjI4NTExNzQ4"
    "OHEBYS4CAAAAAAAAAAAAwD8AAADA"
)
# The class, called on ((1, 2), {}).
NAMED = b"\x80\x02ctorch.return_types\nmax\nK\x01K\x02\x86}\x86R."


@either_way
def test_the_format_from_before_zip_files_loads(weights_only):
    assert gg.load(io.BytesIO(LEGACY), weights_only=weights_only)["weight"].tolist() == [[1.5, -2]]


@either_way
def test_a_state_dict_from_python_2_loads(weights_only):
    def text(data):
        return b"U" + bytes([len(data)]) + data

    part = text(b"8") + b"K\1K\2\x87"  # the second and third elements
    storage = b"(" + text(b"storage") + b"ctorch\nFloatStorage\n" + text(b"7") + text(b"cuda:0")
    storage += b"\x8a\1\3" + part + b"tQ"
    tensor = b"ctorch._utils\n_rebuild_tensor\n(" + storage + b"K\0K\2\x85K\1\x85tR"
    parameter = b"ctorch.nn.parameter\nParameter\n" + tensor + b"\x88\x86R"
    pairs = b"ccollections\nOrderedDict\n]](" + text("é".encode()) + parameter + b"ea\x85R."
    header = LEGACY[: LEGACY.index(b"uu.") + 3]
    file = header + pairs + b"]" + text(b"7") + b"a." + struct.pack("<q3f", 3, 1, 2, 3)

    state = gg.load(io.BytesIO(file), "cpu", weights_only=weights_only)

    assert (type(state["é"]), state["é"].tolist()) == (gg.nn.Parameter, [2, 3])


@either_way
@pytest.mark.parametrize("protocol", [2, 4])
def test_legacy_checkpoints_follow_one_another_in_a_file(protocol, weights_only):
    options = {"_use_new_zipfile_serialization": False, "pickle_protocol": protocol}
    file = io.BytesIO(saved(gg, contents(gg), **options) + saved(gg, 7, **options) + LEGACY)

    first, second, third = (gg.load(file, weights_only=weights_only) for _ in range(3))

    assert (described(first), second, list(third)) == (described(contents(gg)), 7, ["weight"])
    first["views"][0].fill_(7)
    assert first["views"][-1] == 7


def test_only_a_file_with_no_checksum_at_all_goes_unchecked():
    checkpoint = saved(gg, gg.ones(2))
    first, *others = (
        m.CRC.to_bytes(4, "little") for m in zipfile.ZipFile(io.BytesIO(checkpoint)).infolist()
    )

    checkpoint = checkpoint.replace(first, bytes(4))
    with pytest.raises(RuntimeError, match="CRC"):
        gg.load(io.BytesIO(checkpoint))
    for checksum in others:
        checkpoint = checkpoint.replace(checksum, bytes(4))
    assert gg.load(io.BytesIO(checkpoint)).tolist() == [1, 1]


@either_way
@pytest.mark.parametrize("name", [b"max", b"max_out"])
def test_a_named_result_loads(name, weights_only):
    file = io.BytesIO(packed({"data.pkl": NAMED.replace(b"max", name)}))

    result = gg.load(file, weights_only=weights_only)

    assert (type(result), result.values, result.indices) == (gg.return_types.max, 1, 2)


def test_plain_pickles_of_pytorch_open():
    storage = pickle.dumps(
        (saved(gg, gg.ones(2).storage(), _use_new_zipfile_serialization=False),), 2
    )
    tensor = b"ctorch._utils\n_rebuild_tensor_v2\n(ctorch.storage\n_load_from_bytes\n"
    tensor += storage[2:-1] + b"RK\0K\2\x85K\1\x85\x89NtR."
    code = f"import pickle; print(pickle.loads({NAMED}).indices, pickle.loads({tensor}))"

    assert run("-c", code) == "2 tensor([1., 1.])\n"
