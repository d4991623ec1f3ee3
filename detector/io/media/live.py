"""Cameras and streams. A thread for each keeps decoding, and the reader takes the newest frames."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime

import av
from av.container import InputContainer

from detector.base.errors import PedhogError
from detector.io.media import connections, network
from detector.io.media.decoding import FAILURES, VideoError, is_raw, lacks_rate, video_stream
from detector.io.media.frames import Gap, Moment, Picture, Selection
from detector.io.media.gaps import SHORTEST_LEAP_SECONDS
from detector.io.media.http_cameras import Answer, HttpCamera
from detector.io.media.inputs import WEBCAM, Source
from detector.io.media.video import GUESSED_RATE, UNUSED_RATE

_log = logging.getLogger(__name__)

PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 1.0, 15.0  # between tries to reconnect; the pause doubles
KEY_FRAME_SECONDS = 300.0  # the longest wait for a key frame, which may come only every few minutes
ANSWER_SECONDS = 2.0  # how long a web address waits to learn whether the one before it is a file
HOLE_SECONDS = 0.4  # tracking suffers if the frames of so long a time could not be decoded,
PATCHY_SECONDS = 30.0  # and a source is patchy for so long, if that happens twice within as long
_TOO_SLOW = (
    "this computer cannot decode it fast enough, so parts of it are left out; "
    "use the camera's smaller stream, or lower its resolution or frame rate"
)

LiveItem = tuple[Moment, Picture] | Gap | PedhogError | None
"""An error or None is a source's last item."""


class LiveSources:
    """Iterate for each item with its source's place. Sources that have one waiting take turns."""

    def __init__(
        self, sources: Sequence[tuple[Source, Selection, float]], backlog: float = 0.0
    ) -> None:
        """Each comes with its choice of frames, and with how many seconds to reconnect for.

        The frames of the last `backlog` seconds wait for the reader, beside the newest one.
        """
        self._changed = threading.Condition()
        self._feeds: list[_Feed] = []
        on_the_web = None
        for source, selection, reconnect in sources:
            feed = _Feed(source, selection, reconnect, self._changed)
            feed.backlog = backlog if selection.every == 1 else 0.0
            if network.is_on_the_web(source.address):
                feed.follows, on_the_web = on_the_web, feed
            self._feeds.append(feed)
        self._turns = deque(range(len(sources)))
        for feed in self._feeds:
            feed.thread.start()

    def __iter__(self) -> Iterator[tuple[int, LiveItem]]:
        while self._turns:
            with self._changed:
                while not (ready := [each for each in self._turns if self._feeds[each].waiting]):
                    self._changed.wait(0.5)  # Windows does not interrupt an endless wait
                place = ready[0]
                item = self._feeds[place].take()
                self._turns.remove(place)
                self._turns.append(place)
            if item is None or isinstance(item, Exception):
                self.drop(place)
            if isinstance(item, Exception) and not isinstance(item, PedhogError):
                raise item
            yield place, item

    def drop(self, place: int) -> None:
        with self._changed:
            if place in self._turns:
                self._turns.remove(place)
            self._feeds[place].closed.set()
            self._changed.notify_all()

    def close(self) -> None:
        for place in list(self._turns):
            self.drop(place)
        deadline = time.monotonic() + 0.5
        for feed in self._feeds:
            feed.thread.join(max(0, deadline - time.monotonic()))


class _Feed:
    """The thread that keeps one source connected."""

    def __init__(
        self, source: Source, selection: Selection, reconnect: float, changed: threading.Condition
    ) -> None:
        self._address, self._name, self._fps = source.address, source.name, source.fps
        self._source, self._selection, self._reconnect = source, selection, reconnect
        self._changed = changed
        self.waiting: deque[LiveItem | Exception] = deque()
        self.closed = threading.Event()
        self.follows: _Feed | None = None
        self.has_begun, self.backlog = False, 0.0
        self.is_file: bool | None = None
        self._next_index = self._due = 0
        self._last_time, self._last_arrival, self._last_clock = 0.0, time.monotonic(), _now()
        self._gap: Gap | None = None
        self._unobserved: float | None = None
        self._give_up_at, self._last_hole, self._patchy_until = math.inf, -math.inf, -math.inf
        # A daemon, because a stalled read must not hold up Ctrl-C.
        self.thread = threading.Thread(target=self._run, name="pedhog-live", daemon=True)

    def take(self) -> LiveItem | Exception:
        item = self.waiting.popleft()
        self._changed.notify_all()
        if isinstance(item, Gap) and item.end is not None:
            self._unobserved = (self._unobserved or 0) + item.end - item.start
        if isinstance(item, tuple):
            self._due = item[0].index + self._selection.every
            if self._unobserved is not None:
                item = replace(item[0], gap=round(self._unobserved, 3)), item[1]
                self._unobserved = None
        return item

    def _run(self) -> None:
        last: Exception | None = None
        try:
            self._wait_for_turn()
            self._stay_connected()
        except FAILURES as error:
            # Not chained: FFmpeg's error quotes the address with its password.
            last = PedhogError(f"{self._name}: cannot read the stream: {connections.why(error)}")
        except Exception as error:
            last = error
        self._end_gap(self._time_now())
        self._put(last)

    def _wait_for_turn(self) -> None:
        """Files on web servers are read one after another, as local ones are."""
        with self._changed:
            if earlier := self.follows:
                self._changed.wait_for(lambda: earlier.has_begun)
                self._changed.wait_for(
                    lambda: earlier.is_file is not None or earlier.closed.is_set(), ANSWER_SECONDS
                )
                self._changed.wait_for(lambda: not earlier.is_file or earlier.closed.is_set())
            self.has_begun = True
            self._changed.notify_all()

    def _stay_connected(self) -> None:
        attempts, said = 0, ""
        while not self.closed.is_set():
            first_index = self._next_index
            try:
                with network.trying_login(self._address):
                    if self._connect():
                        return
                reason = "the stream ended"
            except FAILURES as error:
                is_hopeless = self._source.is_stdin or isinstance(error, av.ProtocolNotFoundError)
                if self.is_file or is_hopeless:
                    raise
                reason = connections.why(error)
            if self.closed.is_set():
                break
            attempts, said = (1, "") if self._next_index > first_index else (attempts + 1, said)
            pause = self._pause(attempts, reason)
            self._begin_gap(reason)
            if reason != said:  # a camera may be down for days
                limit = "" if self._reconnect == math.inf else f" for up to {self._reconnect:g} s"
                seldom = ", but seldom" if network.seconds_to_wait(self._address) else ""
                _log.warning(f"{self._name}: {(said := reason)}; reconnecting{limit}{seldom}")
            if self._time_now() + pause >= self._selection.end:
                self.closed.wait(max(0, self._selection.end - self._time_now()))
                if not self._next_index:
                    raise VideoError(reason)
                break
            self.closed.wait(pause)

    def _connect(self) -> bool:
        """Read for as long as one connection lasts. Says whether nothing more is wanted."""
        if WEBCAM.fullmatch(self._address):
            return self._receive(connections.receive_webcam(self._address))
        if not network.is_on_the_web(self._address):
            return self._read_video(None)
        client = network.Client(self._address)
        with client.get() as response:
            answer = Answer(response)
            if pictures := answer.pictures():
                self._drop_rate()
                camera = HttpCamera(self._source, client)
                return self._receive(camera.frames(pictures)) or camera.is_snapshot
            if answer.is_still and self._source.is_polled:
                raise VideoError("its picture is neither JPEG nor PNG")
            if not answer.is_stream:
                response.close()  # FFmpeg asks anew, so that it can seek
            return self._read_video(answer)

    def _read_video(self, answer: Answer | None) -> bool:
        with connections.connect(self._address, answer) as container:
            is_file = not self._next_index and connections.is_file(self._address, container)
            with self._changed:
                self.is_file = is_file
                self._changed.notify_all()
            if not (self.is_file and is_raw(video_stream(container))):
                self._drop_rate()
            elif not self._fps and lacks_rate(video_stream(container)):
                _log.warning(f"{self._name}: {GUESSED_RATE}")
            if not self.is_file:
                return self._receive(connections.receive(container))
            self._read_whole(container)
            return True

    def _read_whole(self, container: InputContainer) -> None:
        """A file or a pipe waits for us, so no frame is skipped."""
        for frame in connections.read_whole(self._address, container, self._selection, self._fps):
            with self._changed:
                self._changed.wait_for(lambda: not self.waiting or self.closed.is_set())
            if self.closed.is_set():
                return
            self._end_gap(self._time_now())
            self._put((frame[0], self._source.correction.of(frame[1])))

    def _pause(self, attempts: int, reason: str) -> float:
        """How long to wait. It raises when it is time to give up."""
        if self._gap is None:
            self._give_up_at = time.monotonic() + self._reconnect
        if (left := self._give_up_at - time.monotonic()) <= 0:
            raise VideoError(f"{reason}; gave up after {self._reconnect:g} s")
        return min(PAUSE_SECONDS * 2 ** min(attempts - 1, 30), LONGEST_PAUSE_SECONDS, left)

    def _drop_rate(self) -> None:
        if self._fps:
            _log.warning(f"{self._name}: {UNUSED_RATE}")
            self._fps = 0

    def _receive(self, frames: Generator[connections.Received, None, None]) -> bool:
        first_index, offset = self._next_index, None
        began, has_said = time.monotonic(), False
        with closing(frames):
            for frame in frames:
                if self.closed.is_set():
                    return True
                self.is_file = False
                if frame is None:
                    waited = time.monotonic() - max(began, self._last_arrival)
                    if waited > network.TIMEOUT_SECONDS:
                        self._wait_for_key_frame(waited, has_said)
                        has_said = True
                    continue
                moment, picture = frame
                if offset is None:
                    offset = self._time_now() if self._next_index or self._gap else 0.0
                index, now = first_index + moment.index, round(offset + moment.time, 6)
                if now >= self._selection.end:
                    self._end_gap(now)
                    self._put(None)  # at once, since hanging up waits for the next packet
                    return True
                self._publish(replace(moment, index=index, time=now), picture)
                has_said = False
        return False

    def _wait_for_key_frame(self, waited: float, has_said: bool) -> None:
        """Reconnecting would only begin the wait anew."""
        reason = f"its video has had no key frame for {waited:.0f} s"
        if waited > KEY_FRAME_SECONDS or (self._gap and self._time_now() >= self._selection.end):
            raise VideoError(f"{reason}; shorten the camera's key-frame interval")
        if not has_said:
            _log.warning(f"{self._name}: {reason}; waiting for one")
            if self._next_index:
                self._begin_gap(reason)

    def _time_now(self) -> float:
        """Time runs on through an outage."""
        return self._last_time + time.monotonic() - self._last_arrival

    def _publish(self, moment: Moment, picture: Picture) -> None:
        network.forget_refusals(self._address)
        if self._gap:
            _log.warning(f"{self._name}: connected after {moment.time - self._gap.start:.0f} s")
        hole, clock = 0 if self._gap else moment.gap or 0, moment.clock or _now()
        self._end_gap(moment.time, clock)
        self._next_index, self._last_time, self._last_clock = moment.index + 1, moment.time, clock
        self._last_arrival = time.monotonic() - max(time.time() - clock.timestamp(), 0)
        moment = replace(moment, gap=None, is_patchy=self._is_patchy(moment.time, hole))
        with self._changed:
            if moment.time >= self._selection.start and moment.index >= self._due:
                kept: list[LiveItem] = []
                while self.waiting and isinstance(last := self.waiting[-1], tuple):
                    kept[:0] = [last] * (0 < moment.time - last[0].time < self.backlog)
                    self.waiting.pop()
                self.waiting += kept
                self._put((moment, self._source.correction.of(picture)))
            if hole > SHORTEST_LEAP_SECONDS:
                self._unobserved = (self._unobserved or 0) + hole

    def _is_patchy(self, now: float, hole: float) -> bool:
        """The first hole brings more threads, which may be enough."""
        if hole > HOLE_SECONDS:
            if now - hole - self._last_hole < PATCHY_SECONDS:
                if self._patchy_until < 0:
                    _log.warning(f"{self._name}: {_TOO_SLOW}")
                self._patchy_until = now + PATCHY_SECONDS
            self._last_hole = now
        return now < self._patchy_until

    def _begin_gap(self, reason: str) -> None:
        if not (self._gap and self._gap.reason == reason):
            self._gap = Gap(self._name, reason, self._last_time, self._last_clock)
            self._put(self._gap)

    def _end_gap(self, now: float, clock: datetime | None = None) -> None:
        if self._gap:
            self._put(replace(self._gap, end=round(now, 6), end_clock=clock or _now()))
            self._gap = None

    def _put(self, item: LiveItem | Exception) -> None:
        with self._changed:
            self.waiting.append(item)
            self._changed.notify_all()


def _now() -> datetime:
    return datetime.now().astimezone()
