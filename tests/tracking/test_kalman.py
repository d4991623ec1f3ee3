import numpy as np
import pytest

from detector.tracking import kalman
from detector.tracking.association import Association


@pytest.mark.parametrize("seed", range(3))
def test_the_filter_is_the_textbooks(seed):
    random = np.random.default_rng(seed)
    states = np.zeros(1, Association(1).tracks.dtype)
    kalman.start(states, np.array([[10.0, 20, 100]]), kalman.LEVEL)
    means = [np.array([value, 0.0]) for value in (10, 20, 100)]
    spreads = [
        np.diag(pair) ** 2
        for pair in zip(kalman.LEVEL.box_noise, kalman.LEVEL.first_velocity, strict=True)
    ]
    for _ in range(20):
        step, noise = random.uniform(0.01, 0.5), random.uniform(0.5, 3)
        seen = np.array([10, 20, 100]) + random.normal(0, 3, 3)
        kalman.predict(states, step)
        mismatch, height = 0, (states["position"][0, 2] + seen[2]) / 2
        for axis in range(3):
            move = np.array([[1, step], [0, 1]])
            drift = np.array([[step**3 / 3, step**2 / 2], [step**2 / 2, step]])
            mean = move @ means[axis]
            spread = move @ spreads[axis] @ move.T + kalman.LEVEL.acceleration[axis] ** 2 * drift
            usual, error = kalman.LEVEL.box_noise[axis] ** 2, seen[axis] - mean[0]
            total = spread[0, 0] + usual
            mismatch += ((error / height) ** 2 / total + np.log(total / usual)) / 2
            gain = spread[0] / (spread[0, 0] + usual * noise)
            means[axis], spreads[axis] = mean + gain * error, spread - np.outer(gain, spread[0])
        assert kalman.mismatch(states[0], seen) == pytest.approx(mismatch)
        kalman.correct(states[0], seen, noise)
        assert np.allclose([states["position"][0], states["velocity"][0]], np.transpose(means))


def test_smoothing_keeps_a_steady_walk_and_removes_noise_and_a_stray_box():
    random = np.random.default_rng(0)
    times = np.cumsum(random.uniform(0.02, 0.2, 80))
    walk = [100, 200, 100] + times[:, None] * [60, 5, 2]
    assert np.allclose(kalman.smoothed(times, walk, np.ones(80), kalman.LEVEL), walk, atol=1e-3)
    noisy = walk + random.normal(0, 4, walk.shape)
    noisy[40, 0] += 80
    errors = kalman.smoothed(times, noisy, np.ones(80), kalman.LEVEL) - walk
    assert errors.std() < 2 and abs(errors[40, 0]) < 5


def test_a_walk_towards_the_camera_is_carried_on_in_perspective():
    def seen(time):
        return np.array([1 + time, 1.5, 1.7]) * 500 / (5 - time)

    velocity = (seen(1e-6) - seen(0)) / 1e-6
    assert np.allclose(kalman.carried_on(seen(0), velocity, np.array([1.0])), seen(1), rtol=1e-4)


@pytest.mark.parametrize(("speed", "found"), [(0.8, (0, 0.3)), (6, (5, 6))])
def test_two_boxes_give_a_runners_velocity_and_leave_a_walkers_open(speed, found):
    states, seen = np.zeros(1, Association(1).tracks.dtype), np.array([4.0 * speed, 0, 100])
    kalman.start(states, np.array([[0.0, 0, 100]]), kalman.LEVEL)
    kalman.predict(states, 0.04)
    kalman.allow_for_speed.py_func(states.view(np.recarray)[0], seen, 0.04)
    kalman.correct(states[0], seen, 0.5)
    assert found[0] < states["velocity"][0, 0] / 100 < found[1]
