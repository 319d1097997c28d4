"""A secret is masked however a server spells it back."""

import html
from base64 import b64encode, urlsafe_b64encode
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jvrunner.secrets import MASK, Secrets

passwords = st.text("abcXYZ019 <>&\"'/?~ä€", min_size=6, max_size=20)


def redacted(password, text):
    secrets = Secrets()
    secrets.add(password)
    return secrets.redact(text)


@given(passwords, st.sampled_from([b"", b"a:", b"an:", b"ann:"]), st.binary(max_size=3), st.booleans())
def test_base64_at_any_alignment(password, before, after, url_safe):
    text = (urlsafe_b64encode if url_safe else b64encode)(before + password.encode() + after).decode()
    left, right = redacted(password, text).split(MASK)
    # What is left of the six bits of each letter belongs to the bytes around it.
    assert 6 * len(left) < 8 * len(before) + 6
    assert 6 * len(right.rstrip("=")) < 8 * len(after) + 12


@pytest.mark.parametrize(
    "spell",
    [
        lambda text: text.encode().hex(),
        lambda text: text.encode().hex().upper(),
        html.escape,
        escape,
        lambda text: html.escape(text).replace("&#x27;", "&#39;").replace("&quot;", "&#34;"),
        lambda text: html.escape(text).replace("ä", "&auml;").replace("€", "&euro;"),
        lambda text: "".join(f"&#{ord(letter)};" for letter in text),
    ],
)
@given(passwords)
def test_hex_and_html(spell, password):
    assert redacted(password, f"[{spell(password)}]") == f"[{MASK}]"


def test_a_very_short_secret_masks_no_number_by_chance():
    assert redacted("ab", "6162 rows, YWI=") == "6162 rows, YWI="
