"""What the checkpoint tests save, and a way to damage a saved file."""

import collections
import io
import zipfile

DTYPES = (
    "bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 bfloat16 float32 float64 "
    "complex64 complex128"
).split()


def contents(torch):
    """One of everything that the format holds, built with either library."""
    base = torch.arange(12.0).view(3, 4)
    tagged = torch.ones(1)
    tagged.note = "kept"
    state = collections.OrderedDict(weight=torch.nn.Parameter(torch.tensor([0.5, -2.0])))
    state._metadata = {"": {"version": 1}}
    return {
        "views": [base, base.t(), base[1:, ::2], base[0].expand(2, 4), base[2, 3]],
        "dtypes": [torch.tensor([0, 1, 3]).to(getattr(torch, name)) for name in DTYPES],
        "others": [torch.empty(0, 3), torch.ones(2, requires_grad=True), tagged],
        "state": state,
        "torch": [base.shape, base.dtype, base.device, base.layout],
        "plain": [None, True, 2**70, 0.1, 2j, "é", b"\xff", bytearray(b"a"), {1}, ((), (1,))],
        "counts": collections.Counter("aab"),
    }


def described(value):
    """`value` as plain data, the same for either library's tensors."""
    if hasattr(value, "requires_grad"):
        layout = tuple(value.shape), value.stride(), value.storage_offset(), str(value.dtype)
        attributes = {k: v for k, v in vars(value).items() if not k.startswith("_")}
        return type(value).__name__, value.tolist(), layout, value.requires_grad, attributes
    if isinstance(value, dict):
        items = {key: described(item) for key, item in value.items()}
        return type(value).__name__, items, getattr(value, "_metadata", None)
    return list(map(described, value)) if isinstance(value, list) else repr(value)


def saved(torch, value, **options):
    file = io.BytesIO()
    torch.save(value, file, **options)
    return file.getvalue()


def records_of(checkpoint):
    with zipfile.ZipFile(io.BytesIO(checkpoint)) as archive:
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}


def packed(records, compression=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, data in records.items():
            archive.writestr(f"archive/{name}", data)
    return file.getvalue()
