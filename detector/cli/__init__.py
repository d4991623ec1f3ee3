"""The commands. Each parses its arguments, calls the library, and prints.

`main` says which file has which command. They share `options`, the `console` and `running`.
A command imports the library only when it runs, so that `--help` answers at once.
"""
