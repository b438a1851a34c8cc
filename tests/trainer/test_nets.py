import numpy as np
import pytest

torch = pytest.importorskip("torch")

from fexpr_trainer.nets.chain import Chain  # noqa: E402
from fexpr_trainer.nets.eight_bit import to_onnx  # noqa: E402
from fexpr_trainer.nets.learning import learn  # noqa: E402

from fexpr_core.toolkit import Network, standardise  # noqa: E402

PATCHES = np.random.default_rng(0).integers(0, 256, (64, 16, 16), np.uint8)
TILED = standardise(PATCHES)


def trained(checkpoint, stop_at=None):
    torch.manual_seed(0)
    net = Chain(16, [(8, 1), (12, 2), (16, 2)], 3)

    def epoch(number, random):
        if number == stop_at:
            raise KeyboardInterrupt
        for batch in random.permutation(64).reshape(4, -1):
            yield torch.nn.functional.cross_entropy(net(TILED[batch]), torch.from_numpy(batch % 3))

    learn(net, epoch, 12, 4, seed=0, checkpoint=checkpoint, title="test", check=str)
    return net


def test_a_stopped_run_resumes_to_the_same_weights(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "stopped", stop_at=5)
    resumed = trained(tmp_path / "stopped", stop_at=0).predict(TILED)
    assert np.array_equal(resumed, trained(tmp_path / "whole").predict(TILED))
    assert np.mean(resumed.argmax(1) == np.arange(64) % 3) > 0.9


def test_eight_bits_give_nearly_the_same_answers_and_features(tmp_path):
    net = trained(tmp_path / "net")
    exact, features = net.predict(TILED), Network("net", to_onnx(net, TILED, with_head=False), 64)(PATCHES)
    through_head = net.head(torch.from_numpy(features)).detach().numpy()
    for answers in (Network("net", to_onnx(net, TILED), 3)(PATCHES), through_head):
        assert abs(answers - exact).mean() < 0.03 * exact.std()
