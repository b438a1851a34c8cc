"""The steps of a run that train the expression net: by itself, and then from a teacher."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fexpr_core import Model
from fexpr_core.toolkit import Network

from ..datasets.crops import Crops
from ..datasets.scenes import Scene
from ..nets.eight_bit import calibrated
from ..nets.expression import Start, train_expression_net
from ..nets.teacher import pretrained, train_teacher
from ..recipe import ExpressionRecipe, TeacherRecipe
from .cache import Cache, fingerprint
from .calibration import calibrate
from .lessons import make_lessons


@dataclass(frozen=True)
class ExpressionSteps:
    cache: Cache
    train: Crops
    held: Crops
    seed: int
    crops_key: object

    def alone(self, recipe: ExpressionRecipe, base: Model | None) -> bytes:
        start = None if recipe.layers or not base else (base.contents.expression or b"", base.labels)
        return self._net("expression", recipe, start)

    def taught(self, net: bytes, recipe: TeacherRecipe, unlabelled: list[Scene], unlabelled_key: object) -> bytes:
        key = recipe.weights, recipe.epochs, recipe.n_blends, net, self.crops_key, unlabelled_key
        lessons = self.cache.step("teacher", key, partial(self._lessons, net, recipe, unlabelled))
        net = self._net("student", ExpressionRecipe(epochs=recipe.student_epochs), (net, self.train.labels), lessons)
        # It ends on real faces that are nearly as they come, for those are what it will meet.
        last = ExpressionRecipe(epochs=max(recipe.student_epochs // 6, 1))
        return self._net("polish", last, (net, self.train.labels), hardship=0.5)

    def calibrated(self, net: bytes) -> bytes:
        run, crops = self._run(net), self.held.pixels
        logits = (run(crops) + run(crops[:, :, ::-1])) / 2  # as the near ties are read, which are what offsets turn
        return calibrated(net, *calibrate(logits, self.held.classes, self.train.shares.mean(0)))

    def _net(
        self,
        step: str,
        recipe: ExpressionRecipe,
        start: Start | None,
        lessons: Crops | None = None,
        hardship: float = 1,
    ) -> bytes:
        train = partial(train_expression_net, recipe, self.train, self.held, start, lessons, hardship, self.seed)
        return self.cache.step(step, (recipe, start, lessons and fingerprint([lessons.votes]), self.crops_key), train)

    def _lessons(self, net: bytes, recipe: TeacherRecipe, unlabelled: list[Scene], checkpoint: Path) -> Crops:
        """The teacher labels them together with the network: the two are better than either."""
        teacher = pretrained(recipe.weights, len(self.train.labels))
        train_teacher(teacher, recipe.epochs, self.train, self.held, self.seed, checkpoint)
        return make_lessons(self.train, unlabelled, recipe.n_blends, [teacher.predict, self._run(net)], self.seed)

    def _run(self, net: bytes) -> Network:
        return Network("the expression net", net, len(self.train.labels))
