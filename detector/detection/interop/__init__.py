"""The interfaces of OpenCV and scikit-image, as a thin layer over our own."""
