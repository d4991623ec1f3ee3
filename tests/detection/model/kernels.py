"""A kernel stage of random numbers, and what it should add."""

from dataclasses import replace

import numpy as np

from detector.detection.model.kernel_stage import ByteMatrix, KernelStage, Projection


def gates(score):
    return {"fast": score + 0.25, "balanced": score, "accurate": score - 0.25}


def with_kernel(stage, gate=-100.0, components=7, centres=9):
    normal, length = np.random.RandomState(0).standard_normal, stage.window.length
    axes = ByteMatrix.of(normal((components, length)) * 5 / length**0.5)
    kernel = KernelStage(
        Projection(np.full(length, 0.1, np.float32), axes),
        ByteMatrix.of(normal((centres, components))),
        0.5 / components,
        normal(centres).astype(np.float32),
        -0.5 * stage.weights.ravel(),
        0.125,
    )
    return replace(stage, kernel=kernel, gates=gates(gate))


def plainly_added(kernel, features):
    x = features.ravel().astype(float)
    z = kernel.projection.axes.dense() @ (x - kernel.projection.mean)
    likeness = np.exp(-kernel.gamma * ((z - kernel.centres.dense()) ** 2).sum(axis=1))
    return likeness @ kernel.weights + kernel.slope @ x + kernel.bias
