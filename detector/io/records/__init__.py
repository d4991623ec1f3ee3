"""What is reported for each picture.

record         one record, and its JSON in both directions
formats, file  records as text, and the files and logs that take it
reading        reading them back, also from other programs
resume         what an earlier run has already written
"""
