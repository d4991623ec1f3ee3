"""Labelled sets. `reading.read_labels` gives the `labelled` images of one class, in three steps:

1. `formats` finds and recognises the label files, and chooses among the `splits`.
2. A reader gives their entries: `json_formats`, `xml_formats`, `text_formats`, `mot` or `yolo`.
3. `pairing` finds each entry's image, with the look-ups of `locating`.

`writing` writes a set, and `signs` draws a small one to try training on.
"""
