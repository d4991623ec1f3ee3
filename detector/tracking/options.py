"""The options of the tracker."""

from detector.base.options import Choice, option
from detector.detection.options import SearchOptions


class CameraKind(Choice):
    auto = "auto"
    fixed = "fixed"
    moving = "moving"


class TrackerOptions(SearchOptions):
    camera: CameraKind = option(
        "A fixed camera is scanned only where something happens.", default=CameraKind.auto
    )
    online: bool = option("Do not look ahead in a file.", default=False)
