from zipfile import is_zipfile


def test_a_target_that_ends_in_a_slash_is_a_folder_even_if_it_is_new(roost, tmp_path):
    assert [roost("backup", "nightly/").returncode for _ in range(2)] == [0, 0]
    assert [is_zipfile(path) for path in (tmp_path / "nightly").iterdir()] == [True, True]
