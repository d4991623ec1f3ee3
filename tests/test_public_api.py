"""What the manual shows. Outside programs rely on these names, their order and their defaults."""

import inspect
from operator import attrgetter

import pytest
import typer

import detector
import svmcore
from detector.cli.main import app_of

SEARCH = (
    "preset='balanced', threshold=None, min_height=None, max_height=None, threads=None, "
    "linear=False"
)
CORRECTION = "rotate=None, frame_aspect=None"
FRAMES = f"start=0.0, end=None, {CORRECTION}"
COUNTING = (
    "line={}, zone={}, ignore=[], anchor=None, min_stay=0.0, site=None, fps=None, interval=None, "
    "events=None, counts=None, report=None, pictures=True"
)
DATA = (
    "data=None, images=None, label=None, split=None, pos=(), neg=(), object_fill=None, "
    "progress=None"
)

# The order counts before the star.
SIGNATURES = {
    "Detections": "boxes, scores, ids=None",
    "Detector": f"model='pedestrian', *, {SEARCH}",
    "Detector.detect": "image, channels='rgb'",
    "Detector.stream": f"source, *, {FRAMES}, every=1, reconnect=None",
    "Tracker": f"model='pedestrian', *, {SEARCH}, camera='auto'",
    "Tracker.update": "image, time, channels='rgb'",
    "track": f"source=None, *, model='pedestrian', {SEARCH}, {FRAMES}, {COUNTING}, every=1, "
    "reconnect=None, join=False, camera='auto', online=False, out=None, format=None, draw=None, "
    "learn=None, from_motion=False, save_model=None",
    "count": f"tracks, *, source=None, {COUNTING}, {CORRECTION}",
    "train": f"*, {DATA.replace('data=None', 'data=[]')}, out=None, "
    "object_aspect=None, set_aside=None, init=None, window=None, "
    "features='rich', c=None, rounds=2, mirror=True, kernel=None, threshold=None, seed=0, "
    "memory='1G', threads=None, scheduler=None, report=None, log=None",
    "adapt": f"source, *, model='pedestrian', {FRAMES}, fps=None, out=None, report=None, "
    "from_motion=False, label=None, ignore=[], threads=None, progress=None, log=None",
    "evaluate": f"*, {DATA}, {SEARCH}, model=None, detections=None, ignore_below=0.0, "
    "aspect=None, plot=None, draw=None",
    "explain": "image, model='pedestrian', *, box=None, " + SEARCH.replace(" threads=None,", ""),
    "plot_weights": "model='pedestrian', image=None",
    "load_model": "model='pedestrian'",
    "Model.save": "path",
    "Model.from_weights": "weights, bias=None, window=(64, 128), order='hog', *, "
    "features='dalal', cell=8, object_size=None, label='object'",
    "hog": "image, features='dalal', *, cell=8, channels='rgb', feature_vector=True, "
    "visualize=False",
    "HOGDescriptor.compute": "img, winStride=None, padding=None, locations=None",
    "HOGDescriptor.detect": "img, hitThreshold=0.0, winStride=None, padding=None, "
    "searchLocations=None",
    "HOGDescriptor.detectMultiScale": "img, hitThreshold=0.0, winStride=None, padding=None, "
    "scale=1.05, groupThreshold=2.0, useMeanshiftGrouping=False, *, finalThreshold=2.0",
    "HOGDescriptor.load": "filename, objname=''",
    "HOGDescriptor.save": "filename, objname=''",
    "HOGDescriptor.setSVMDetector": "svmdetector",
    "HOGDescriptor_getDefaultPeopleDetector": "",
    "Certificate": "primal, dual, gap, kkt_violation, n_iter, stopped",
    "KernelSVM": "C=1.0, *, kernel='rbf', gamma='scale', degree=3, coef0=0.0, loss='hinge', "
    "tol=0.001, max_iter=10000000, class_weight=None, cache_size=200",
    "KernelSVM.fit": "X, y, sample_weight=None",
    "LinearSVM": "C=1.0, *, loss='hinge', tol=0.001, max_iter=100000, class_weight=None, "
    "random_state=0",
    "LinearSVM.fit": "X, y, sample_weight=None, alpha=None, prior=None",
    "LinearSVM.decision_function": "X",
    "LinearSVM.predict": "X",
    "LinearSVM.score": "X, y, sample_weight=None",
    "PegasosSVM": "regularization=0.001, *, epochs=20, random_state=0",
    "PegasosSVM.fit": "X, y, sample_weight=None",
    "PegasosSVM.partial_fit": "X, y, classes=None, sample_weight=None",
    "ReducedSVM.decision_function": "X",
    "reduce_svm": "svm, centres, *, steps=40, random_state=0",
    "draw_fit": "svm, X, y, axes=None",
    "cross_validate_c": "X, y, Cs, *, groups=None, sample_weight=None, folds=3, on_fit=None, "
    "**options",
    "dual_qp": "X, y, C=1.0, *, loss='hinge', sample_weight=None, precomputed=False, prior=None",
    "primal_qp": "X, y, C=1.0, *, loss='hinge', sample_weight=None, prior=None",
}
ERRORS = {"PedhogError", "ConvergenceWarning"}

SEARCH_FLAGS = "--model --preset --threshold --min-height --max-height --linear"
FRAME_FLAGS = "--start --end --rotate --frame-aspect"
DATA_FLAGS = "--data --images --label --split --pos --neg --object-fill --threads"
COUNTING_FLAGS = (
    "--line --zone --ignore --anchor --min-stay --site --fps --interval --events --counts "
    "--report --pictures --no-pictures --json"
)
COMMANDS = {
    "demo": "--out --training-set --serve",
    "detect": f"inputs {SEARCH_FLAGS} {FRAME_FLAGS} --every --reconnect --threads --scheduler "
    "--format --out --ids --resume --append --draw --show",
    "track": f"inputs {SEARCH_FLAGS} {FRAME_FLAGS} {COUNTING_FLAGS} --every --reconnect --threads "
    "--join --online --camera --out --format --draw --show --learn --no-learn --from-motion "
    "--save-model",
    "count": f"tracks {COUNTING_FLAGS} --source --rotate --frame-aspect",
    "serve": "site",
    "report": "store --from --to --hours --out --json --interval",
    "prelabel": f"inputs {SEARCH_FLAGS} {FRAME_FLAGS} --every --threads --out --format --frames "
    "--label",
    "train": f"{DATA_FLAGS} --out --object-aspect --set-aside --init --window --features --c "
    "--rounds --mirror --no-mirror --kernel --no-kernel --threshold --seed --memory --scheduler "
    "--report",
    "adapt": f"inputs {FRAME_FLAGS} --out --model --fps --threads --report --from-motion --label "
    "--ignore",
    "evaluate": f"{DATA_FLAGS} {SEARCH_FLAGS} --detections --ignore-below --aspect --json --plot "
    "--draw",
    "weights": "model --out --image",
    "explain": f"image {SEARCH_FLAGS} --out --box",
    "info": "model --json",
    "export": "model --to --out",
}


def test_the_public_names():
    public = {
        name: getattr(package, name) for package in (detector, svmcore) for name in package.__all__
    }
    assert set(public) == {name.split(".")[0] for name in SIGNATURES} | ERRORS
    assert [each.__name__ for each in public.values()] == list(public)


@pytest.mark.parametrize("name", SIGNATURES)
def test_the_signatures(name):
    package = detector if name.split(".")[0] in detector.__all__ else svmcore
    given = inspect.signature(attrgetter(name)(package)).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in given if each.name != "self"]
    ordered, _, keywords = str(inspect.Signature(bare))[1:-1].partition("*, ")
    shown_ordered, _, shown_keywords = SIGNATURES[name].partition("*, ")
    assert ordered == shown_ordered
    assert set(keywords.split(", ")) == set(shown_keywords.split(", "))


def test_a_detector_has_no_other_public_members():
    members = [name for name in dir(detector.Detector) if not name.startswith("_")]
    assert members == ["detect", "max_height", "min_height", "model", "stream", "threshold"]


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="Detecter"):
        _ = detector.Detecter


def test_the_commands_and_their_options():
    found = {
        name: {option for each in command.params for option in each.opts + each.secondary_opts}
        for name, command in typer.main.get_command(app_of()).commands.items()
    }
    assert found == {name: set(options.split()) for name, options in COMMANDS.items()}
