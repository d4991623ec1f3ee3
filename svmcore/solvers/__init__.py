"""The algorithms for the dual, one to a file. The estimators check the input and call them."""
