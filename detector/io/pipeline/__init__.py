"""The one loop over sources: read, detect in parallel, step through each source in order, write.

pipeline     the loop. Files are read one after another, and live sources all at once
reading      a source's frames, and what the workers detect in them
frame        what passes through, and the `Step` that keeps a source's state between frames
outputs      whatever takes the items of a run
drawn_paths  where results and drawings may go

The number of threads never changes a result.
"""
