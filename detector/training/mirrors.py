"""Find the images that are mirror images of each other."""

import numpy as np
from PIL import Image
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

_SIDE = 6
_SAME = 1.0  # root mean square difference in grey levels: what saving as JPEG again may cause


def thumbnail(pixels: np.ndarray) -> np.ndarray:
    green = Image.fromarray(pixels[..., 1])
    return np.asarray(green.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR))


def mirror_groups(thumbnails: np.ndarray) -> np.ndarray:
    """For each image, the index of the first one of its group."""
    count = len(thumbnails)
    mirrored = thumbnails[..., ::-1].reshape(count, -1)
    _, mirrors = KDTree(thumbnails.reshape(count, -1)).query(
        mirrored, distance_upper_bound=_SAME * _SIDE
    )
    paired = np.flatnonzero(mirrors < count)
    links = coo_array((np.ones(len(paired)), (paired, mirrors[paired])), shape=(count, count))
    _, components = connected_components(links, directed=False)
    return np.unique(components, return_index=True)[1][components]
