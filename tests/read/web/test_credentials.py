"""A login or a token in a URL is used, and is never saved or shown."""

import traceback

import pytest

from hf_unigram_fix import InputError, evaluate
from hf_unigram_fix.sentencepiece import SentencePieceTrainer

from ...servers import WholeFiles, serving
from ...support import count
from .support import answer, with_paths


def with_secrets(url, path):
    return url.replace("//", "//me:SEC@RET@") + f"{path}?token=SECRET"


def needs_login(handler):
    if handler.headers.get("Authorization") != "Basic bWU6U0VDQFJFVA==":
        answer(handler, 401)
        return True


@pytest.mark.compiled
def test_credentials_are_used_and_never_saved_or_shown(folder, run):
    with serving(folder, with_paths(needs_login, WholeFiles)) as url:
        secret_url = with_secrets(url, "/corpus/a.txt")
        assert count(with_secrets(url, "/corpus")) == count(folder / "corpus")
        SentencePieceTrainer.train(input=secret_url, model_prefix=folder / "m", vocab_size=300)
        output = folder / "trained"
        result = run("train", secret_url, "-o", output, "--vocab-size", 500, "--weights", 2)
        evaluation = evaluate(output, secret_url)
    model = (folder / "m.model").read_bytes()
    assert f"{url}/corpus/a.txt".encode() in model
    assert result.status == 0
    assert "SEC" not in f"{model}{result}{evaluation}"


@pytest.mark.parametrize("path", ["/missing.txt", "/corpus/*.csv", "/bad.jsonl", "/hangs-up"])
def test_no_error_holds_a_credential(folder, path):
    (folder / "bad.jsonl").write_text("{ broken")
    with (
        serving(folder, with_paths(lambda handler: "hangs-up" in handler.path, WholeFiles)) as url,
        pytest.raises((InputError, FileNotFoundError)) as caught,
    ):
        count(with_secrets(url, path))
    assert "SEC" not in "".join(traceback.format_exception(caught.value))


def test_the_login_in_a_url_wins_over_netrc(folder, monkeypatch):
    (folder / "netrc").write_text("machine 127.0.0.1 login other password wrong")
    monkeypatch.setenv("NETRC", str(folder / "netrc"))
    with serving(folder, with_paths(needs_login, WholeFiles)) as url:
        assert count(with_secrets(url, "/corpus/a.txt")) == count(folder / "corpus" / "a.txt")


def test_the_rest_of_a_query_with_a_comma_is_not_shown():
    with pytest.raises(InputError, match="%2C") as caught:
        SentencePieceTrainer.train(input="http://127.0.0.1/a?b=c,d&token=SECRET", model_prefix="m")
    assert "SECRET" not in str(caught.value)
