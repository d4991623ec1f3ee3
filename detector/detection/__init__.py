"""From one image to boxes. Start with `detector`, which users call. `run` is `pedhog detect`.

features  pixels to a grid of cells: HOG, colour and texture
model     the stages' weights, and the model file
scanning  the pyramid, the sliding window, the later stages and suppression
interop   the interfaces of OpenCV and scikit-image
"""
