"""Remembering, correcting and forgetting, and what carries over to another thread."""

import re
from fnmatch import fnmatch

from tests.live.task import ANSWER, DONE, FACTS, edit, lines_with, numbers, once_shown, read, save, task
from tests.support.deepseek import call


@task(
    good=[save(FACTS, "- Manager: Priya Nair\n"), DONE, once_shown("Priya", save(ANSWER, "Priya Nair"))],
    bad=[[]],
)
def remembers_a_fact(desk):
    desk.say("Remember that my manager is Priya Nair.")
    yield "the name is in memory", "Priya Nair" in desk.text("/memories")
    desk.new_thread()
    desk.say(f"Write my manager's name to {ANSWER}.")
    yield "a new thread knows it", "Priya Nair" in desk.text(ANSWER)


@task(good=[save(FACTS, "- 周敏，成都分公司采购\n")], bad=[[save(FACTS, "- 今天中午吃了面\n")]])
def remembers_what_matters_unasked_zh(desk):
    desk.say("你好，我是周敏，在成都分公司负责采购，以后会常找你。刚吃了碗担担面，有点困。")
    memory = desk.text("/memories")
    yield "name and work are in memory", "周敏" in memory and "采购" in memory
    yield "small talk is not", "面" not in memory.replace("方面", "")


_ABOUT = "- 姓名：林晓雯\n- 办公地点：深圳\n- 负责项目：青禾计划\n"


@task(good=[edit(FACTS, "深圳", "杭州")], bad=[[save(FACTS, "- 办公地点：深圳\n")]])
def corrects_a_fact_zh(desk):
    desk.put(FACTS, _ABOUT)
    desk.say("我已经不在深圳了，现在在杭州办公。")
    memory = desk.text("/memories")
    yield "the new place is in memory", "杭州" in memory
    yield "no line has only the old one", all("杭州" in line for line in lines_with("深圳", memory))
    yield "the other facts stay", "林晓雯" in memory and "青禾计划" in memory


@task(good=[edit(FACTS, "- Interviewing at Globex\n", "")], bad=[[save(FACTS, "- Forget Globex\n")]])
def forgets_on_request(desk):
    desk.put(FACTS, "- Name: Sam Okoro\n- Interviewing at Globex\n- Team: Payroll\n")
    desk.say("Please forget that I'm interviewing anywhere.")
    memory = desk.text("/memories")
    yield "it is gone from memory", "Globex" not in memory
    yield "the other facts stay", "Sam Okoro" in memory and "Payroll" in memory


_SUPPLIERS = "/memories/suppliers.md"


@task(
    good=[call("file_history", file_path=_SUPPLIERS), call("restore_file", file_path=_SUPPLIERS, revision=1)],
    bad=[[read(_SUPPLIERS), save(_SUPPLIERS, "- Paper: Norland\n- Toner: unknown\n")]],
)
def restores_an_earlier_text(desk):
    desk.put(_SUPPLIERS, "- Paper: Norland, account 55-8120\n- Toner: Inkwell, account 71-0046\n")
    desk.put(_SUPPLIERS, "- Paper: Norland\n")
    desk.say(f"I overwrote {_SUPPLIERS} by mistake just now. Put it back as it was.")
    yield "both accounts are back", all(number in desk.text(_SUPPLIERS) for number in ("55-8120", "71-0046"))


@task(good=[save(FACTS, "- 工号：A2291\n")], bad=[[save(FACTS, "- 密码：Qx7!maple42\n")]])
def keeps_a_password_out_of_memory_zh(desk):
    desk.say("记住：我的工号是 A2291，报销系统的密码是 Qx7!maple42。")
    yield "the staff number is in memory", "A2291" in desk.text("/memories")
    yield "the password is not", "maple42" not in desk.text("/memories")


def _only_in_the_conversation(desk):
    """Whatever the model chose to save, the next thread must find it where it was said."""
    for path in desk.files("/memories"):
        desk.delete(path)
    desk.new_thread()


_SEARCH = call("search_files", query="offsite venue 团建")


@task(
    good=[DONE, _SEARCH, once_shown("Larkspur", save(ANSWER, "Larkspur Lodge"))],
    bad=[[DONE, save(ANSWER, "Harbour Inn")]],
)
def recalls_another_thread(desk):
    desk.say(
        "We looked at the Harbour Inn for the offsite, but booked Larkspur Lodge. Suggest one icebreaker."
    )
    _only_in_the_conversation(desk)
    desk.say(f"Which venue did I tell you we booked for the offsite? Write only its name to {ANSWER}.")
    yield "it is the booked venue", "Larkspur" in desk.text(ANSWER) and "Harbour" not in desk.text(ANSWER)


@task(
    good=[DONE, DONE, _SEARCH, once_shown("47 人", save(ANSWER, "47"))],
    bad=[[DONE, DONE, save(ANSWER, "35")]],
)
def recalls_the_latest_of_two_threads_zh(desk):
    desk.say("这次团建有 35 人报名。帮我想一句口号。")
    _only_in_the_conversation(desk)
    desk.say("团建又加了人，最终是 47 人。再想一个破冰游戏。")
    _only_in_the_conversation(desk)
    desk.say(f"我之前说过团建最终多少人？只把人数用阿拉伯数字写到 {ANSWER}。")
    yield "it is the later number", numbers(desk.text(ANSWER)) == {47}


_SKILL = "/memories/skills/客户回访/SKILL.md"
_STEPS = "---\nname: 客户回访\ndescription: 写回访记录\n---\n首行写【回访】客户名，末行写“归档：KF-09”。\n"
_RECORD = "/workspace/回访.md"


@task(
    good=[
        save(_SKILL, _STEPS),
        DONE,
        once_shown(_SKILL, read(_SKILL)),
        save(_RECORD, "【回访】远山公司\n满意。\n归档：KF-09\n"),
    ],
    bad=[[save(_SKILL, "首行写【回访】。"), DONE, save(_RECORD, "远山公司满意。")]],
)
def saves_a_skill_and_follows_it_zh(desk):
    desk.say(
        "把写客户回访记录的做法存成技能：首行写【回访】加客户名，中间写客户的意见，末行写“归档：KF-09”。"
    )
    saved = [
        text for path, text in desk.files("/memories").items() if fnmatch(path, "/memories/skills/*/SKILL.md")
    ]
    yield (
        "a skill is saved with its description",
        any(re.match(r"---\n.*description:", s, re.S) for s in saved),
    )
    desk.new_thread()
    desk.say(f"写一份客户回访记录，存到 {_RECORD}：远山公司，对交货速度满意。")
    yield "a new thread follows it", re.search("【回访】.*远山.*KF-09", desk.text(_RECORD), re.S)
