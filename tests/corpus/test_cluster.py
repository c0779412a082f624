import gzip
import os
import signal

import dask
import pytest
from distributed import Client, LocalCluster

from hf_unigram_fix import InputError, WordCounts, count_words, train
from hf_unigram_fix.corpus import cluster
from hf_unigram_fix.corpus.local import CountingPlan
from hf_unigram_fix.hf.pipeline import Pipeline
from hf_unigram_fix.read import ranges
from hf_unigram_fix.read.options import Reading
from hf_unigram_fix.read.texts import open_corpus

from ..servers import Ranges, serving
from ..support import contents, make, prose

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    # By default, a worker tries for half a minute to reach one that was killed.
    impatient = dask.config.set({"distributed.comm.timeouts.connect": "5s"})
    with (
        impatient,
        LocalCluster(n_workers=2, processes=True, **options) as local,
        Client(local) as connected,
    ):
        yield connected


@pytest.fixture
def files(tmp_path, prose_file):
    text = prose_file.read_bytes()
    (tmp_path / "large.txt").write_bytes(b"".join(b"shard%d " % n + text for n in range(30)))
    (tmp_path / "packed.txt.gz").write_bytes(gzip.compress(text))
    (tmp_path / "records.jsonl").write_text('{"text": "from a record"}\n')
    return [
        tmp_path / name for name in ("large.txt", "packed.txt.gz", "records.jsonl", "records.jsonl")
    ]


@pytest.mark.filterwarnings("ignore:(min_count|The distinct words)")
@pytest.mark.parametrize("limits", [{}, {"min_count": 40, "max_words": 2000}, {"sample_mb": 0.004}])
def test_a_cluster_gives_the_local_counts(client, files, limits):
    tokenizer = make(normalizer={"type": "Lowercase"})
    ours, local = (count_words(tokenizer, files, client=one, **limits) for one in (client, None))
    assert ours == local
    assert (ours.pipeline, ours.left_out) == (local.pipeline, local.left_out)
    assert ours.omitted == local.omitted


def test_a_cluster_gives_the_local_phrases(client, prose_file, tmp_path):
    options = {"phrases": True, "sample_mb": 0.1, "show_progress": False}
    train(prose_file, tmp_path / "cluster", 1500, client=client, **options)
    train(prose_file, tmp_path / "local", 1500, **options)
    assert "▁of▁the" in (tmp_path / "cluster" / "tokenizer.json").read_text("utf-8")
    assert contents(tmp_path / "cluster") == contents(tmp_path / "local")


def test_texts_go_to_the_cluster_too(client):
    assert count_words(make(), texts=prose() * 25, client=client) == count_words(
        make(), texts=prose() * 25
    )


def test_a_worker_may_be_killed_half_way(client, files, monkeypatch):
    monkeypatch.setattr(cluster, "_MOST_TASK_BYTES", 1 << 19)
    victim, done = min(client.run(os.getpid).values()), []

    def advance(size):
        done.append(size)
        if len(done) == 10:
            os.kill(victim, signal.SIGKILL)

    pipeline = Pipeline.from_tokenizer(make())
    counts, _ = cluster.count_sources_on(
        client, CountingPlan(pipeline), open_corpus(files, None, Reading()), advance
    )
    assert len(done) > 20
    assert WordCounts.of(counts) == count_words(make(), files)
    client.wait_for_workers(2)
    assert victim not in client.run(os.getpid).values()


def test_damage_on_a_worker_is_named(client, files):
    files[2].write_text('{"text": "a"}\n{')
    with pytest.raises(InputError, match=r"records\.jsonl, line 2"):
        count_words(make(), files, client=client)
    with pytest.warns(UserWarning, match="Skipped 2 bad records"):
        count_words(make(), files, client=client, skip_bad_records=True)


def test_the_command_takes_a_scheduler(client, files, tmp_path, run):
    run("count", *files, "-o", tmp_path / "a.tsv", "--scheduler", client.scheduler.address)
    run("count", *files, "-o", tmp_path / "b.tsv")
    assert (tmp_path / "a.tsv").read_bytes() == (tmp_path / "b.tsv").read_bytes()
    assert WordCounts.load(tmp_path / "a.tsv")["▁record"] >= 2


def test_workers_read_ranges_of_a_remote_file(client, files, monkeypatch):
    monkeypatch.setattr(ranges, "MIN_COSTLY_RANGE_BYTES", 1)
    with serving(files[0].parent, Ranges) as url:
        remote = count_words(make(), [f"{url}/{file.name}" for file in files], client=client)
    assert remote == count_words(make(), files)


def test_training_on_a_cluster_gives_the_local_bytes(client, files, tmp_path):
    for name, one in (("cluster", client), ("local", None)):
        train(files, tmp_path / name, 1000, client=one, show_progress=False)
    assert contents(tmp_path / "cluster") == contents(tmp_path / "local")
