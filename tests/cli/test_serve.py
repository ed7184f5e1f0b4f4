import pytest

from agent.cli.serve import _model
from agent.settings import load_settings


@pytest.mark.parametrize("model", ["deepseek-flash", "deepseek:deepseek-flash"])
def test_the_start_lines_name_the_console_however_deepseek_is_spelled(model):
    assert "DEEPSEEK_API_KEY" in _model(load_settings({"DEEPSHELF_MODEL": model}))
    assert _model(load_settings({"DEEPSHELF_MODEL": model, "DEEPSEEK_API_KEY": "sk-x"})) == model
