"""Train a model. `run` lists the steps of `pedhog train`, and `trainer` those of its SVMs.

What to learn from:  options, loading, dataset, screening (labels that look wrong)
For small pictures:  surrounding (which of them need more around them), pasting (their pixels)
What to learn:       plan (the stages, their windows and their C)
Its windows:         sampling, augmentation, negatives, mining, pool
Its weights:         trainer, stage_trainer, ridge (box corrections), kernel_trainer
How good it is:      validation, messages
For one camera:      fixed_camera, perspective
"""
