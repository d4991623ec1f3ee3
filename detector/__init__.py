"""pedhog: find people, or any rigid object, with HOG features and a linear SVM.

Only the names in `__all__`, which `__init__.pyi` lists, are public. Submodules may change.
"""

import logging

import lazy_loader

from detector.base.hiding import HidingHandler

# Imported on first use, so that `pedhog --help` does not wait for Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
logging.getLogger(__name__).handlers.insert(0, HidingHandler())
