"""The options of the tracker."""

from pydantic import Field

from detector.base.options import Choice
from detector.detection.options import SearchOptions


class CameraKind(Choice):
    auto = "auto"
    fixed = "fixed"
    moving = "moving"


class TrackerOptions(SearchOptions):
    camera: CameraKind = Field(
        CameraKind.auto, description="A fixed camera is scanned only where something happens."
    )
    online: bool = Field(False, description="Do not look ahead in a file.")
