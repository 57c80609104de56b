"""Sail behind the gateway gives Apache Spark's recorded answers."""

import pytest
from spark_oracle import AREAS, answers, differences, outcomes


@pytest.mark.parametrize("area", AREAS)
def test_sail_gives_sparks_answer_or_refuses(workspace, area):
    refusal = {"raises": "Unsupported"}
    expected = {name: refusal if name.endswith("_refused") else answer for name, answer in answers(area).items()}
    unlike = differences(expected, outcomes(workspace, area))
    assert expected and not unlike, unlike
