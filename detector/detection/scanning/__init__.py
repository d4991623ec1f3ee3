"""From an image to one box for each object. `search` is the way in, and takes these steps:

1. `pyramid` holds the image at every scale, in the model's tones. For a camera that looks down,
   an `atlas` turns each part of it upright.
2. `tiles` plans where the window goes, as finely as `presets` say.
3. `cascade` runs the stages: `sliding` moves the first one's weights over each tile, and the
   second scores a window around each of the best.
4. `candidates` corrects their boxes, and suppresses all but the best on each object.

`warming` compiles the later kernels on a second core.
"""
