"""The commands that the files in deploy/ would run."""

import json
import re
import shlex

import pytest
from support import ROOT

from nirvis.cli import app


@pytest.mark.parametrize(
    ("file", "pattern", "split"),
    [
        ("nirvis.service", r"^ExecStart=\S+ (.*)", shlex.split),
        ("Dockerfile", r"^CMD (.*)", json.loads),
        ("compose.yaml", r"command: \[(.*)\]", lambda words: words.split(", ")),
    ],
)
def test_the_command_parses(file, pattern, split):
    name, *words = split(re.search(pattern, (ROOT / "deploy" / file).read_text(), re.MULTILINE)[1])
    context = app.commands[name].make_context("nirvis", words)
    assert context.params["gallery"].endswith("people.gallery") and context.args == []
