from pathlib import Path
from urllib.parse import unquote

import pytest

from detector.io.media.inputs import Kind, resolve, split_url, unfolded, without_password

FILES = ["a[1].jpg", "a1.jpg", "B.MOV", "notes.txt", "trip [2020]/x.PNG", "trip [2020]/día/y.jpg"]


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in map(Path, FILES):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a[1].jpg", ["a[1].jpg"]),
        ("a[0-9].jpg", ["a1.jpg"]),
        ("trip [2020]", ["trip [2020]/día/y.jpg", "trip [2020]/x.PNG"]),
        ("trip [2020]/*.PNG", ["trip [2020]/x.PNG"]),
        ("./*.*", ["B.MOV", "a1.jpg", "a[1].jpg"]),
        ("t*", ["trip [2020]/día/y.jpg", "trip [2020]/x.PNG"]),
        ("t*/**", ["trip [2020]/día/y.jpg", "trip [2020]/x.PNG"]),
    ],
)
def test_names_folders_and_patterns(text, expected, tmp_path):
    assert [Path(source.name) for source in unfolded(resolve([text]))] == list(map(Path, expected))
    absolute = [Path(source.name) for source in unfolded(resolve([str(tmp_path / text)]))]
    assert absolute == [tmp_path / name for name in expected]


def test_kinds():
    sources = resolve(["a1.jpg", "B.MOV", ".", "camera:0", "RTSP://cam/1", "gone.jpg"])
    kinds = [Kind.IMAGE, Kind.VIDEO, Kind.FOLDER, Kind.LIVE, Kind.LIVE, Kind.FAILED]
    assert [source.kind for source in sources] == kinds


@pytest.mark.parametrize("text", ["gone.jpg", "*.gif", "empty", "", "x" * 5000])
def test_what_gives_nothing_is_named(text):
    Path("empty").mkdir()
    (source,) = unfolded(resolve([text]))
    assert source.kind is Kind.FAILED
    assert source.error.startswith(f"{text}: ")


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://ann:sesame@cam:554/1", "rtsp://ann:***@cam:554/1"),
        ("rtsp://ann:se@sa/m#e:@cam/1", "rtsp://ann:***@cam/1"),
        ("http://cam/cgi?user=ann&PWD=sesame&rate=5", "http://cam/cgi?user=ann&PWD=***&rate=5"),
        ("rtsp://cam/user=ann_password=sesame", "rtsp://cam/user=ann_password=***"),
        ("rtsp://dvr/password=se_sa=me_channel=1.sdp", "rtsp://dvr/password=***_channel=1.sdp"),
        ("rtsp://dvr/pwd=se/same/ch2", "rtsp://dvr/pwd=***/ch2"),
        ("https://cam/v?jwt=sesame&Sig=a/b%3D&n=1", "https://cam/v?jwt=***&Sig=***&n=1"),
        ("https://s3/a.mp4?X-Amz-Signature=sesame", "https://s3/a.mp4?X-Amz-Signature=***"),
        ("https://s3/a.mp4?X-Amz-Credential=A/2", "https://s3/a.mp4?X-Amz-Credential=***"),
        ("http://sesame@cam:80/v", "http://***@cam:80/v"),
        ("http://s3sames3sames3same:x@cam/v", "http://***:***@cam/v"),
        ("rtsp://ann@example.com:sesame@cam/1", "rtsp://ann@example.com:***@cam/1"),
        ("srt://cam:9?streamid=#!::r=a,s=b&latency=2", "srt://cam:9?streamid=***&latency=2"),
        ("http://cam/eyJhbGc.eyJzdWI.c2ln/a.m3u8", "http://cam/***/a.m3u8"),
        ("http://cam/v?t=0f3a9c0f3a9c0f3a9c0f3a9c", "http://cam/v?t=***"),
        ("rtsps://nvr:7441/q7ZtR2mXw9LbK4vN?enableSrtp", "rtsps://nvr:7441/***?enableSrtp"),
        ("https://hub/live/0f3a9c0f3a9c0f3a9c0f.m3u8", "https://hub/live/***.m3u8"),
        ("rtmp://hub/live/x7k2-9q4m-b8w3-5t1z", "rtmp://hub/live/***"),
        ("rtsp://ann:sesame192.0.2.7/1", "rtsp://ann:***"),
        ("http://a/?src=rtsp%3A%2F%2Fann%3Ases%40cam", "http://a/?src=rtsp%3A%2F%2F***%40cam"),
    ],
)
def test_passwords_are_hidden(url, shown):
    assert without_password(url) == shown


@pytest.mark.parametrize(
    "url",
    [
        "http://cam:8080/video?channel=1",
        "rtsp://[2001:db8::7]:554/cam/realmonitor?channel=1&subtype=0&streamid=2",
        "http://cam/clips/door@2x.mp4?design=a&barcode=1&src=front_door_camera_2030_main",
        "rtsp://nvr/playback?starttime=20300102T153000Z&id=123e4567-e89b-12d3-a456-426614174000",
        "camera:0",
        "rtsp://cam/h264Preview_01_main",
        "http://cam/front_door_camera_2030/20300102T153000Z.mp4",
    ],
)
def test_an_ordinary_url_is_its_own_name(url):
    assert resolve([url])[0].name == url


def test_urls_that_differ_only_in_a_secret_are_numbered():
    sources = resolve([f"srt://hub:9?streamid={each}" for each in ("door", "yard", "door")])
    assert [source.name.partition("=")[2] for source in sources] == ["***", "***#2", "***"]


@pytest.mark.parametrize(
    "text", ["rtsp:/ann:sesame@cam/1", "ann:sesame@cam/1", " rtsp://ann:sesame@c", "c/?jwt=sesame"]
)
def test_a_mistyped_url_keeps_its_secret(text):
    (source,) = resolve([text])
    assert source.kind is Kind.FAILED
    assert "sesame" not in source.name + source.error


def test_a_password_in_a_query_is_never_cut_at_its_hash():
    web, rtsp = resolve(["http://cam/a.jpg?pwd=se#same&n=1", "rtsp://cam/user=a_password=se#same"])
    assert "# as %23" in web.error and "same" not in web.error
    assert rtsp.kind is Kind.LIVE


@pytest.mark.parametrize("password", ["se#same", "12/sesame", "?sesame", "a@b/sesame", "1#sesame"])
def test_a_password_is_never_taken_for_a_host(password):
    (source,) = resolve([f"rtsp://ann:{password}@cam/1"])
    assert source.kind is Kind.FAILED
    assert "same" not in source.error and "%23, / as %2F and ? as %3F" in source.error


@pytest.mark.parametrize(
    ("url", "host", "password"),
    [
        ("rtsp://ann:s@[e] %23@cam:554/1", "cam", "s@[e] #"),
        ("http://192.0.2.7:88/door@2x.mp4", "192.0.2.7", ""),
        ("http://hub:1984/a.mp4?src=rtsp://ann:sesame@cam/1", "hub", ""),
        ("mqtt://ann:sesame@[2001:db8::7]:1883", "2001:db8::7", "sesame"),
    ],
)
def test_a_url_that_is_clear_is_taken_apart(url, host, password):
    parts = split_url(url)
    assert (parts.hostname, unquote(parts.password or "")) == (host, password)
