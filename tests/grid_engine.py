"""A real one-node Grid Engine. `python grid_engine.py FOLDER COMMAND...` runs a command beside it.

Its daemons listen on every interface, so run this in a network namespace that has only loopback.
"""

import os
import re
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from clusters import Processes
from support import wait_for, write

PROGRAMS, SHARED = Path("/usr/lib/gridengine"), Path("/usr/share/gridengine")
ISOLATED = ("unshare", "--net", "--uts", sys.executable, __file__)


def run(*words, **options):
    return subprocess.run(list(map(str, words)), stdout=subprocess.PIPE, text=True, **options)


def with_values(text, **values):
    """Set some values in one of Grid Engine's configuration files."""
    for name, value in values.items():
        text = re.sub(rf"(?m)^{name}\s.*$", f"{name} {value}", text)
    return text


def create_cell(root):
    common = root / "default/common"
    for folder in (common, root / "spool", root / "qmaster/job_scripts", root / "execd"):
        folder.mkdir(parents=True)
    for name in ("bin", "lib", "util", "utilbin"):
        (root / name).symlink_to(Path("/var/lib/gridengine", name))
    bootstrap = with_values(
        (SHARED / "default-bootstrap").read_text(),
        admin_user="none",
        spooling_params=root / "spool",
        qmaster_spool_dir=root / "qmaster",
    )
    settings = with_values(
        (SHARED / "default-configuration").read_text(),
        execd_spool_dir=root / "execd",
        min_uid=0,
        min_gid=0,
        login_shells="none",
        load_report_time="00:00:02",
    )
    write(common / "bootstrap", bootstrap)
    write(common / "act_qmaster", "localhost\n")
    run(PROGRAMS / "spoolinit", "berkeleydb", "libspoolb", root / "spool", "init", check=True)
    for kind, source in {
        "configuration": write(root / "settings", settings),
        "complexes": SHARED / "util/resources/centry",
        "usersets": SHARED / "util/resources/usersets",
        "managers": "root",
    }.items():
        run(PROGRAMS / "spooldefaults", kind, source, check=True)


def start(processes, root):
    processes.start(PROGRAMS / "sge_qmaster")
    wait_for(lambda: run("qconf", "-as", "localhost").returncode == 0)
    queue = with_values(
        run("qconf", "-sq", check=True).stdout,
        qname="main",
        hostlist="localhost",
        slots=2,
        pe_list="NONE",
        load_thresholds="NONE",
    )
    schedule = with_values(run("qconf", "-ssconf").stdout, schedule_interval="0:0:2")
    run("qconf", "-Aq", write(root / "queue", queue), check=True)
    run("qconf", "-Msconf", write(root / "schedule", schedule), check=True)
    processes.start(PROGRAMS / "sge_execd")


def main(root, command):
    socket.sethostname("localhost")
    run("ip", "link", "set", "lo", "up", check=True)
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    # SGE_ND keeps the daemons in the foreground.
    os.environ |= {"SGE_ROOT": str(root), "SGE_CELL": "default", "SGE_ND": "1"}
    create_cell(root)
    with closing(Processes()) as daemons:
        start(daemons, root)
        status = subprocess.run(command).returncode
        wait_for(lambda: not run("qstat", check=True).stdout)  # No job is left.
    return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
