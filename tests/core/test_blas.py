"""The limit on BLAS's threads holds inside a block, and the user's own setting returns afterwards."""

import pytest
from threadpoolctl import threadpool_limits

from heliaster.core.blas import blas_threads, one_blas_thread


@pytest.fixture(autouse=True)
def two_threads():
    with threadpool_limits(2, user_api="blas"):
        yield


def test_blocks_that_overlap_restore_the_users_setting():
    # Blocks in two threads need not end in the reverse order of their starts.
    first, second = one_blas_thread(), one_blas_thread()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert blas_threads() == 1
    second.__exit__(None, None, None)
    assert blas_threads() == 2


def test_an_error_lifts_the_limit():
    with pytest.raises(KeyError), one_blas_thread():
        raise KeyError
    assert blas_threads() == 2
