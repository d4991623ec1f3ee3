"""Train a model. `run` lists the steps of `pedhog train`, and `trainer` those of its SVMs.

What to learn from:  options, loading, dataset, screening (doubtful labels)
For small pictures:  surrounding and pasting (tight crops), mosaics (small negatives)
What to learn:       plan (the stages, their windows and their C)
Its windows:         sampling, augmentation, negatives, mining, pool
Its weights:         trainer, stage_trainer, ridge (box corrections), kernel_trainer
How good it is:      validation, messages
For one camera:      fixed_camera, perspective
"""
