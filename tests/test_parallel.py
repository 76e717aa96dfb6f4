import threading
from itertools import count, islice

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from foreshock import InputError
from foreshock.parallel import run_blocks


@pytest.mark.parametrize("jobs", [1, 3, None])
def test_answers_come_in_order(jobs):
    assert list(run_blocks(np.square, range(50), jobs=jobs)) == [i * i for i in range(50)]
    assert list(run_blocks(np.square, [], jobs=jobs)) == []


def test_few_blocks_run_ahead():
    blocks = count()
    assert list(islice(run_blocks(abs, blocks, jobs=2), 3)) == [0, 1, 2]
    assert next(blocks) < 10


def test_a_nested_call_stays_on_its_thread():
    def outer(_):
        return set(run_blocks(lambda _: threading.get_ident(), range(9), jobs=4)) == {threading.get_ident()}

    assert all(run_blocks(outer, range(4), jobs=2))


def test_blas_is_single_threaded_only_meanwhile():
    def blas_threads(_=None):
        return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    with threadpool_limits(2):
        assert set(run_blocks(blas_threads, range(3), jobs=2)) == {1}
        assert blas_threads() == 2


def test_no_jobs_is_refused():
    with pytest.raises(InputError, match="at least 1"):
        list(run_blocks(abs, [1], jobs=0))
