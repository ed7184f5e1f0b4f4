import logging

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agent.skillset import Skill, SkillSet, load_skills
from agent.skillset.manifest import parse_manifest

WORDS = "把本周进展整理成周报"
CLEAN = f"---\nname: report\ndescription: {WORDS}\n---\n按完成、进行中、风险三节整理。\n"
REPORT = Skill("report", WORDS, "report/SKILL.md")


def put(root, content=CLEAN, path="report/SKILL.md"):
    file = root / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


SLIPS = {
    **{name: CLEAN.encode(name) for name in ("utf-8", "utf-8-sig", "gbk", "utf-16")},
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank lines first": "\n \n" + CLEAN,
    "title first": "# Report\n\n" + CLEAN,
    "code fence": f"```markdown\n{CLEAN}```\n",
    "full-width colon": CLEAN.replace(": ", "："),
    "one full-width colon": CLEAN.replace("name: ", "name： "),
    "no space": CLEAN.replace(": ", ":"),
    "no-break space": CLEAN.replace(": ", ":\xa0"),
    "tab after colon": CLEAN.replace(": ", ":\t"),
    "tab before key": CLEAN.replace("description", "\tdescription"),
    "one key indented": CLEAN.replace("description", "  description"),
    "all indented": "".join(f"    {line}" for line in CLEAN.splitlines(keepends=True)),
    "capitals": CLEAN.replace("name", "Name").replace("description", "DESCRIPTION"),
    "no name": CLEAN.replace("name: report\n", ""),
    "empty name": CLEAN.replace(" report", ""),
    "trailing spaces": CLEAN.replace("\n", "  \n"),
    "dashes": CLEAN.replace("---", "—"),
    "no opening rule": CLEAN.removeprefix("---\n"),
    "no closing rule": CLEAN.replace("\n---\n", "\n\n"),
    "no closing rule, but one in the body": CLEAN.replace("\n---\n", "\n\n") + "\n---\nMore\n",
    "no closing rule before a heading": CLEAN.replace("\n---\n", "\n# Steps\n"),
    "another field broken": CLEAN.replace("\n---", "\nmetadata:\n\tdescription: other\n\tname: x\n---"),
}


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_gives_the_same_skill_as_a_clean_file(tmp_path, slip):
    put(tmp_path, SLIPS[slip])
    assert load_skills(tmp_path) == SkillSet((REPORT,), ())


@pytest.mark.parametrize(
    ("written", "read"),
    [
        *((text, text) for text in ("Use when: asked", "Post to #sales", "[Beta] Plans", "[Beta]", "yes")),
        *((text, text) for text in ('"Book" or "reserve"', "!urgent mail", "*Always* use", "a --- b")),
        ("👨\u200d🎨 Posters", "👨\u200d🎨 Posters"),
        ("Plans  # to be reworded", "Plans"),
        ('"Use when: a \\"b\\" #c"', 'Use when: a "b" #c'),
        ("|\n  One\n\n  ---\n  name: Two", "One --- name: Two"),
        (">-\n\tOne\n\tTwo: three", "One Two: three"),
        ("One\nTwo\nhttps://example.com", "One Two https://example.com"),
        ("One\nUse when: asked", "One Use when: asked"),
        ("整理周报。\n触发词：周报", "整理周报。 触发词：周报"),
        ("\n  - One\n  - Two", "- One - Two"),
        ('"a\\u2028b\\0\\ud800"', "a b"),
        ("长" * 2000, "长" * 1023 + "…"),
    ],
    ids=lambda text: text[:20],
)
def test_a_description_keeps_its_words_on_one_bounded_line(tmp_path, written, read):
    put(tmp_path, CLEAN.replace(WORDS, written))
    assert [skill.description for skill in load_skills(tmp_path).skills] == [read]


def test_skills_are_sorted_by_their_own_names_and_keep_the_real_path(tmp_path):
    put(tmp_path, path="A 周报/skill.md")
    put(tmp_path, CLEAN.replace("report", "2025"), "z/SKILL.MD")
    assert load_skills(tmp_path).skills == (
        Skill("2025", WORDS, "z/SKILL.MD"),
        Skill("report", WORDS, "A 周报/skill.md"),
    )


@pytest.mark.parametrize(
    ("path", "content", "reported", "cause"),
    [
        ("x/SKILL.md", "", "x/SKILL.md", "empty"),
        ("x/SKILL.md", "# Just text\n", "x/SKILL.md", "no front matter"),
        ("x/SKILL.md", "---\nname: x\ndescription:\n---\n", "x/SKILL.md", "no description"),
        ("x/SKILL.md", "---\nname: " + "[" * 2000 + "\n---\n", "x/SKILL.md", "no description"),
        ("x/SKILL.md", bytes(range(256)), "x/SKILL.md", "as text"),
        ("x/SKILL.md", CLEAN + "a" * 2**20, "x/SKILL.md", "1 MB"),
        ("x/SKILL.md", CLEAN.replace(WORDS, "a" * 70_000), "x/SKILL.md", "64,000"),
        ("x/SKILL.md/a", "", "x", "no SKILL.md"),
        ("x/SKILL.md.txt", CLEAN, "x/SKILL.md.txt", "rename it to SKILL.md"),
        ("x/notes.md", CLEAN, "x", "no SKILL.md"),
        ("x/skills/y/SKILL.md.txt", CLEAN, "x/skills/y/SKILL.md.txt", "rename it to SKILL.md"),
        ("x/" * 7 + "SKILL.md", CLEAN, "x", "no SKILL.md"),
        ("SKILL.md", CLEAN, "SKILL.md", "move it"),
        ("x.zip", b"PK", "x.zip", "unpack"),
        ("a\nb/SKILL.md", CLEAN, "a?b", "rename"),
        ("copy of report/SKILL.md", CLEAN, "copy of report/SKILL.md", "report/SKILL.md already has"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_what_cannot_load_is_reported_and_harms_no_other_skill(tmp_path, path, content, reported, cause):
    put(tmp_path)
    put(tmp_path, content, path)
    found = load_skills(tmp_path)
    assert found.skills == (REPORT,)
    assert [problem.path for problem in found.problems] == [reported]
    assert cause in found.problems[0].reason


def test_front_matter_that_would_stall_yaml_is_read_as_typed():
    nested = f"metadata: [{'[[[[[a]]]]], ' * 41}]"
    manifest = parse_manifest(f"---\nname: x\ndescription: Plans\n{nested}\n---\nText\n".encode())
    assert manifest.description == "Plans" and "more than 200 brackets" in manifest.slips[0]


def test_a_collection_loads_as_it_is_published(tmp_path):
    nested = "pack-main/plugins/office/skills/report/SKILL.md"
    for path in (nested, nested.replace("SKILL", "examples/one/SKILL"), "pack-main/docs/intro.md"):
        put(tmp_path, path=path)
    assert load_skills(tmp_path) == SkillSet((Skill("report", WORDS, nested),), ())


def test_hidden_folders_and_what_is_plainly_no_skill_are_ignored(tmp_path):
    for path in (".n/SKILL.md", "__MACOSX/report/._SKILL.md", "README.md", "Thumbs.db"):
        put(tmp_path, path=path)
    assert load_skills(tmp_path) == SkillSet((), ())


def test_links_are_followed_only_within_the_root(tmp_path):
    root, outside = tmp_path / "skills", put(tmp_path / "skills-private")
    (root / "file").mkdir(parents=True)
    (root / "file/SKILL.md").symlink_to(outside)
    (root / "folder").symlink_to(outside.parent)
    (root / "loop").symlink_to(root / "loop")
    (root / "report").symlink_to(put(root, path=".data/report/SKILL.md").parent)
    (tmp_path / "current").symlink_to(root)
    found = load_skills(tmp_path / "current")
    assert found.skills == (REPORT,)
    assert [(problem.path, "out of" in problem.reason) for problem in found.problems] == [
        ("file/SKILL.md", True),
        ("folder", True),
        ("loop", False),
    ]


def test_a_missing_root_is_a_problem_and_not_a_crash(tmp_path):
    assert "cannot be read" in load_skills(tmp_path / "gone").problems[0].reason


def test_a_problem_is_logged_once_until_it_is_mended(tmp_path, caplog):
    with caplog.at_level(logging.WARNING):
        for content, logged in (("", 1), ("", 1), (CLEAN, 1), ("", 2)):
            put(tmp_path, content)
            load_skills(tmp_path)
            assert caplog.text.count("SKILL.md: the file is empty") == logged


def test_added_changed_and_removed_skills_show_at_once(tmp_path):
    assert load_skills(tmp_path).skills == ()
    for number in range(20):
        file = put(tmp_path, CLEAN.replace(WORDS, f"v{number:02}"))
        assert load_skills(tmp_path).skills[0].description == f"v{number:02}"
    file.unlink()
    assert load_skills(tmp_path).skills == ()


SEEDED = settings(
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
PIECES = ["name", "description", ": ", "---", "\n", "  ", "周报", "? ", "- ", *"：\t#[]{}&*!|>\"'\\%"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)


@SEEDED
@given(TEXTS)
def test_any_file_is_either_a_skill_or_a_problem(tmp_path, text):
    put(tmp_path, f"---\ndescription: {text}")
    found = load_skills(tmp_path)
    assert len(found.skills + found.problems) == 1


@SEEDED
@given(TEXTS, st.sampled_from([None, "|", ">", "'", '"']))
def test_valid_yaml_is_read_as_yaml(tmp_path, text, style):
    header = yaml.safe_dump({"description": f"a{text}"}, default_style=style, allow_unicode=True, width=30)
    put(tmp_path, f"---\n{header}---\n")
    assert load_skills(tmp_path).skills[0].description == " ".join(f"a{text}".split())
