"""Compiling, vectors, threads and the cluster."""
