"""Teaching a model one camera: self-labelling, its geometry, and pre-labelling."""
