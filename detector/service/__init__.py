"""`pedhog serve` counts a site's cameras for months. `run` starts these parts and joins them.

The `supervisor` keeps a `worker` going for each camera, and they exchange `messages`. The `state`
dates their events by the `clock`, commits them to the `store`, and then shows the figures on the
`web` page and through `mqtt`. In `checking`, an owner counts a line's footage too.
"""
