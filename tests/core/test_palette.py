import itertools
import math

from fexpr_core.palette import LABEL_COLOURS, UNRELIABLE, css, palette


def test_labels_and_signals_can_be_told_apart():
    for colours in ([*LABEL_COLOURS.values(), UNRELIABLE], palette("abcdefgh").values()):
        assert min(math.dist(a, b) for a, b in itertools.combinations(colours, 2)) > 50
    assert max(LABEL_COLOURS["neutral"]) - min(LABEL_COLOURS["neutral"]) < 20  # Grey: no hue resembles it.
    assert css(palette(["mine", "happy"])["happy"]) == "#ffc94d"
