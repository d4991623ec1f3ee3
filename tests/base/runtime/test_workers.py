import itertools
import os
import threading

import pytest

from detector.base.runtime.workers import Threads, _quotas, thread_count

PATIENCE = 60  # seconds; only a deadlock waits this long
any_count = pytest.mark.parametrize("count", [1, 2, 5])


@any_count
@pytest.mark.parametrize("items", [0, 1, 100])
def test_results_are_those_of_a_plain_map(count, items):
    assert list(Threads(count).map(str, iter(range(items)))) == list(map(str, range(items)))


def test_order_holds_when_a_later_item_finishes_first():
    overtaken = threading.Event()

    def work(item):
        if item == 0:
            assert overtaken.wait(PATIENCE)
        if item == 2:
            overtaken.set()
        return item

    assert list(Threads(2).map(work, range(4))) == [0, 1, 2, 3]


@any_count
def test_as_many_threads_work_at_once_as_were_asked_for(count):
    together = threading.Barrier(count, timeout=PATIENCE)

    def work(_):
        together.wait()
        return threading.get_ident()

    assert len(set(Threads(count).map(work, range(4 * count)))) == count


def test_one_thread_is_the_callers_own():
    assert list(Threads(1).map(lambda _: threading.get_ident(), [0])) == [threading.get_ident()]


@any_count
def test_a_long_input_is_read_only_a_little_ahead_and_closing_ends_the_threads(count):
    before, items = set(threading.enumerate()), iter(range(10_000))
    results = Threads(count).map(abs, items)
    assert list(itertools.islice(results, 50)) == list(range(50))
    results.close()
    assert next(items) <= 50 + 4 * count
    assert set(threading.enumerate()) <= before


@any_count
def test_an_error_arrives_in_its_turn_and_ends_the_threads(count):
    before = set(threading.enumerate())
    results = Threads(count).map(lambda item: 6 // item, [3, 2, 0, *[1] * 50])
    assert (next(results), next(results)) == (2, 3)
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert set(threading.enumerate()) <= before


def test_the_default_count_is_the_cores_this_process_may_use(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 4, 5}, raising=False)
    assert (thread_count(None), thread_count(7)) == (3, 7)
    monkeypatch.delattr(os, "sched_getaffinity")
    assert thread_count(None) == 64
    monkeypatch.setattr(os, "cpu_count", lambda: None)
    assert thread_count(None) == 1


@any_count
@pytest.mark.parametrize("items", [0, 1, 100])
def test_shared_results_are_those_of_a_plain_map(count, items):
    assert Threads(count).share(str, range(items)) == list(map(str, range(items)))


def test_a_helpers_failure_reaches_the_caller():
    together, caller = threading.Barrier(2, timeout=PATIENCE), threading.get_ident()

    def work(_):
        together.wait()
        if threading.get_ident() != caller:
            raise LookupError

    with pytest.raises(LookupError):
        Threads(2).share(work, range(2))


@pytest.mark.parametrize(
    ("groups", "files", "quotas"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, [2]),
        ("0::/", {"cpu.max": "max 100000\n"}, []),
        ("0::/a/b", {"a/b/cpu.max": "max 100000\n", "a/cpu.max": "20000 100000\n"}, [1]),
        ("2:cpu:/docker/a", {"cpu/cpu.cfs_quota_us": "30\n", "cpu/cpu.cfs_period_us": "10\n"}, [3]),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "10\n"}, []),
    ],
)
def test_a_cpu_quota_limits_the_default(tmp_path, monkeypatch, groups, files, quotas):
    for name, text in {"../../../proc/self/cgroup": groups, **files}.items():
        path = (tmp_path / "sys/fs/cgroup" / name).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    assert list(_quotas(tmp_path)) == quotas
    monkeypatch.setattr("os.sched_getaffinity", lambda process: range(64), raising=False)
    monkeypatch.setattr("detector.base.runtime.workers._quotas", lambda root: _quotas(tmp_path))
    assert thread_count(None) == min([64, *quotas])
