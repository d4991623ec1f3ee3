"""ByteTrack and TrackEval's HOTA, for tracking.py. It imports nothing of pedhog."""

import json
import sys

import numpy as np
from scipy.optimize import linear_sum_assignment

LIKE_A_PERSON = [2, 7, 8, 12]
"""MOT16's classes on which a box is neither right nor wrong."""


def bytetrack(found_path: str, rate: str, narrowing: str, out: str) -> None:
    """With its defaults. It gets boxes as narrow as ours, and 0.7 for a score at the threshold."""
    import supervision
    from trackers import ByteTrackTracker

    found, rows = np.load(found_path), []
    margins = (found[:, 2] - found[:, 0]) * (1 - float(narrowing)) / 2
    found[:, 0] += margins
    found[:, 2] -= margins
    found[:, 4] = 1 / (1 + 3 / 7 * np.exp(-2 * found[:, 4]))
    tracker = ByteTrackTracker(frame_rate=float(rate))
    for frame in range(1, int(found[:, 5].max()) + 1):
        now = found[found[:, 5] == frame]
        tracked = tracker.update(supervision.Detections(now[:, :4], confidence=now[:, 4]))
        for (x0, y0, x1, y1), track in zip(tracked.xyxy, tracked.tracker_id, strict=True):
            if track >= 0:
                rows.append([frame, track + 1, x0 + 1, y0 + 1, x1 - x0, y1 - y0, 1])
    np.savetxt(out, rows, "%g", ",")


def score(labels_path: str, tracks_path: str, truth_out: str) -> dict[str, float]:
    """By MOTChallenge's protocol. Also writes the labels that count."""
    from trackeval.datasets import MotChallenge2DBox
    from trackeval.metrics import HOTA

    labels, tracks = (np.loadtxt(path, delimiter=",") for path in (labels_path, tracks_path))
    classes = labels[:, 7] if labels.shape[1] == 9 else np.ones(len(labels))
    counts = (labels[:, 6] != 0) & (classes == 1)
    np.savetxt(truth_out, labels[counts, :7], "%g", ",")
    people, ours, overlaps = [], [], []
    for frame in range(1, int(labels[:, 0].max()) + 1):
        here, found = labels[:, 0] == frame, tracks[tracks[:, 0] == frame]
        ious = MotChallenge2DBox._calculate_box_ious(labels[here, 2:6], found[:, 2:6])
        rows, columns = linear_sum_assignment(ious * (ious >= 0.5), maximize=True)
        excused = (ious[rows, columns] >= 0.5) & np.isin(classes[here][rows], LIKE_A_PERSON)
        people.append(labels[here & counts, 1].astype(int))
        ours.append(np.delete(found[:, 1], columns[excused]).astype(int))
        overlaps.append(np.delete(ious[counts[here]], columns[excused], axis=1))
    data = {"gt_ids": people, "tracker_ids": ours, "similarity_scores": overlaps}
    for side, ids in ("gt", np.concatenate(people)), ("tracker", np.concatenate(ours)):
        data[f"num_{side}_ids"], data[f"num_{side}_dets"] = ids.max() + 1, len(ids)
    hota = 100 * HOTA().eval_sequence(data)["HOTA"].mean()
    fits = [each >= 0.3 for each in overlaps]
    hits = sum(each[linear_sum_assignment(each, maximize=True)].sum() for each in fits)
    return {"hota": hota, "f1": 200 * hits / (data["num_gt_dets"] + data["num_tracker_dets"])}


if __name__ == "__main__":
    print(json.dumps({"bytetrack": bytetrack, "score": score}[sys.argv[1]](*sys.argv[2:])))
