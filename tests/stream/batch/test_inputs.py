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


def test_folders_that_link_to_one_another_give_each_file_once_under_its_own_name(tmp_path):
    for name in "abcde":
        (tmp_path / name).mkdir()
        (tmp_path / name / "v.mp4").touch()
        (tmp_path / name / "alias.mp4").symlink_to(tmp_path / "e/v.mp4")
        for other in "abcde":
            (tmp_path / name / f"to_{other}").symlink_to(tmp_path / other)
    inputs = find_inputs([tmp_path], tmp_path / "out")
    assert (list(inputs.files), inputs.n_repeats) == ([f"{name}/v.mp4" for name in "abcde"], 30)


def test_the_pictures_of_each_folder_are_a_sequence_in_natural_order(tmp_path):
    frames = [tmp_path / f"study/clip/Frame_{number}.png" for number in range(1, 13)]
    for path in (*frames, tmp_path / "study/clip/v.mp4", tmp_path / "study/more/1.jpg"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    assert list(find_inputs(frames[::-1], tmp_path).files) == [path.name for path in frames]
    inputs = find_inputs([tmp_path / "study"], tmp_path, as_sequences=True)
    assert (sorted(inputs.files), inputs.sequences["clip"]) == (["clip", "clip/v.mp4", "more"], tuple(frames))
    for arguments in ([tmp_path / "study/clip"], frames):
        assert find_inputs(arguments, tmp_path, as_sequences=True).sequences == {"clip": tuple(frames)}
