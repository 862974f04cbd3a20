"""Lets the tests of one run share what Dataform's compiler made of the same request.

Most tests compile the same models for the same few days, each in a folder of its own.
"""

import hashlib
import json
import os
import pickle
from pathlib import Path

from ga4flow_project.graph import raw_errors

VARIES = ("Date.now", "Date()", "Math.random")


def sharing(ask, shared):
    """Returns `ask`, with its answers kept in the folder `shared`."""

    def ask_once(request):
        texts = "".join(request["files"].values())
        if not _says_everything(request, texts):
            return ask(request)
        lengths = {name: len(text) for name, text in request["files"].items()}
        question = json.dumps(request | {"folder": "", "files": lengths}) + texts
        path = shared / hashlib.sha256(question.encode(errors="surrogatepass")).hexdigest()
        if path.exists():
            return pickle.loads(path.read_bytes())
        graph = ask(request)
        if not raw_errors(graph):
            draft = path.with_suffix(f".{os.getpid()}")
            draft.write_bytes(pickle.dumps(graph))
            draft.replace(path)
        return graph

    return ask_once


def _says_everything(request, texts):
    """Tells whether the answer depends on no file on disk, no clock and no chance."""
    packages = Path(request["folder"]) / "node_modules" if request["folder"] else None
    has_packages = packages and any((each / packages.name).exists() for each in packages.parents)
    varies = any(each in texts for each in VARIES)
    return not (request["isWholeFolder"] or has_packages or varies)
