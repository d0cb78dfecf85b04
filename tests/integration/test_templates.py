"""Webhook templates, against real Go and Sprig."""

import base64
import json
import os
import re
import subprocess
from random import Random

import pytest
from template_cases import ORDINARY, REFUSED, SIGNATURES, generated

from lab.cluster import REPOSITORY

pytestmark = pytest.mark.xdist_group("templates")
OURS = REPOSITORY / "build/checked/render-templates"
# Their results are random, or depend on the time or on the order of a map.
UNSTEADY = {
    "randAlpha 9": "[A-Za-z]{9}",
    "randAlphaNum 9": "[A-Za-z0-9]{9}",
    "randAscii 9": "[ -~]{9}",
    "randNumeric 9": "[0-9]{9}",
    "randBytes 3": "[A-Za-z0-9+/]{4}",
    "randInt 4 6": "[45]",
    'shuffle "aab"': "aab|aba|baa",
    "uuidv4": "[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}",
    'now | date "2006"': "20[0-9][0-9]",
    'ago (dateModify "-61m" now)': "1h1m0s",
    'values (dict "a" 1 "b" 2)': r"\[1 2\]|\[2 1\]",
}


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    offline = {"GO111MODULE": "off", "GOPROXY": "off", "GOPATH": "/usr/share/gocode", "GOCACHE": str(folder / "cache")}
    source = REPOSITORY / "tests/templates/reference.go"
    env = {"PATH": os.environ["PATH"], "CGO_ENABLED": "0", **offline}
    subprocess.run(["go", "build", "-o", folder / "reference", source], env=env, check=True)
    return folder / "reference"


def render(program, templates, zone="UTC"):
    """Each output as bytes, or each error as text."""
    lines = "".join(json.dumps(each) + "\n" for each in templates)
    env = {"CLUSTER": "blue", "TZ": zone}
    answers = subprocess.run([program], input=lines, stdout=subprocess.PIPE, text=True, env=env, check=True).stdout
    return [each if each.startswith("error: ") else base64.b64decode(each) for each in answers.split("\n")[:-1]]


def is_refused_as_documented(text, theirs, ours):
    """A body past the limit, and a slice past a list's end, for which Go shows whatever room the list has to spare."""
    is_past_the_end = "regexSplit" in text and "the bounds are out of range" in str(ours)
    return isinstance(ours, str) and (len(theirs) > 256 * 1024 or is_past_the_end)


def compare(reference, templates, zone="UTC"):
    """Returns those that Go renders. What it refuses cannot be in use with NTH."""
    outputs = zip(templates, render(reference, templates, zone), render(OURS, templates, zone), strict=True)
    rendered = [each for each in outputs if isinstance(each[1], bytes) and not is_refused_as_documented(*each)]
    differing = [f"{text}\n    Go: {theirs}\n  ours: {ours}" for text, theirs, ours in rendered if theirs != ours]
    assert not differing, f"{len(differing)} differ:\n" + "\n".join(sorted(differing, key=len)[:40])
    return [text for text, _, _ in rendered]


def test_ordinary_templates_give_what_go_gives(reference):
    assert compare(reference, ORDINARY) == ORDINARY


@pytest.mark.parametrize(("seed", "zone"), [(1, "UTC"), (2, "UTC"), (3, "Australia/Adelaide")])
def test_so_does_each_function_on_generated_arguments(reference, seed, zone):
    templates = generated(Random(seed), each=25)
    rendered = compare(reference, templates, zone)
    assert len(rendered) > 0.85 * len(templates)
    assert {name for name, _, _ in SIGNATURES} <= set(re.findall(r"\w+", " ".join(rendered)))


def test_what_go_refuses_for_a_reason_is_refused(reference):
    for program in (reference, OURS):
        assert [
            text for text, out in zip(REFUSED, render(program, REFUSED), strict=True) if isinstance(out, bytes)
        ] == []


def test_results_that_vary_have_the_same_form(reference):
    for program in (reference, OURS):
        for pattern, output in zip(
            UNSTEADY.values(), render(program, [f"{{{{ {each} }}}}" for each in UNSTEADY]), strict=True
        ):
            assert re.fullmatch(pattern, output.decode()), (program, pattern)


def test_each_function_of_sprig_is_compared_here_or_is_named_in_the_docs_as_missing(reference):
    names = set(subprocess.run([reference, "list"], stdout=subprocess.PIPE, text=True, check=True).stdout.split())
    compared = {name for name, _, _ in SIGNATURES} | set(re.findall(r"\w+", " ".join([*ORDINARY, *REFUSED, *UNSTEADY])))
    answers = dict(zip(sorted(names), render(OURS, [f"{{{{ {each} }}}}" for each in sorted(names)]), strict=True))
    missing = {name for name, answer in answers.items() if "does not have" in str(answer)}
    assert [answer for answer in answers.values() if "there is no function" in str(answer)] == []
    assert names - compared - missing == set()
    assert missing - set(re.findall(r"\w+", (REPOSITORY / "docs/webhooks.md").read_text())) == set()
