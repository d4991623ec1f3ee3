"""From boxes to people: who is who from frame to frame, and what they cross and enter.

Times are in seconds and lengths in the person's own height, so that one setting serves every
frame rate and size. What a camera's history adds comes after the SVM's score, never into it.

    scene        scans a frame where `attention` says, given the `camera` and the `background`
    association  matches its `sightings` to tracks, by `motion` and `appearance`
    lookahead    joins `tracklets`, fills them in and smooths them, some seconds later
    census       counts at `shapes`: events (`counting`), `intervals`, and the report's `overview`
    logs         writes those, and the `report`

`tracker` and `step` drive the first three. `run` adds the rest for footage, and `saved` for a file
of tracks.
"""
