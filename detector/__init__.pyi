from .base.boxes import Detections as Detections
from .base.errors import PedhogError as PedhogError
from .counting.count import count as count
from .counting.track import track as track
from .detection.detector import Detector as Detector
from .detection.interop.hog import hog as hog
from .detection.interop.hog_descriptor import HOGDescriptor as HOGDescriptor
from .detection.interop.hog_descriptor import (
    HOGDescriptor_getDefaultPeopleDetector as HOGDescriptor_getDefaultPeopleDetector,
)
from .detection.model import Model as Model
from .detection.model import load_model as load_model
from .pictures.explanation.figure import explain as explain
from .pictures.weights import plot_weights as plot_weights
from .tracking.tracker import Tracker as Tracker
from .training.adapting.run import adapt as adapt
from .training.evaluation.run import evaluate as evaluate
from .training.run import train as train
