"""The base of every web page, and one set of charts."""
