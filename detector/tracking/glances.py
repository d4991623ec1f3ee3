"""When to look again. Between two looks, every box is carried along at its velocity.

A walker goes a tenth of their height in about an eighth of a second, so most frames of a video
show nothing new.
"""

import numpy as np

# Looks are at most so many seconds apart:
IDLE = 0.3  # while nobody is there and nothing changes,
ALONE = 0.25  # while everybody is in clear view, passes nobody and is far from any line,
BUSY = 0.125  # and otherwise.
BRISK = 1.2  # Whoever goes more heights a second than this is looked at more often, in proportion.
ROOM = 0.3  # Someone is near what is under so many of their heights away.
_SHORTEST = 1 / 30  # Looks are never fewer seconds apart.
_TOGETHER = 0.3  # People walk together if their velocities differ by fewer heights a second.
_LOST = 0.3  # After so many seconds without a box, a person sets the pace no longer.
_GIRTH = 0.5  # People touch if their centres are so many heights apart.


def pause(tracks: np.ndarray, time: float, clearances: np.ndarray | float) -> float:
    """The seconds from a look at `time` to the next.

    `clearances` say how many pixels each track is from a place where its exact path matters.
    """
    points, heights = tracks["position"][:, :2], tracks["position"][:, 2]
    velocities, ages = tracks["velocity"][:, :2], time - tracks["born"]
    distances = np.linalg.norm(points[:, None] - points, axis=2) + np.diag(np.inf * heights)
    gaps = distances / heights[:, None] - _GIRTH
    # Those who walk together keep their places, and so are not mixed up.
    passes = np.linalg.norm(velocities[:, None] - velocities, axis=2) > _TOGETHER * heights[:, None]
    is_near = ((gaps < ROOM) & passes).any(axis=1) | (clearances < ROOM * heights)
    is_seen = tracks["seen"] == time
    is_calm = (is_seen & (tracks["id"] > 0) & ~is_near) | (time - tracks["seen"] > _LOST)

    # The filter is slow to believe in a runner, but the way that they have come shows it at once.
    ways = np.linalg.norm(points - tracks["origin"][:, :2], axis=1)
    speeds = np.linalg.norm(velocities, axis=1)
    speeds = np.maximum(speeds, ways / np.maximum(ages, _SHORTEST)) / heights * is_seen
    # Any newcomer may be one, and would then be too far away at the next look to be known again.
    speeds[(ages == 0) & (tracks["strength"] > 0) & (gaps > 0).all(axis=1)] = np.inf

    seconds = np.where(is_calm, ALONE, BUSY) / np.maximum(speeds / BRISK, 1)
    return max(float(seconds.min()) if len(tracks) else BUSY, _SHORTEST)
