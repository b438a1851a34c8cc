"""Label files and recipes as people save them."""

import numpy as np
import pytest
from fexpr_trainer.datasets.labels import read_votes
from fexpr_trainer.datasets.table import MAX_ROWS
from fexpr_trainer.errors import TrainingError
from fexpr_trainer.recipe import load_recipe, shipped_recipes

CLEAN = "file,label\na/1.png,glad\n2.png,müde\n3.png,glad\n"
SAVED = {
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "a title and empty rows": "My study,\n,\n" + CLEAN.replace("2.png", ",\n\n2.png") + ",\n",
    "spaces and quotes": 'File , Label\n"a/1.png", "glad"\n2.png , müde\n3.png,glad ',
    "backslashes and case": CLEAN.replace("a/", "a\\").replace("3.png,glad", "3.png,GLAD"),
    "a full stop": CLEAN.replace("3.png,glad", "3.png,glad."),
    "accents apart": CLEAN + "2.png,mu\u0308de\n",
    "more columns": "n,label,file,\n1,glad,a/1.png,\n2,müde,2.png,\n3,glad,3.png,\n",
    "columns that mean the same": "class,path,file,label\n0,x,a/1.png,glad\n1,x,2.png,müde\n0,x,3.png,glad\n",
    "shares with decimal commas": "file;glad;müde\na/1.png;0,5;0\n2.png;0;1,0\n3.png;0,25;\n",
    "votes": "file,glad,müde,unknown\na/1.png,10,,0\n2.png,0,2.0,0\n3.png,1,0,\n4.png,1,0,9\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_each_way_of_saving_gives_the_same_labels(tmp_path, form):
    (tmp_path / "labels.csv").write_bytes(SAVED[form].encode())
    votes = read_votes(tmp_path)
    assert [item.file for item in votes.items] == [tmp_path / name for name in ("a/1.png", "2.png", "3.png")]
    assert votes.labels == ("glad", "müde") and votes.shares.tolist() == [[1, 0], [0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (CLEAN.encode("cp1252"), "CSV UTF-8"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        (b"", "no header"),
        (b"file,label\n", "no rows"),
        (b"file,label\n1.png,a\n2.png,\n", "no label in .*line 3"),
        (b"file,label\n1.png,a\n2.png,b,c\n", "line 3 has more cells"),
        (b"file,label\n1.png,a\n2.png,a\n", "1 labels"),
        (b"file,a,A\n1.png,1,2\n", "same name"),
        (b'file,a,b\n1.png,"1,500",1\n', "line 2: a is '1,500', which may have a thousands mark"),
        (b"file,start,end,label\n1.mp4,3,2,a\n", "line 2 must end after it starts"),
        (b"file,start,end,label\n1.mp4,3,,a\n", "line 2: end is ''"),
        (b"file,start (ms),end (ms),label\n1.mp4,1,2,a\n", "needs `start` and `end` in seconds, not start .ms."),
        (b"file,start,duration,label\n1.mp4,1,2,a\n", "needs `start` and `end`"),
        pytest.param(b"file,label\n" + b"1,a\n" * (MAX_ROWS + 1), "limit of 250,000 rows", id="long"),
        pytest.param(b"file,label\n" + b"1," * 2000, "more than 1024 columns", id="wide"),
        (b"file,mood\n1.png,glad\n", "`label` column"),
        (b"file,a,b\n1.png,0,0\n", "no votes"),
    ],
)
def test_a_fault_is_named(tmp_path, data, cause):
    (tmp_path / "labels.csv").write_bytes(data)
    with pytest.raises(TrainingError, match=cause):
        read_votes(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("n_faces", "n_facse", "n_facse"), ("depth = 3", "depth = 0", "policy.depth"), ("[policy]", "[policy", "line")],
)
def test_a_fault_in_a_recipe_is_named(tmp_path, old, new, cause):
    (tmp_path / "mine.toml").write_text(shipped_recipes()["paper"].read_text("utf-8").replace(old, new), "utf-8-sig")
    with pytest.raises(TrainingError, match=cause):
        load_recipe(str(tmp_path / "mine.toml"))


def test_an_earlier_releases_recipes_load_or_say_what_to_change(tmp_path):
    (path := tmp_path / "old.toml").write_text('base = "default"\n[expression_net]\nepochs = 40\n')
    assert load_recipe(str(path)).base == "default"
    path.write_text(path.read_text() + '[teacher]\nweights = "timm/resnet18.a1_in1k"\nepochs = 6\n')
    with pytest.raises(TrainingError, match="Remove that section"):
        load_recipe(str(path))


def test_stretches_of_clips_and_their_people(tmp_path):
    (tmp_path / "labels.csv").write_text(
        "Video;Onset (s);End;Label;Subject\na.mp4;0,5;1:02;glad;Anna\na.mp4;70;71;sad;ANNA\nb.mov;;;sad;Ben\n"
    )
    assert [(item.file.name, item.span, item.person) for item in read_votes(tmp_path).items] == [
        ("a.mp4", (0.5, 62), "anna"),
        ("a.mp4", (70, 71), "anna"),
        ("b.mov", None, "ben"),
    ]


def test_labels_are_renamed_and_merged_and_the_rest_is_counted(tmp_path):
    (tmp_path / "labels.csv").write_text("file,joy,glee,sad,bored\n1.png,3,3,4,0\n2.png,0,0,1,0\n3.png,0,0,1,3\n")
    votes = read_votes(tmp_path, ["sad", "happy"], {"JOY": "happy", "glee": "happy"})
    assert votes.shares == pytest.approx(np.array([[0.4, 0.6], [1, 0]]))
    assert list(map(str, votes.left_out)) == ["left out 1 of 3 pictures or clips, which have another label: bored (1)"]
    with pytest.raises(TrainingError, match="cannot map jyo"):
        read_votes(tmp_path, None, {"jyo": "happy"})


def test_a_large_set_is_thinned_from_its_commonest_labels(tmp_path):
    (tmp_path / "labels.csv").write_text("file,label\n" + "".join(f"{i}.png,{'ab'[i < 3]}\n" for i in range(50)))
    votes = read_votes(tmp_path).at_most(10, seed=0)
    assert votes.shares.sum(0).tolist() == [7, 3] and "left out 40 " in str(votes.left_out[0])


def test_a_runs_own_cache_is_not_a_label(tmp_path):
    for name in ("glad/1.png", "sad/deep/2.JPG", "mine.fexpr.cache/expression.step", ".git/3.png"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    assert read_votes(tmp_path).labels == ("glad", "sad")


def test_the_shipped_recipes_load():
    assert {name: load_recipe(name).name for name in shipped_recipes()} == {
        "default": "default",
        "dtc": "dtc",
        "expressions": "",
        "paper": "paper",
    }


def test_fuzz(tmp_path, n_fuzz_cases):
    random, path, n_read = np.random.default_rng(0), tmp_path / "file", 0
    pieces = [*(bytes([byte]) for byte in b',;\t\n\r"\0\\/-.=[]{}9\xff'), b"", b"1e999", b"nan", b"file", b"label"]
    seeds = [(text.encode(), read_votes) for text in SAVED.values()]
    seeds += [(b"file,start,end,label,person\n1.mp4,0,1:02.5,a,x\n2.gif,,,b,y\n", read_votes)]
    seeds += [(recipe.read_bytes(), lambda path: load_recipe(str(path))) for recipe in shipped_recipes().values()]
    for _ in range(5 * n_fuzz_cases):
        data, read = seeds[random.integers(len(seeds))]
        for at in random.integers(len(data), size=random.integers(1, 4)):
            data = data[:at] + pieces[random.integers(len(pieces))] + data[at + random.integers(3) :]
        path.write_bytes(data)
        try:
            read(path)
            n_read += 1
        except TrainingError:
            pass
    assert 0 < n_read < 5 * n_fuzz_cases
