"""The page of the service, its routes, and who may use them."""
