"""Sources, detection in parallel, ordered steps for each source, and outputs.

    sources = resolve(["door.mp4", "rtsp://192.0.2.7/yard"])
    with Pipeline(finder.detect, step=Counting, draw=draw_tracks, drawn=paths) as pipeline:
        for item in pipeline.run(sources):
            ...  # a Frame, a Gap, a Failure, or whatever else a step hands on

Sources. Files are read one after another. Live sources run at once, and take turns with their
newest frames. `media.sequences.as_recordings` makes each folder one video. A frame's picture is
lazy: `frame.picture.luma` and `frame.size` cost next to nothing, and only `frame.image` converts
it to RGB.

Detection. `detect` takes pixels and gives `Detections`. It runs on the workers, several frames at
once, and knows nothing of earlier frames. Where a source's past decides how a frame is scanned, or
whether at all, leave `detect` out: frames then reach the step unscanned, and the step calls a
detector itself, which may share the frame among its threads. Either way, the number of threads
never changes a result.

Steps. `step(source)` makes a `Step` for each video, sequence and live source. It is fed the
source's frames in order, is told of each `Gap`, and is flushed when the source ends or fails, on
`Pipeline.stop` and on Ctrl-C. It may keep frames back for as long as it likes, provided that it
hands them on in order. It keeps `frame.without_pixels()`, which weighs next to nothing: if somebody
needs those pixels later, a second reader, which follows the first, decodes them again. That is
possible where `source.kind` is not `Kind.LIVE`.

Outputs. `draw(frame)` runs after the step, in order, and only if drawings are written or shown.
`results.file.ResultFile` writes `frame.record()`, and `cli.running.RunLoop` ties all of it to the
terminal.
"""
