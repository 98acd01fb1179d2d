"""The cpu backend's DFT, and the STFT that is built on it."""

import pytest

from plugins.cpu.operator_cases import assert_agrees, case, fixed, one_node, real, run

CASES = [
    *[case("DFT", real(3, 20, parts), inverse=inverse) for parts in (1, 2) for inverse in (0, 1)],
    *[case("DFT", real(2, 9, 5, 1), fixed(length), fixed(1), onesided=1) for length in (6, 13)],
    case("DFT", real(2, 1, 2)),
    case("STFT", real(2, 900, 1), fixed(50), fixed(real(100))),
]


@pytest.mark.parametrize("graph", CASES)
def test_agrees_with_reference(graph):
    assert_agrees(graph, atol=2e-5, any_rank=False)


def test_the_end_bins_of_a_real_signal_are_exactly_real():
    spectra = run(one_node("DFT", real(7, 20, 1), onesided=1))["y0"]
    assert not spectra[:, [0, -1], 1].any()
