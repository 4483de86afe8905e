"""`save` writes all of a checkpoint, only where it is told to, and a failure harms nothing."""

import errno
import io
import os
import sys
import tempfile

import pytest
from support.checkpoints import saved

import glassgrad as gg

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links, owners or pipes")


def raising(error):
    def fail(*_):
        raise error

    return fail


@pytest.mark.parametrize("held_open", [False, True])
@pytest.mark.parametrize("new", ["", "new" * 1000], ids=["shorter", "longer"])
@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError("No space left on device")])
def test_a_failed_save_leaves_the_old_file_whole(fault, new, held_open, tmp_path, monkeypatch):
    path = tmp_path / "modèle 1.pt"
    gg.save("old" * 100, path)
    before = path.read_bytes()

    def fail_on_the_new_data(descriptor):
        if not held_open or os.path.samestat(os.fstat(descriptor), path.stat()):
            raise fault

    monkeypatch.setattr(os, "fsync", fail_on_the_new_data)
    with open(path, "r+b" if held_open else "rb"), pytest.raises(type(fault)):
        gg.save(new, path)

    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


@posix
@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("held_open", [False, True])
def test_a_disk_that_fills_at_any_point_leaves_the_old_file_whole(zipped, held_open, tmp_path):
    import resource

    path, new = tmp_path / "model.pt", [gg.ones(5000), gg.eye(30).to_sparse()]
    gg.save(gg.zeros(3), path)
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    size = len(saved(gg, new, _use_new_zipfile_serialization=zipped))
    for room in [*range(0, size, 1499), size - 1]:
        with open(path, "r+b" if held_open else "rb"), pytest.raises(OSError, match="too large"):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
            try:
                gg.save(new, path, _use_new_zipfile_serialization=zipped)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


@posix
def test_an_open_temporary_file_sees_each_save(tmp_path):
    with tempfile.NamedTemporaryFile(dir=tmp_path) as file:
        for length in (5000, 2):
            gg.save(gg.ones(length), file.name)
            file.seek(0)
            assert gg.load(file).tolist() == [1] * length
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="needs descriptors as paths")
def test_a_file_with_no_name_is_reached_by_its_descriptor(tmp_path):
    with tempfile.TemporaryFile(dir=tmp_path) as file:
        for value in (1, 2):
            gg.save(value, f"/proc/self/fd/{file.fileno()}")
        assert gg.load(file) == 2
    assert list(tmp_path.iterdir()) == []


@posix
def test_a_reader_keeps_the_checkpoint_that_it_opened(tmp_path):
    gg.save("old", tmp_path / "x.pt")

    with open(tmp_path / "x.pt", "rb") as reader:
        gg.save("new", tmp_path / "x.pt")
        assert (gg.load(reader), gg.load(tmp_path / "x.pt")) == ("old", "new")


@posix
@pytest.mark.parametrize("exists", [False, True])
def test_saving_through_a_link_keeps_it_and_the_mode(exists, tmp_path):
    target, link = tmp_path / "run.pt", tmp_path / "latest.pt"
    link.symlink_to("run.pt")
    if exists:
        gg.save(0, target)
        target.chmod(0o640)
        os.utime(target, (0, 0))

    gg.save(1, link)

    assert link.is_symlink() and gg.load(target) == 1 and target.stat().st_mtime > 0
    assert not exists or target.stat().st_mode & 0o777 == 0o640


@posix
@pytest.mark.parametrize("may_give_away", [True, False])
def test_the_owner_and_group_are_kept(may_give_away, tmp_path, monkeypatch):
    path = tmp_path / "x.pt"
    gg.save("old" * 100, path)
    try:
        os.chown(path, 1234, 4321)
    except OSError:
        pytest.skip("only an administrator can give a file away")
    if not may_give_away:
        monkeypatch.setattr(os, "chown", raising(PermissionError()))

    gg.save("new", path)

    assert (gg.load(path), path.stat().st_uid, path.stat().st_gid) == ("new", 1234, 4321)
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_that_is_a_mount_point_is_overwritten(tmp_path, monkeypatch):
    gg.save("old", tmp_path / "x.pt")
    monkeypatch.setattr(os, "replace", raising(OSError(errno.EBUSY, "busy")))

    gg.save("new", tmp_path / "x.pt")

    assert [gg.load(path) for path in tmp_path.iterdir()] == ["new"]


@posix
@pytest.mark.parametrize(
    "name",
    ["", "absent/", "absent/.", "absent/../y.pt", "x.pt/", "x.pt/../y.pt", "loop", "to-folder"],
)
def test_a_path_that_names_no_file_writes_nothing(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gg.save("old", "x.pt")
    os.symlink("loop", "loop")
    os.symlink("absent/", "to-folder")

    with pytest.raises(RuntimeError, match="cannot be opened|does not exist"):
        gg.save("new", name)

    assert sorted(os.listdir()) == ["loop", "to-folder", "x.pt"]
    assert gg.load("x.pt") == "old" and os.path.islink("loop")


def test_a_bad_destination_is_named(tmp_path):
    with pytest.raises(RuntimeError, match="Parent directory .*absent does not exist"):
        gg.save(1, tmp_path / "absent" / "x.pt")
    with pytest.raises(RuntimeError, match="cannot be opened"):
        gg.save(1, tmp_path)
    with pytest.raises(AttributeError, match=r"save\(obj, f\)"):
        gg.save("x.pt", {})


class Trickle(io.RawIOBase):
    """Takes seven bytes at a time, and once it holds `room` of them, answers `when_full`."""

    def __init__(self, room, when_full=None):
        self.data, self.room, self.when_full = b"", room, when_full

    def write(self, data):
        if len(self.data) >= self.room:
            return self.when_full
        self.data += bytes(data[:7])
        return len(data[:7])


@pytest.mark.parametrize("zipped", [True, False])
def test_a_short_write_is_continued_or_reported(zipped):
    options = {"_use_new_zipfile_serialization": zipped}
    gg.save(gg.ones(100), file := Trickle(10**6), **options)
    assert file.data == saved(gg, gg.ones(100), **options)

    for when_full in (None, 0):
        with pytest.raises(OSError, match="incomplete"):
            gg.save(gg.ones(100), Trickle(500, when_full), **options)


def test_a_writer_that_keeps_no_count_is_trusted():
    class Collector(bytearray):
        write = bytearray.extend

    gg.save(gg.ones(2), file := Collector())

    assert file == saved(gg, gg.ones(2))
