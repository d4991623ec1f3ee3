"""Where to look for people in a video, and who is who from frame to frame.

Times are in seconds and lengths in the person's own height, so that one setting serves every
frame rate and size. It knows no lines, zones, files or site.

    glances      chooses the frames that are looked at
    scene        scans a frame where `planning` says, given `camera_motion` and the `background`
    evidence     weighs each box by the foreground in and around it
    association  matches the frame's `observations` to tracks, by `kalman` filter and `appearance`
    assignment   finds the cheapest pairs
    lookahead    joins `tracklets`, fills them in and smooths them, some seconds later
    model_check  says whether learning the camera could help
    views        tells a move of the camera from fog, and from a change of light

`tracker` drives them all, and `step` makes it a step of the pipeline.
"""
