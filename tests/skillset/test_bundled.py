import re

from agent.settings import load_settings
from agent.skillset.checking import check_skills

ROOT = load_settings({}).skills_dir


def test_the_bundled_skills_meet_the_spec_and_answer_to_chinese():
    report = check_skills(ROOT)
    assert report.findings == ()
    descriptions = {skill.name: skill.description for skill in report.skills}
    assert "会议纪要" in descriptions["meeting-notes"]
    assert "发邮件" in descriptions["send-email"]
    assert "周报" in descriptions["weekly-report"]
    assert "存成技能" in descriptions["save-skill"]
    assert "整理记忆" in descriptions["tidy-memory"]


def test_the_layout_that_save_skill_teaches_loads(tmp_path):
    layout = (
        (ROOT / "save-skill/SKILL.md").read_text(encoding="utf-8").split("```markdown\n")[1].split("```")[0]
    )
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/SKILL.md").write_text(layout.replace("<the folder's name>", "mine"), encoding="utf-8")
    assert check_skills(tmp_path).findings == ()


def test_the_files_that_a_bundled_skill_names_exist():
    text = "".join(file.read_text(encoding="utf-8") for file in ROOT.rglob("*.md"))
    named = re.findall(r"`/skills/([^`]+)`", text)
    assert named
    assert [path for path in named if not (ROOT / path).is_file()] == []
