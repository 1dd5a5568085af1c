"""The archive of `make dist` after it has been moved, and `make install`."""

import http.server
import re
import shlex
import shutil
import ssl
import threading
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from as_a_user import (
    BUILD,
    HERE,
    ROOT,
    TOOLS,
    TRAINED,
    build_project,
    copy_project,
    needed_by,
    run,
    run_within,
)
from support import SMALL, make_text, read_log

VERSION = re.search(r"project\(weft VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    [archive] = BUILD.glob(f"weft-{VERSION}-*.tar.gz")
    run("tar", "-C", folder, "-xf", archive)
    [unpacked] = folder.iterdir()
    yield unpacked.rename(folder / "moved with spaces")
    shutil.rmtree(folder)


def pkg_config(prefix, *arguments):
    path = {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    return shlex.split(run("pkg-config", *arguments, env=path))


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    """What `make install` gives with lavapipe and DuckDB, under DESTDIR."""
    folder = tmp_path_factory.mktemp("staged")
    places = f"BUILD={BUILD}", f"DESTDIR={folder}", "PREFIX=/opt/a b"
    run("make", "-C", ROOT, "install", *places, "LAVAPIPE=ON", "PARQUET=ON")
    yield folder / "opt/a b"
    shutil.rmtree(folder)


def test_no_file_names_the_checkout(prefix, staged):
    folders = prefix, staged / "lib/weft"
    assert run("grep", "-rlF", "-e", f"{ROOT}/", "-e", f"{TOOLS}/", *folders, status=1) == ""


def test_the_command_trains_a_model(prefix, tmp_path):
    text, out = tmp_path / "text.txt", tmp_path / "run"
    text.write_text(make_text())
    flags = *SMALL, "--steps=100", "--lr=0.02"
    run_within([prefix], prefix / "bin/weft", "train", text, "--out", out, *flags)
    log = read_log(out)
    assert log[-1]["val_loss"] < log[0]["loss"] / 2


def test_the_command_brings_the_libraries_that_read_data(prefix, tmp_path):
    (tmp_path / "a.html").write_text("<p>warp &amp; weft")
    run("tar", "-C", tmp_path, "-czf", tmp_path / "a.tgz", "a.html")
    output = run_within([prefix], prefix / "bin/weft", "tokenize", tmp_path / "a.tgz", "--text")
    assert "warp & weft" in output


def test_parquet_is_read_if_it_was_asked_for(prefix, staged, tmp_path):
    pq.write_table(pa.table({"text": ["warp and weft"]}), tmp_path / "a.parquet")
    arguments = "tokenize", tmp_path / "a.parquet", "--text"
    assert "warp and weft" in run_within([staged], staged / "bin/weft", *arguments)
    assert not (prefix / "lib/weft/libduckdb.so").exists()


def test_the_command_runs_through_a_link(prefix, tmp_path):
    (tmp_path / "weft").symlink_to(prefix / "bin/weft")
    assert VERSION in run_within([prefix], tmp_path / "weft", "--version")
    run_within([prefix], tmp_path / "weft", "devices")


def test_pkg_config_links_the_shared_library(prefix, tmp_path):
    program, flags = tmp_path / "fit", pkg_config(prefix, "--cflags", "--libs", "weft")
    run("cc", ROOT / "examples/fit_curve.c", *flags, "-lm", "-o", program)
    assert f"libweft.so.{VERSION.rpartition('.')[0]}" in needed_by(program)
    assert TRAINED in run_within([prefix], program)
    assert pkg_config(prefix, "--modversion", "weft") == [VERSION]


@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
def test_pkg_config_links_every_library(prefix, tmp_path, static):
    program, asked = tmp_path / "program", ["--cflags", "--libs", "weft-io", "weft-cblas"]
    archives = ["-l:libweft_io.a", "-l:libweft_cblas.a", "-l:libweft.a", "-Wl,--as-needed"]
    flags = (
        archives + pkg_config(prefix, "--static", *asked) if static else pkg_config(prefix, *asked)
    )
    run("c++", HERE / "every_library.cpp", *flags, "-o", program)
    assert any(name.startswith("libweft") for name in needed_by(program)) != static
    assert "dot: 14" in run_within([prefix], program)


def test_find_package_gives_every_target(prefix, staged, tmp_path):
    build = tmp_path / "build"
    log = build_project(copy_project("installed", tmp_path), build, f"-Dweft_ROOT={prefix}")
    assert f"weft {VERSION}" in log
    # Its own WebGPU must be told of a driver, which may be that of another installation.
    lavapipe = {"VK_ADD_DRIVER_FILES": str(staged / "lib/weft/weft-lavapipe.json")}
    lavapipe["WEFT_DEVICE"] = "lavapipe"
    assert "brightness" in run_within([prefix, staged], build / "frame_loop", **lavapipe)
    for name, printed in ("fit_curve", TRAINED), ("every_library", "dot: 14"):
        assert printed in run_within([prefix], build / name)
        assert printed in run_within([prefix], build / f"{name}_static")
        assert not any("libweft" in library for library in needed_by(build / f"{name}_static"))


def test_each_package_has_its_licence(prefix):
    folder = prefix / "share/licenses/weft"
    listed = re.findall(r"^\| ([a-z]\S+) \|", (folder / "README.md").read_text(), re.MULTILINE)
    assert {"wgpu-native", "libcurl", "libmicrohttpd", "libopenblas", "libarchive"} <= set(listed)
    assert all(any((folder / name).iterdir()) for name in listed)
    assert (folder / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()


@pytest.fixture
def hub(tmp_path):
    """The address of an HTTPS server that has no files, and its certificate."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    subject = "-subj", "/CN=hub", "-addext", "subjectAltName=IP:127.0.0.1"
    files = "-keyout", key, "-out", certificate
    run(TOOLS / "bin/openssl", "req", "-x509", "-newkey", "ed25519", "-noenc", *subject, *files)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    class Refuses(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(403)

    with http.server.HTTPServer(("127.0.0.1", 0), Refuses) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        yield f"https://127.0.0.1:{server.server_port}", certificate.read_text()
        server.shutdown()


def test_downloads_trust_the_systems_certificates_before_the_archives(prefix, hub, tmp_path):
    address, certificate = hub
    settings = {"HF_ENDPOINT": address, "WEFT_CACHE": str(tmp_path), "no_proxy": "*"}
    settings |= {
        "SSL_CERT_FILE": None,
        "HF_HUB_OFFLINE": None,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
    }
    download = prefix / "bin/weft", "generate", "owner/model"
    bundled = prefix / "lib/weft/weft-certificates.pem"
    with bundled.open("a") as trusted:
        trusted.write(certificate)
    assert Path("/etc/ssl/certs/ca-certificates.crt").exists()
    assert "certificate" in run(*download, env=settings, status=1)
    assert "403" in run(*download, env=settings | {"SSL_CERT_FILE": str(bundled)}, status=1)


def test_make_install_stages_the_same_and_lavapipe_if_asked(prefix, staged):
    assert "llvmpipe" in run_within(
        [staged], staged / "bin/weft", "devices", WEFT_DEVICE="lavapipe"
    )
    installed, packed = (
        {path.relative_to(top) for path in top.rglob("*") if "licenses" not in path.parts}
        for top in (staged, prefix)
    )
    assert packed < installed
    assert {path.parent for path in installed - packed} == {Path("lib/weft")}
    assert [path for path in packed if re.search("LLVM|lvp", path.name)] == []
