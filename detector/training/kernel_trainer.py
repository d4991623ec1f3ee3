"""The kernel stage: an RBF SVM on the last stage's principal components, kept if it helps."""

import itertools
import logging
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from detector.base.boxes import Detections
from detector.base.errors import OptionError, PedhogError
from detector.base.runtime.progress import tracked
from detector.detection.model import Model, Stage
from detector.detection.model.kernel_stage import ByteMatrix, KernelStage, Projection
from detector.detection.scanning.sliding import apply_heads
from detector.training.dataset import Dataset, TrainingImage
from detector.training.mining import Miner
from detector.training.sampling import WindowSampler
from detector.training.trainer import Trainer
from detector.training.validation import HeldOut, figures
from svmcore import ConvergenceWarning, KernelSVM, reduce_svm
from svmcore.blas import fixed_sums

_log = logging.getLogger(__name__)

COMPONENTS = 128  # principal components, on which windows are compared
CENTRES = 1024  # points to which the support vectors are reduced
GAMMA = 4.0  # the kernel's γ, times the windows' mean squared distance
C = 10.0  # the SVM's price of slack
_TOL = 0.1  # the duality gap at which it stops: the reduction changes the scores by more
_SHARE = 0.6  # the kernel's share of the score. Alone it does badly, having seen no easy negative
_WINDOWS, _MEMORY_SHARE = 40_000, 1 / 32  # the most windows, and the most of --memory for them
_VIEWS = 2  # stretched views of each image that are mined for one fit
_HOPELESS = -2.5  # the linear score under which a positive is left out, since no gate passes it
_FEWEST_OBJECTS = 100  # held-out objects that it takes to tell a gain from chance
_CLEAR = 0.005  # the change of average precision that counts as a gain or a loss
_FOR_COMPONENTS = 5000  # windows of each class from which the components are found
_SPARE, _PASSES = 32, 3  # further directions, and passes over the windows, that make them exact
_WHITENING = 0.2  # each component is divided by its deviation to this power
_ROWS_AT_ONCE = 256  # windows that are copied out of the pool together


class KernelTrainer:
    """Call `choose` after the trainer's rounds, and `refit` after it has finished."""

    def __init__(self, trainer: Trainer, data: Dataset, held_out: HeldOut) -> None:
        options, plan, prior = trainer.options, trainer.plan, trainer.plan.stages[-1].prior
        if options.kernel and len(plan.stages) == 1:
            raise OptionError("--kernel needs a model of two stages, as --features rich gives")
        self.trainer, self._data, self._held_out = trainer, data, held_out
        # A kernel learns whatever marks a crop or a seam, and held-out ones have the same marks.
        is_misled = (plan.seams or held_out.has_crops) and not prior and not options.kernel
        is_unfit = is_misled or plan.is_on_patches or len(plan.stages) == 1
        self._is_wanted = False if is_unfit else options.kernel
        self._kernel = prior.kernel if prior and self._is_wanted is not False else None
        self._room = min(_WINDOWS, int(options.memory * _MEMORY_SHARE) // (4 * COMPONENTS))
        self._views = itertools.count()
        self._positives: list[np.ndarray] = []
        self._negatives: list[np.ndarray] = []
        self.record: dict[str, Any] = {}

    @property
    def model(self) -> Model:
        return self.trainer.model(self._kernel)

    def choose(self, found: list[Detections]) -> list[Detections]:
        """Settle whether there is a kernel stage. Takes and returns the held-out detections."""
        is_asked, held_out = self._is_wanted, self._held_out
        can_judge = sum(len(image.objects) for image in held_out.images) >= _FEWEST_OBJECTS
        if is_asked is False or (self._kernel and (is_asked or not can_judge)):
            return found
        if self._kernel:
            linear = held_out.detect(self.trainer.model())
            if self._gain(linear, found) > -_CLEAR:
                _log.info("The starting model's kernel stage stays")
                return found
            return self._without(linear, "that of the starting model does harm here")
        if not is_asked and self.trainer.plan.is_fine_tuning:
            return self._without(found, "the starting model has none")
        if not is_asked and not can_judge:
            why = f"it takes {_FEWEST_OBJECTS} held-out objects to tell whether it helps"
            return self._without(found, why)
        kept, _ = self._data.split(held_out.groups)
        self._learn(kept, kept, "Kernel stage")
        if not self._kernel:
            why = "the linear stages leave no false windows for a kernel stage to learn from"
            if is_asked:
                raise PedhogError(f"{why}: add photos as --neg, or leave out --kernel")
            return self._without(found, why)
        with_kernel = held_out.detect(self.model)
        if (held_out.images and self._gain(found, with_kernel) >= _CLEAR) or is_asked:
            why = "as asked" if is_asked else "since it helps"
            _log.info("The kernel stage is added, %s", why)
            return with_kernel
        return self._without(found, "it does not clearly help")

    def refit(self) -> None:
        """Mine with the new kernel stage itself, and take in the images that were held out."""
        if self._kernel and self._positives:
            _, held_out = self._data.split(self._held_out.groups)
            self._learn(held_out, self._data.images, "Kernel stage, refit on all images")

    def _without(self, found: list[Detections], why: str) -> list[Detections]:
        _log.info("No kernel stage: %s. --kernel insists on one", why)
        self._kernel = None
        return found

    def _gain(self, linear: list[Detections], with_kernel: list[Detections]) -> float:
        """In average precision, which is steadier than the miss rate."""
        before, after = map(self._held_out.curve, (linear, with_kernel))
        self.record |= {"held_out_without": figures(before), "held_out_with": figures(after)}
        _log.info(
            "Held out, without and with the kernel stage: miss rate %s, average precision %s",
            f"{before.log_average_miss_rate:.1%} and {after.log_average_miss_rate:.1%}",
            f"{before.average_precision:.1%} and {after.average_precision:.1%}",
        )
        return after.average_precision - before.average_precision

    def _learn(self, to_cut: list[TrainingImage], to_mine: list[TrainingImage], name: str) -> None:
        """Add positives and hard negatives, and fit."""
        stages, runner, projection = self.model.stages, self.trainer.runner, self._projection
        samplers = self._sampler(of_crops=False), self._sampler(of_crops=True)
        cutter = partial(cut_positives, stages[-1], projection, samplers)
        to_cut = [image for image in to_cut if len(image.objects)]
        self._positives += runner.map(cutter, to_cut, "Cutting for the kernel stage")
        # Parts of a crop would be enlarged, and teach the kernel that whatever is blurred is false.
        to_mine = [image for image in to_mine if not image.is_crop]
        for view in itertools.islice(self._views, _VIEWS):
            miner = partial(Miner(stages, self.trainer.sampler, view).for_kernel_stage, projection)
            self._negatives += runner.map(miner, to_mine, "Mining for the kernel stage")
        none, room = np.empty((0, len(projection.axes)), np.float32), self._room
        positives, negatives = (np.vstack([none, *x]) for x in (self._positives, self._negatives))
        positives = _evenly(positives, max(room - len(negatives), room // 2))
        negatives = _evenly(negatives, room - len(positives))
        if len(positives) and len(negatives):
            self._kernel = self._fit(positives, negatives, stages[-1])
            line = "{positives:,} positives, {negatives:,} negatives, {support_vectors:,} support"
            counts, centres = line.format(**self.record), len(self._kernel.centres)
            _log.info("%s: %s vectors, %s centres", name, counts, f"{centres:,}")

    def _fit(self, positives: np.ndarray, negatives: np.ndarray, linear: Stage) -> KernelStage:
        options, runner = self.trainer.options, self.trainer.runner
        X = np.vstack([positives, negatives])
        y = np.repeat([1, -1], [len(positives), len(negatives)])
        gamma = GAMMA / (2 * float(X.var(axis=0, dtype=float).sum()) or 1)
        cache = min(options.memory * _MEMORY_SHARE / 2**20, 30)
        svm = KernelSVM(C, gamma=gamma, loss="squared_hinge", tol=_TOL, cache_size=cache)
        next(tracked([svm], "Fitting the kernel stage", 1, runner.progress))
        with (
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
            threadpool_limits(runner.threads.count, user_api="blas"),
        ):
            reduced = reduce_svm(svm.fit(X, y), CENTRES, random_state=options.seed)
        self.record |= {
            "positives": len(positives),
            "negatives": len(negatives),
            "support_vectors": len(svm.support_),
            "duality_gap": float(f"{svm.duality_gap_:.2g}"),
        }
        return KernelStage(
            self._projection,
            ByteMatrix.of(reduced.centres),
            gamma,
            weights=(_SHARE * reduced.weights).astype(np.float32),
            slope=(-_SHARE * linear.weights.ravel()).astype(np.float32),
            bias=_SHARE * (reduced.bias - linear.bias),
        )

    @cached_property
    def _projection(self) -> Projection:
        """From windows like those that reach the kernel stage: positives, and hard negatives."""
        pool = self.trainer.svms[-1].pool
        y, is_hard = pool.about["y"], pool.about["alpha"] > 0
        classes = np.flatnonzero(y > 0), np.flatnonzero((y < 0) & is_hard)
        rows = np.concatenate([_evenly(rows, _FOR_COMPONENTS) for rows in classes])
        return principal_projection(pool.X, rows, COMPONENTS, self.trainer.options.seed)

    def _sampler(self, *, of_crops: bool) -> WindowSampler:
        """The last linear stage's, with every kind of copy, and enough to fill half of the room.

        Crops get as much of that as photos: they were chosen with care, and may be far fewer.
        """
        sampler, plan, quotas = self.trainer.sampler, self.trainer.plan, self.trainer.quotas
        shown = [image for image in self._data.images if len(image.objects)]
        own = replace(self._data, images=[image for image in shown if image.is_crop == of_crops])
        room = self._room / 2 / len({image.is_crop for image in shown})
        each = room / max(own.examples(sampler.mirror), 1)
        share = min(each / (quotas.copies + quotas.varied + quotas.soft), 1)
        quotas = replace(quotas, positive_share=share, random=0)
        return replace(sampler, plan=replace(plan, stages=plan.stages[-1:]), quotas=quotas)


def cut_positives(
    stage: Stage, projection: Projection, samplers: tuple[WindowSampler, ...], image: TrainingImage
) -> np.ndarray:
    vectors = samplers[image.is_crop].first_samples(image).positives[-1].vectors
    scores = apply_heads(stage, vectors.reshape(-1, *stage.window.shape))[:, 0]
    return projection(vectors[scores > _HOPELESS])


def _evenly(rows: np.ndarray, most: int) -> np.ndarray:
    return rows if len(rows) <= most else rows[np.arange(most) * len(rows) // most]


def principal_projection(X: np.ndarray, rows: np.ndarray, count: int, seed: int) -> Projection:
    """Onto at most `count` components of X[rows], which is never copied whole.

    Multiplying random directions by the covariance, again and again, turns them into the leading
    ones: Halko, Martinsson and Tropp, "Finding structure with randomness" (2011).
    """

    def parts() -> Iterator[np.ndarray]:
        return (X[rows[at : at + _ROWS_AT_ONCE]] for at in range(0, len(rows), _ROWS_AT_ONCE))

    total = reduce(np.add, (part.sum(axis=0, dtype=float) for part in parts()))
    mean = (total / len(rows)).astype(np.float32)

    def times_covariance(directions: np.ndarray) -> np.ndarray:
        centred = (part - mean for part in parts())
        products = (part.T @ (part @ directions) for part in centred)
        return reduce(np.add, products) / np.float32(len(rows))

    count = min(count, X.shape[1], len(rows) - 1)
    shape = X.shape[1], min(count + _SPARE, X.shape[1])
    images = np.random.default_rng(seed).standard_normal(shape, np.float32)
    with fixed_sums():
        for _ in range(_PASSES + 1):
            basis = np.linalg.qr(images)[0]
            images = times_covariance(basis)
        variances, rotation = np.linalg.eigh(basis.T @ images)  # in rising order
        axes = (basis @ rotation).T[::-1][:count]
    deviations = np.sqrt(variances[::-1][:count, None].clip(1e-8))
    return Projection(mean, ByteMatrix.of(axes / deviations**_WHITENING))
