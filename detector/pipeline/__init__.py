"""Sources, detection in parallel, ordered steps for each source, and outputs."""
