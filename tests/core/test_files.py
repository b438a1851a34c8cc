import os

import pytest

from fexpr_core.files import replacing, write_atomically


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    write_atomically(path := tmp_path / ("n" * 255), b"old")
    with pytest.raises(ZeroDivisionError), replacing(path) as draft:
        draft.write_bytes(b"new")
        raise ZeroDivisionError
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("name", ["folder", "missing/file"])
def test_an_error_names_the_file_and_not_its_draft(tmp_path, name):
    (tmp_path / "folder").mkdir()
    with pytest.raises(OSError) as caught:
        write_atomically(tmp_path / name, b"")
    assert (caught.value.filename, caught.value.filename2) == (str(tmp_path / name), None)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_a_private_file(tmp_path):
    write_atomically(tmp_path / "token", b"secret", private=True)
    assert (tmp_path / "token").stat().st_mode & 0o777 == 0o600
