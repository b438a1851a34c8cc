import pytest
from batch_rig import run_file, write_still

from fexpr_stream.batch.run.inputs import find_inputs

FILES = ["study/a/s.mp4", "study/a/s.MOV", "study/b/s.mp4"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in [*FILES, "study/notes.txt", "study/a/._s.mp4", "study/.git/x.png", "study/b/README"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)
    return tmp_path


def find(folder, *arguments):
    return find_inputs([type(folder)(argument) for argument in arguments], folder / "out")


@pytest.mark.parametrize(
    "arguments", [["study"], FILES, ["study/a", "study/b"], ["study", "study/a/s.mp4", "study/b/../a"]]
)
def test_names_run_from_the_deepest_common_folder_however_files_are_given(folder, arguments):
    assert sorted(find(folder, *arguments).files) == ["a/s.MOV", "a/s.mp4", "b/s.mp4"]


def test_other_files_are_counted_unless_they_are_named(folder):
    assert find(folder, "study").passed_over == {".txt": 1, "hidden": 1, "no extension": 1}
    assert list(find(folder, "study/b/README").files) == ["README"]


def test_links_to_folders_are_followed_but_not_in_circles(folder):
    (folder / "more").mkdir()
    (folder / "more/t.mp4").touch()
    (folder / "study/linked").symlink_to(folder / "more")
    (folder / "study/a/up").symlink_to(folder / "study")
    assert sorted(find(folder, "study").files) == ["a/s.MOV", "a/s.mp4", "b/s.mp4", "linked/t.mp4"]


def test_outputs_are_not_inputs_but_a_file_with_a_similar_name_is(tmp_path):
    write_still(tmp_path / "mine.png.annotated.jpg")
    for out in (tmp_path, tmp_path / "earlier"):
        assert run_file(write_still(tmp_path / "p.png"), out, annotate=True).status == "done"
    for arguments in ([tmp_path], [path for path in tmp_path.iterdir() if not path.name.startswith(".")]):
        inputs = find_inputs(arguments, tmp_path)
        assert (sorted(inputs.files), inputs.passed_over) == (["mine.png.annotated.jpg", "p.png"], {})
