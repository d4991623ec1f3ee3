"""The page on who came by, from `track --report` and `count --report`.

An `overview` gathers a source's `timeline` and `pictures`. The `page` shows them, and `offers`
the options that count the same again.
"""
