from program import pinna


def test_version_and_help_go_to_standard_output():
    assert pinna("--version").stdout.startswith("pinna 0.")
    assert "Usage: pinna COMMAND" in pinna("--help").stdout


def test_an_unknown_command_is_a_wrong_call():
    assert "'trian' is not a command" in pinna("trian", status=2).stderr
