"""Outside programs rely on these names, their order and their defaults. Add, but never change."""

import inspect
from operator import attrgetter

import pytest
import typer

import detector
import svmcore
from detector.cli.main import app

NAMES = {
    detector: "Detections Detector Model PedhogError evaluate explain load_model "
    "plot_weights train",
    svmcore: "Certificate ConvergenceWarning KernelSVM LinearSVM PegasosSVM cross_validate_c "
    "dual_qp primal_qp",
}
SIGNATURES = {
    "Detections": "boxes, scores",
    "Detector": "model='pedestrian', *, preset='balanced', threshold=None, min_height=None, "
    "max_height=None, threads=None",
    "Detector.detect": "image, channels='rgb'",
    "Model": "stages, threshold, object_height, label='object', mean_gradient=None, "
    "mean_window=None, training=<factory>",
    "evaluate": "*, data=None, label=None, split=None, pos=None, neg=None, object_fill=None, "
    "model=None, detections=None, preset=None, threshold=None, min_height=None, "
    "ignore_below=None, aspect=None, threads=None, plot=None, progress=None",
    "explain": "image, model='pedestrian', *, box=None, preset='balanced', threshold=None, "
    "min_height=None, max_height=None",
    "load_model": "model='pedestrian'",
    "plot_weights": "model='pedestrian', image=None",
    "train": "*, pos=None, neg=None, object_fill=None, object_aspect=None, data=None, label=None, "
    "split=None, out=None, window=None, features='rich', c=None, rounds=2, mirror=True, "
    "threshold=None, seed=0, memory='1G', threads=None, scheduler=None, report=None, "
    "progress=None, log=None",
    "Certificate": "primal, dual, gap, kkt_violation, n_iter, stopped",
    "KernelSVM": "C=1.0, *, kernel='rbf', gamma='scale', degree=3, coef0=0.0, loss='hinge', "
    "tol=0.001, max_iter=10000000, class_weight=None, cache_size=200",
    "KernelSVM.fit": "X, y, sample_weight=None",
    "LinearSVM": "C=1.0, *, loss='hinge', tol=0.001, max_iter=100000, class_weight=None, "
    "random_state=0",
    "LinearSVM.fit": "X, y, sample_weight=None, alpha=None",
    "LinearSVM.decision_function": "X",
    "LinearSVM.predict": "X",
    "LinearSVM.score": "X, y, sample_weight=None",
    "PegasosSVM": "regularization=0.001, *, epochs=20, random_state=0",
    "PegasosSVM.fit": "X, y, sample_weight=None",
    "PegasosSVM.partial_fit": "X, y, classes=None, sample_weight=None",
    "cross_validate_c": "X, y, Cs, *, groups=None, sample_weight=None, folds=3, on_fit=None, "
    "**options",
    "dual_qp": "X, y, C=1.0, *, loss='hinge', sample_weight=None, precomputed=False",
    "primal_qp": "X, y, C=1.0, *, loss='hinge', sample_weight=None",
}
OPTIONS = {
    "demo": "--out --training-set",
    "detect": "inputs --model --preset --threshold --min-height --max-height --threads "
    "--scheduler --format --out --ids --resume --draw --show --start --end --every",
    "train": "--out --pos --neg --object-fill --object-aspect --data --label --split --window "
    "--features --c --rounds --mirror --no-mirror --threshold --seed --memory --threads "
    "--scheduler --report",
    "evaluate": "--data --label --split --pos --neg --object-fill --model --detections --preset "
    "--threshold --min-height --ignore-below --aspect --threads --json --plot",
    "weights": "--out model --image",
    "explain": "image --out --model --box --preset --threshold --min-height --max-height",
    "info": "model --json",
    "export": "model --to --out",
}

# What has been added since. A signature here is the released one above, and more after it.
ADDED_NAMES = {detector: set(), svmcore: set()}
ADDED_SIGNATURES = {}
ADDED_OPTIONS = {}
ADDED_MEMBERS = set()

ADDED_SIGNATURES["Detections"] = SIGNATURES["Detections"] + ", ids=None"
# Models and training
ADDED_SIGNATURES["Model.save"] = "path"
ADDED_SIGNATURES["train"] = SIGNATURES["train"] + ", set_aside=None, init=None"
ADDED_OPTIONS["train"] = "--set-aside --init"

# Streams and the pipeline
ADDED_MEMBERS |= {"stream"}
ADDED_SIGNATURES["Detector.stream"] = "source, *, start=0.0, end=None, every=1, reconnect=None"
ADDED_OPTIONS["detect"] = "--reconnect --append"

# Tracking
ADDED_NAMES[detector] |= {"Tracker", "track"}
ADDED_SIGNATURES["Tracker"] = SIGNATURES["Detector"] + ", camera='auto'"
ADDED_SIGNATURES["Tracker.update"] = "image, time, channels='rgb'"
ADDED_SIGNATURES["track"] = (
    "source, *, model='pedestrian', preset='balanced', threshold=None, min_height=None, "
    "max_height=None, threads=None, start=0.0, end=None, every=1, fps=None, online=False, "
    "camera='auto', reconnect=inf, out=None, format=None, draw=None, line=(), zone=(), "
    "interval=None, events=None, counts=None, report=None"
)
ADDED_OPTIONS["count"] = "tracks --line --zone --interval --events --counts --report --json --fps"
ADDED_OPTIONS["track"] = (
    "inputs --model --preset --threshold --min-height --max-height --threads --start --end --every "
    "--fps --online --camera --reconnect --out --format --draw --show --line --zone --interval "
    "--events --counts --report --json"
)

# Labels and evaluation
ADDED_SIGNATURES["evaluate"] = SIGNATURES["evaluate"] + ", draw=None"
ADDED_OPTIONS["evaluate"] = "--draw"
ADDED_OPTIONS["prelabel"] = (
    "inputs --out --format --frames --model --preset --threshold --min-height --max-height "
    "--threads --start --end --every"
)

# Other libraries' interfaces, and svmcore
ADDED_NAMES[detector] |= {"HOGDescriptor", "HOGDescriptor_getDefaultPeopleDetector", "hog"}
ADDED_SIGNATURES |= {
    "hog": "image, features='dalal', *, cell=8, channels='rgb', feature_vector=True, "
    "visualize=False",
    "Model.from_weights": "weights, bias=None, window=(64, 128), order='hog', *, "
    "features='dalal', cell=8, object_size=None, label='object'",
    "HOGDescriptor.compute": "img, winStride=None, padding=None, locations=None",
    "HOGDescriptor.detect": "img, hitThreshold=0.0, winStride=None, padding=None, "
    "searchLocations=None",
    "HOGDescriptor.detectMultiScale": "img, hitThreshold=0.0, winStride=None, padding=None, "
    "scale=1.05, groupThreshold=2.0, useMeanshiftGrouping=False, *, finalThreshold=2.0",
    "HOGDescriptor.load": "filename, objname=''",
    "HOGDescriptor.save": "filename, objname=''",
    "HOGDescriptor.setSVMDetector": "svmdetector",
}
for name in "LinearSVM.fit", "dual_qp", "primal_qp":
    ADDED_SIGNATURES[name] = SIGNATURES[name] + ", prior=None"

# Adapting
ADDED_NAMES[detector].add("adapt")
ADDED_SIGNATURES["adapt"] = (
    "source, *, model='pedestrian', out=None, start=0.0, end=None, fps=None, threads=None, "
    "report=None, progress=None, log=None"
)
ADDED_OPTIONS["adapt"] = "inputs --out --model --start --end --fps --threads --report"

# Cameras with their own settings, and counting
ADDED_NAMES[detector].add("count")
ADDED_SIGNATURES["Tracker"] += ", linear=False"
ADDED_SIGNATURES["track"] = ADDED_SIGNATURES["track"].replace("source,", "source=None,") + (
    ", site=None, join=False, anchor=None, ignore=(), min_stay=0.0, pictures=True, linear=False"
)
ADDED_SIGNATURES["count"] = (
    "tracks, *, line=(), zone=(), ignore=(), anchor=None, min_stay=0.0, site=None, source=None, "
    "fps=None, interval=None, events=None, counts=None, report=None, pictures=True"
)
ADDED_OPTIONS["detect"] += " --linear"
ADDED_OPTIONS["track"] += " --site --join --anchor --ignore --min-stay --no-pictures --linear"
ADDED_OPTIONS["count"] += " --site --source --anchor --ignore --min-stay --no-pictures"
ADDED_OPTIONS["report"] = "store --from --to --hours --out --json --interval"
ADDED_OPTIONS["serve"], ADDED_OPTIONS["demo"] = "site", "--serve"
ADDED_SIGNATURES["evaluate"] += ", linear=False"
ADDED_OPTIONS["evaluate"] += " --linear"
ADDED_OPTIONS["prelabel"] += " --label"

# Cameras' geometry, and the kernel stage
ADDED_SIGNATURES["Model"] = SIGNATURES["Model"] + ", geometry=None"
ADDED_NAMES[svmcore] |= {"ReducedSVM", "draw_fit", "reduce_svm"}
ADDED_SIGNATURES["draw_fit"] = "svm, X, y, axes=None"
ADDED_SIGNATURES["reduce_svm"] = "svm, centres, *, steps=40, random_state=0"
ADDED_SIGNATURES["adapt"] += ", from_motion=False, label=None, ignore=()"
ADDED_OPTIONS["adapt"] += " --from-motion --label --ignore"
for name in "Detector", "explain":
    ADDED_SIGNATURES[name] = SIGNATURES[name] + ", linear=False"
ADDED_OPTIONS["explain"] = "--linear"
for name in "train", "evaluate":
    ADDED_SIGNATURES[name] += ", images=None"
    ADDED_OPTIONS[name] += " --images"
ADDED_SIGNATURES["train"] += ", kernel=None"
ADDED_OPTIONS["train"] += " --kernel --no-kernel"

# Cameras that are turned, or whose pixels are not square
for name in "Detector.stream", "track", "count", "adapt":
    ADDED_SIGNATURES[name] += ", rotate=None, frame_aspect=None"
for name in "detect", "track", "count", "adapt", "prelabel":
    ADDED_OPTIONS[name] += " --rotate --frame-aspect"

for package, names in ADDED_NAMES.items():
    NAMES[package] = " ".join(sorted({*NAMES[package].split(), *names}))
for name, signature in ADDED_SIGNATURES.items():
    assert signature.startswith(SIGNATURES.get(name, ""))
    SIGNATURES[name] = signature
for name, options in ADDED_OPTIONS.items():
    OPTIONS[name] = f"{OPTIONS.get(name, '')} {options}"


def parameters(function):
    """Its parameters as they are written, less `self` and the annotations."""
    given = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in given if each.name != "self"]
    return str(inspect.Signature(bare))[1:-1]


@pytest.mark.parametrize("package", NAMES, ids=attrgetter("__name__"))
def test_the_public_names(package):
    assert sorted(package.__all__) == NAMES[package].split()
    assert [getattr(package, name).__name__ for name in package.__all__] == package.__all__


@pytest.mark.parametrize("name", SIGNATURES)
def test_the_signatures(name):
    package = detector if name.split(".")[0] in detector.__all__ else svmcore
    assert parameters(attrgetter(name)(package)) == SIGNATURES[name]


def test_a_detector_has_no_other_public_members():
    members = [name for name in dir(detector.Detector) if not name.startswith("_")]
    assert ADDED_MEMBERS.issubset(members)
    members = [name for name in members if name not in ADDED_MEMBERS]
    assert members == ["detect", "max_height", "min_height", "model", "threshold"]


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="Detecter"):
        _ = detector.Detecter


def test_the_commands_and_their_options():
    found = {
        name: {option for each in command.params for option in each.opts + each.secondary_opts}
        for name, command in typer.main.get_command(app).commands.items()
    }
    assert found == {name: set(options.split()) for name, options in OPTIONS.items()}
