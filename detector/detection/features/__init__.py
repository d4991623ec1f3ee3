"""From pixels to a grid of cells, each described by HOG, colour and texture.

`extractor` names the families of channels and puts them side by side. `dalal` and `fhog` are the
two kinds of HOG, `colour` and `texture` the other families. They share `gradients` and `pooling`.
`glyphs` draws HOG.
"""
