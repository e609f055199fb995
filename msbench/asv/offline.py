"""Make asv's published pages work without a network.

They load their libraries from public servers. asv 0.5.1 was the last release that had them inside.
"""

import re
import shutil
from pathlib import Path

from msbench.environments import conda, folders

_RELEASE = "asv==0.5.1"
#: That release's file, for the end of each address in the pages.
_COPIES = {
    "jquery-3.3.1.min.js": "jquery-3.3.1.min.js",
    "jquery.flot.min.js": "jquery.flot-0.8.3.min.js",
    "jquery.flot.time.min.js": "jquery.flot-0.8.3.time.min.js",
    "jquery.flot.selection.min.js": "jquery.flot-0.8.3.selection.min.js",
    "jquery.flot.categories.min.js": "jquery.flot-0.8.3.categories.min.js",
    "jquery.flot.orderBars.js": "jquery.flot.orderBars.js",
    "stupidtable.min.js": "stupidtable.js",
    "md5.min.js": "md5.js",
    "bootstrap.min.js": "bootstrap-3.1.0.min.js",
    "bootstrap.min.css": "bootstrap-3.1.0.min.css",
}
_REMOTE = re.compile(r'(src|href)="https://[^"]*/([^"/]+)" integrity="[^"]*"( crossorigin="\w+")?')


def localise(html_folder: Path) -> None:
    """Put the libraries beside the pages. The first time, that fetches them from conda-forge."""
    shutil.copytree(
        folders.kept("asv-libraries", _fetch), html_folder / "vendor", dirs_exist_ok=True
    )

    def local(found: re.Match[str]) -> str:
        return f'{found[1]}="vendor/{_COPIES[found[2]]}"' if found[2] in _COPIES else found[0]

    page = html_folder / "index.html"
    page.write_text(_REMOTE.sub(local, page.read_text("utf-8")), "utf-8")


def _fetch(folder: Path) -> None:
    conda.unpack_alone(_RELEASE, package := folder / "package")
    for name in _COPIES.values():
        shutil.copy(next(package.glob(f"**/www/vendor/{name}")), folder)
    shutil.rmtree(package)
