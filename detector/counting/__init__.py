"""Count who crosses lines and stays in zones: `track` in footage, and `count` in saved tracks.

`site` has a camera's settings. A `counter` turns one source's records into `events`, which are
summed in `intervals` of `local_time`. The `outputs` are the logs, the `overlay` and the `report`.
`doubt` says when counts are probably too low, by the `passings` that get no box and by the view.
A camera's own model comes from `learning` for files, and from `live_learning` for streams.
"""
