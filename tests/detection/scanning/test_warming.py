from detector import Detector
from detector.detection.features import colour, texture
from detector.detection.scanning import candidates, sliding
from tests.io.media.videos import PHOTO
from tests.processes import run_python

KERNELS = colour.describe, texture._describe, sliding.at_corners, candidates._vote


def test_the_second_process_compiles_kernels_as_a_scan_calls_them():
    script = (
        "from detector.detection.scanning.warming import compile_later_kernels as run; run()\n"
        "from tests.detection.scanning.test_warming import KERNELS\n"
        "for each in KERNELS: print(*each.signatures)"
    )
    Detector().detect(PHOTO)
    for kernel, line in zip(KERNELS, run_python("-c", script).splitlines(), strict=True):
        assert line in map(str, kernel.signatures)
