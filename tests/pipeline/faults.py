"""Run by test_faults.py: refreshes a project again and again, each time broken one stage later.

Every lasting change is a draft that is renamed into place, so a stage is the kind of path that it
is renamed to. Each attempt must first recover from the one before. It is a forked process, which
spares it the start-up. Prints a JSON line for each, with what `results/latest` held afterwards.
"""

import gc
import hashlib
import json
import os
import re
import resource
import runpy
import shutil
import signal
import sys
import traceback
from pathlib import Path

from measurement import report
from measurement.errors import OperationError

SHARED = runpy.run_path(str(Path(__file__).with_name("conftest.py")))
# Stages that only repeat another one for a further kind of result.
ALIKE = r"(store/)\.(?!fit_|read_|plan_)\w+|(drawings/)\.\w+"


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk():
    """From here on the system lets no file grow."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


# The kill comes when a draft is whole, and the disk fills when it is begun.
FAULTS = {"kill": (kill, {"os.rename"}), "disk": (fill_disk, {"open", "os.mkdir", "os.symlink"})}


def attempt(folder, name, passed, pipe):
    (fault, events), struck = FAULTS[name], []

    def watch(event, arguments):
        if struck or event not in events:
            return
        path = str(arguments[event == "os.symlink"]).removeprefix(str(folder.path))
        if draft := re.match(r"(.*?)\.draft", path):
            stage = re.sub(ALIKE, r"\1\2", re.sub(r"[0-9a-f]{20}|\d+", "#", draft[1]))
            if stage not in passed:
                struck.append(stage)
                os.write(pipe, stage.encode())
                fault()

    sys.addaudithook(watch)
    try:
        folder.refresh()
    except (OSError, OperationError):
        os._exit(1)
    except BaseException:
        traceback.print_exc()
        os._exit(3)
    os._exit(0)


def rehearse(folder):
    """A refresh of a copy, so that the attempts inherit its imports, templates and machine code."""
    copy = folder.path.parent / "rehearsal" / folder.path.name
    SHARED["Folder"](shutil.copytree(folder.path, copy, symlinks=True)).refresh()


def main(path, name):
    gc.disable()
    report.charts = SHARED["blank_charts"]
    folder, passed = SHARED["Folder"](Path(path)), set()
    rehearse(folder)
    while True:
        reader, writer = os.pipe()
        if not (child := os.fork()):
            attempt(folder, name, passed, writer)
        os.close(writer)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        stage = os.read(reader, 1000).decode()
        files = {name: hashlib.sha256(data).hexdigest() for name, data in folder.latest().items()}
        print(json.dumps({"stage": stage, "status": status, "latest": files}), flush=True)
        if not stage:
            return
        passed.add(stage)


main(*sys.argv[1:])
