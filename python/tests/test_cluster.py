"""Batches, `verify` and `rate` on a real Dask cluster of two processes."""

import json
import os
import socket
import subprocess
import sys
import time
from collections import Counter

import cluster_probe as probe
import numpy as np
import pytest
from networks import dense, hard, on_cube, run

import nnprove

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

SUM = dense([[1], [1]])
#: A run that hangs fails after this long.
PATIENCE = 60


def local_cluster(workers):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        # Even without a dashboard, the scheduler serves HTTP.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


def wait_until(condition):
    end = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


@pytest.fixture(scope="module")
def shared_client():
    settings = {
        # Dask would close a nanny whose worker happens to be down again 15 s after a kill.
        "distributed.deploy.lost-worker-timeout": "1h",
        # A worker may try this long to fetch a network from one that was just killed.
        "distributed.comm.timeouts.connect": "5s",
    }
    with (
        dask.config.set(settings),
        local_cluster(2) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def client(shared_client):
    """Both workers are up and watched, and afterwards nothing may be left on them."""
    shared_client.wait_for_workers(2, PATIENCE)
    shared_client.run(exec, "import nnprove._cluster")
    shared_client.run(probe.install)
    yield shared_client
    wait_until(
        lambda: all(shared_client.run(probe.is_idle, on_error="ignore").values())
    )


def tasks(client):
    return list(client.run(probe.tasks).values())


def doom(client, fatal_task):
    """Has one worker killed as it starts that task. Its nanny starts another."""
    victim = min(client.nthreads())
    client.run(probe.install, fatal_task=fatal_task, workers=[victim])
    return lambda: victim not in client.nthreads()


def twins(margin, peak):
    """Whether `f(x) - f(x) + needle(x)` reaches `margin`. The smaller that is, the more boxes.

    The needle is zero but for one tiny spot, where it rises to `peak` times the margin.
    """
    rng = np.random.default_rng(1)
    a, b, c = (
        rng.normal(size=(n, m)) / n**0.5 for n, m in [(4, 16), (16, 16), (16, 1)]
    )
    spot, radius = np.array([0.31, -0.43, 0.57, 0.19]), 0.002
    # The fifth input is fixed at 1, and stands in for biases.
    offsets = np.vstack([np.eye(4), -spot])
    a = np.vstack([a, np.zeros(16)])
    first = np.hstack([a, a, offsets, -offsets, np.eye(5)[:, 4:]])
    second = np.zeros((41, 33))
    second[:32, :32], second[32:, 32] = np.kron(np.eye(2), b), [-1] * 8 + [radius]
    third = np.vstack([c, -c, [[peak * margin / radius]]])
    stated = on_cube(5, f"(and (>= X_4 1) (>= Y_0 {margin}))", low=-1)
    return dense(first, second, third), stated


def balanced():
    """Reversing the input negates the output, so exactly half of the cube fails."""
    rng = np.random.default_rng(2)
    a, b, c = (rng.normal(size=shape) for shape in [(4, 8), (8, 8), (8, 1)])
    model = dense(np.hstack([a, a[::-1]]), np.kron(np.eye(2), b), np.vstack([c, -c]))
    return model, on_cube(4, "(>= Y_0 0)", low=-1)


def harder_and_harder():
    """Slices are timed, so the size at which work is spread depends on the machine."""
    yield from (0.6**step for step in range(14))
    pytest.fail("the work was never spread")


def sums(count):
    """Rows on two networks, and their verdicts."""
    networks = [SUM, dense([[2], [2]])]
    rows = [
        (networks[row // 4 % 2], on_cube(2, f"(>= Y_0 {row % 5 + 0.5})"))
        for row in range(count)
    ]
    most = [2 + 2 * (row // 4 % 2) for row in range(count)]
    return rows, ["sat" if row % 5 < most[row] else "unsat" for row in range(count)]


def test_a_batch_is_spread_and_keeps_its_order(client):
    rows, verdicts = sums(20)
    refused, *answers = nnprove.batch([(SUM, 7), *rows], client=client)
    assert isinstance(refused, nnprove.InputError)
    assert [answer.verdict for answer in answers] == verdicts
    for row, answer in enumerate(answers):
        if answer.verdict == "sat":
            assert run(rows[row][0], answer.witness) >= row % 5 + 0.5
    assert sum(tasks(client)) == 20 and min(tasks(client)) > 0


def test_a_network_travels_once_to_each_worker_and_needs_no_file(client, tmp_path):
    networks = []
    for model in (SUM, hard()[0]):
        (path := tmp_path / "model.onnx").write_bytes(model.SerializeToString())
        networks.append(nnprove.Network(path))
        path.unlink()
    # The first network lies idle for a while, and Dask is urged to tidy it away.
    quick, slow = (networks[0], on_cube(2, "(>= Y_0 3)")), (networks[1], hard()[1], 0.1)
    client.run_on_scheduler(probe.allow_stealing, False)
    try:
        answers = nnprove.batch(
            [*[quick] * 4, *[slow] * 10, *[quick] * 4],
            client=client,
            progress=lambda _: client.amm.run_once(),
        )
    finally:
        client.run_on_scheduler(probe.allow_stealing, True)
    assert Counter(own.verdict for own in answers) == {"unsat": 8, "timed-out": 10}
    for arrivals in client.run(probe.arrivals).values():
        assert set(Counter(arrivals).values()) == {1}


def test_ctrl_c_cancels_an_endless_search_on_every_worker(client):
    def interrupt(_):
        if min(tasks(client)) > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        nnprove.verify(*hard(), client=client, timeout=PATIENCE, progress=interrupt)
    client.run(probe.install)
    with pytest.raises(KeyboardInterrupt):
        nnprove.batch([hard()] * 3, client=client, progress=interrupt)


def test_a_batch_survives_a_killed_worker(client):
    rows, verdicts = sums(20)
    is_dead = doom(client, 2)
    assert [own.verdict for own in nnprove.batch(rows, client=client)] == verdicts
    assert is_dead()


@pytest.mark.parametrize("peak, verdict", [(0.5, "unsat"), (2, "sat")])
def test_one_verify_is_split(client, peak, verdict):
    for scale in harder_and_harder():
        client.run(probe.install)
        model, stated = twins(margin := 0.05 * scale, peak)
        answer = nnprove.verify(model, stated, client=client, timeout=PATIENCE)
        assert answer.verdict == verdict
        assert verdict == "unsat" or run(model, answer.witness) >= 0.99 * margin
        if min(tasks(client)) > 0:
            break


@pytest.mark.parametrize("peak, verdict", [(0.5, "unsat"), (2, "sat")])
def test_a_split_verify_survives_a_killed_worker(client, peak, verdict):
    # Only the very first task holds the whole problem.
    for scale in harder_and_harder():
        is_dead = doom(client, 2)
        answer = nnprove.verify(
            *twins(0.05 * scale, peak), client=client, timeout=PATIENCE
        )
        assert answer.verdict == verdict
        if is_dead():
            break


@pytest.mark.parametrize("fatal_task", [None, 3])
def test_a_rate_is_sound_with_or_without_a_killed_worker(client, fatal_task):
    model, stated = balanced()
    for scale in harder_and_harder():
        is_dead, width = doom(client, fatal_task), 0.04 * scale
        rate = nnprove.rate(model, stated, width=width, threads=1, client=client)
        assert rate.lower <= 0.5 <= rate.upper <= rate.lower + 1.001 * width
        if is_dead() if fatal_task else min(tasks(client)) > 0:
            break


def test_the_command_takes_a_scheduler(client, command, examples, tmp_path):
    def answer(start, *words):
        done = subprocess.run(
            [*start, *words, "--json", "--scheduler", client.scheduler.address],
            cwd=examples,
            env={**os.environ, "NNPROVE_PYTHON": sys.executable},
            capture_output=True,
            timeout=PATIENCE,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    rows = answer([command], "batch", "instances.csv", "-o", tmp_path / "out")
    assert (rows["totals"]["unsat"], rows["totals"]["sat"]) == (1, 1)
    package = [sys.executable, "-m", "nnprove"]
    found = answer(package, "verify", "cruise.onnx", "never_brakes_hard.vnnlib")
    assert found["verdict"] == "sat" and sum(tasks(client)) >= 3
    client.run(probe.install)
    model, stated = balanced()
    (network := tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    (path := tmp_path / "half.vnnlib").write_text(stated)
    rate = answer([command], "rate", network, path, "--width", "0.04", "--threads", "1")
    assert rate["lower"] <= 0.5 <= rate["upper"] and sum(tasks(client)) > 0


def test_without_workers_a_timeout_holds_and_a_lost_scheduler_is_an_error():
    with local_cluster(0) as cluster:
        address = cluster.scheduler_address
        answer = nnprove.verify(*hard(), client=address, timeout=0.3)
        assert answer.verdict == "timed-out" and answer.warnings
        with pytest.raises(nnprove.InputError, match="scheduler is lost"):
            nnprove.batch([hard()], client=address, progress=lambda _: cluster.close())


def test_a_scheduler_that_is_not_there(command, examples, monkeypatch):
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{own.getsockname()[1]}"
    files = ["cruise.onnx", "never_brakes_hard.vnnlib"]
    monkeypatch.chdir(examples)
    monkeypatch.setenv("NNPROVE_PYTHON", sys.executable)
    monkeypatch.setattr("nnprove._cluster.CONNECT_SECONDS", 0.2)
    with pytest.raises(nnprove.InputError, match="cannot reach a scheduler"):
        nnprove.verify(*files, client=address)
    # An unknown scheme is refused without the wait.
    words = [command, "rate", *files, "--scheduler", address.replace("tcp", "tpc")]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and "cannot reach a scheduler" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_worker_without_the_package_is_named(client):
    worker, entry = min(client.nthreads()), "sys.modules['nnprove._cluster']"
    client.run(exec, f"import sys; {entry} = None", workers=[worker])
    try:
        with pytest.raises(nnprove.InputError, match=f"{worker} cannot import nnprove"):
            nnprove.batch(sums(1)[0], client=client)
    finally:
        client.run(exec, f"import sys; del {entry}", workers=[worker])


def test_what_a_cluster_cannot_do_is_refused(client):
    question = SUM, on_cube(2, "(>= Y_0 1)")
    with distributed.Client(client.scheduler.address, set_as_default=False) as closed:
        pass
    for wrong, words in [(7, "`client` is 7"), ("", "is empty"), (closed, "is closed")]:
        with pytest.raises(nnprove.InputError, match=words):
            nnprove.verify(*question, client=wrong)
    with pytest.raises(nnprove.InputError, match="cannot run on a cluster"):
        nnprove.rate(*question, regions=True, client=client)
    with pytest.raises(nnprove.InputError, match="atuo"):
        nnprove.batch([question], engine="atuo", client=client)
