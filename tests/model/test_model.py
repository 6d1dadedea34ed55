"""A short run of the model-based test. `python -m tests.model.story` makes a long one."""

import pytest

from tests.model.story import tell


@pytest.mark.parametrize("seed", range(4))
def test_no_story_admits_the_barred_makes_a_duplicate_or_loses_a_change(postgres, tmp_path, seed):
    tally = tell(seed, 120, postgres, tmp_path)
    assert tally["admitted"] > 100 and tally["kept out"] > 100 and tally["kills"] > 3
