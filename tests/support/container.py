"""The real Dockerfile, built and run with buildah, which needs no Docker engine.

The base image is made once, and kept in the user's cache folder. Like the official one, it is
Debian with a newer Python in /usr/local; ours is conda-forge's build.
"""

import fcntl
import json
import os
import ssl
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support import needs
from tests.support.action import Runner
from tests.support.project import clean_environment

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gate-action-tests"
BASE = "localhost/python-base"
IMAGE = "localhost/gate-action"
WORKSPACE = "/github/workspace"
COMMAND_FILES = "/github/file_commands"
RUNNER_USER = 1001  # As on GitHub's hosted runners.

_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


@contextmanager
def locked(path):
    """Makes parallel test processes take turns."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def base_archive():
    version = (needs.REPOSITORY / ".python-version").read_text().strip()
    archive = CACHE / f"bookworm-python-{version}.tar"
    with locked(CACHE / "lock"):
        if not archive.exists():
            draft = CACHE / "draft.tar"
            debian = [needs.program("mmdebstrap"), "--variant=apt", "--include=ca-certificates"]
            conda = [needs.program("micromamba"), "create", "--yes", "--relocate-prefix=/usr/local"]
            conda += ["--override-channels", "--channel=conda-forge", f"python={version}"]
            with TemporaryDirectory() as folder:
                _check([*conda, f"--prefix={folder}/python"])
                copy = f"--customize-hook=sync-in {folder}/python /usr/local"
                _check([*debian, copy, "bookworm", draft])
            draft.rename(archive)
    return archive


def _check(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


class Store:
    """Images and containers in a folder of their own, apart from the machine's."""

    def __init__(self, folder):
        if os.geteuid() != 0:
            needs.lacking("needs root, to run a container whose files belong to another user")
        self.folder = folder
        self.buildah = [needs.program("buildah"), "--storage-driver=vfs"]
        self.buildah += [f"--root={folder}/root", f"--runroot={folder}/run"]

    def call(self, *args):
        return _check([*self.buildah, *map(str, args)], env=clean_environment())

    def add_base(self):
        container = self.call("from", "scratch")
        self.call("add", container, base_archive(), "/")
        self.call("commit", "--rm", container, BASE)

    def build(self, image=IMAGE, dockerfile="Dockerfile"):
        """pip in the build trusts what this machine trusts, as it must behind a proxy."""
        trusted = ssl.get_default_verify_paths().cafile or _CERTIFICATES
        settings = self.folder / "pip.conf"
        settings.write_text(f"[global]\ncert = {_CERTIFICATES}\n")
        self.call(
            *("build", "--isolation=chroot", "--pull-never", f"--build-arg=BASE={BASE}"),
            *(f"--volume={trusted}:{_CERTIFICATES}:ro", f"--volume={settings}:/etc/pip.conf:ro"),
            *(f"--tag={image}", f"--file={needs.REPOSITORY / dockerfile}", needs.REPOSITORY),
        )

    def inspect(self, image=IMAGE):
        return json.loads(self.call("inspect", "--type=image", image))

    def command(self, container, *options):
        """The start of a command line that runs a program in the container."""
        return [*self.buildah, "run", "--isolation=chroot", *options, container, "--"]


def built_store(tmp_path_factory):
    """The store that holds the Action's image: one for a whole test run, however many workers."""
    shared = tmp_path_factory.getbasetemp()
    folder = (shared.parent if os.environ.get("PYTEST_XDIST_WORKER") else shared) / "images"
    store = Store(folder)
    with locked(folder / "lock"):
        if not (folder / "built").exists():
            store.add_base()
            store.build()
            (folder / "built").touch()
    return store


@contextmanager
def action_container(tmp_path_factory):
    """A container of the Action's image, as a store and a name, for `ContainerRunner`."""
    store = built_store(tmp_path_factory)
    name = store.call("from", "--pull-never", IMAGE)
    try:
        yield store, name
    finally:
        store.call("rm", name)


class ContainerRunner(Runner):
    """Mounts, paths and the workspace's owner are as on GitHub's runner."""

    def __init__(self, project, github, container):
        super().__init__(project, github)
        self.store, self.name = container

    def launch(self, variables):
        home = self.folder / "home"
        home.mkdir(exist_ok=True)
        owner = f"{RUNNER_USER}:{RUNNER_USER}"
        _check(["chown", "-R", owner, self.project.path, self.folder])
        mounts = {self.project.path: WORKSPACE, home: "/github/home", self.folder: COMMAND_FILES}
        options = [f"--workingdir={WORKSPACE}"]
        options += [f"--volume={host}:{inner}" for host, inner in mounts.items()]
        for name, value in {"HOME": str(home), **variables}.items():
            for host, inner in mounts.items():
                value = value.replace(str(host), inner)
            options.append(f"--env={name}={value}")
        entrypoint = self.store.inspect()["OCIv1"]["config"]["Entrypoint"]
        return [*self.store.command(self.name, *options), *entrypoint], clean_environment()
