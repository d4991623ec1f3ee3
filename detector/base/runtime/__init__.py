"""How the work is run.

compiling, simd, scratch  kernels, their vectors, and their memory
workers                   one `map` over threads or a Dask cluster
progress                  how the library reports on long work
"""
