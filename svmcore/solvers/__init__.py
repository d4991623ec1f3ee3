"""The algorithms, one to a file. The estimators check the input and call them."""
