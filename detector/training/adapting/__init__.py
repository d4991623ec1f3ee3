"""Learn a fixed camera without labels. `run` is the way in, and `adaptation` takes the steps.

footage         keeps frames, and finds their background and foreground
blobs           follows the connected parts of the foreground
survey          fits the geometry to the people whom the starting model finds in any pose
self_labelling  turns tracks and blobs into labels, and `walking` keeps vehicles out
patches         cuts what the model is trained on, also from made-up `crowds`
comparison      says whether the new model is better

`prelabelling` proposes labels for a person to correct.
"""
