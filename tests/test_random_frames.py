import re


def test_mixed_frames_end_in_a_result_or_a_refusal_with_every_index_checked(checked_run):
    printed = checked_run.communicate()[0]
    assert checked_run.returncode == 0, printed
    assert int(re.search(r"(\d+) results", printed)[1]) >= 30
