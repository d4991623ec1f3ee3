"""The bundled models; installed as `detector._models`."""
