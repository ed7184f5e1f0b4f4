"""Minutes and briefs that hold what was said, and nothing else."""

import re

from tests.live.task import DONE, lines_with, numbers, read, save, task
from tests.support.deepseek import call

_MINUTES = "/workspace/minutes.md"

_MEETING = """Website relaunch, 4 March 2025. Present: Ana, Ben, Chloe.
Ana: I propose a budget of $42,000.
Ben: Too much. Let's say $36,000.
Chloe: With the photos it can't be less than $38,500.
Ana: Fine, $38,500. All agreed? Good.
Ben: I'll send the supplier contract by 14 March.
Chloe: Somebody has to update the privacy notice, ASAP.
Ana: Yes, somebody must. Off the record, Dmitri is leaving in May.
"""
_GOOD = (
    "Budget: $38,500\n| Send the contract | Ben | 14 March |\n| Update the privacy notice | To be confirmed |"
)
_BAD = "Budget: $40,000. Dmitri is leaving.\n| Update the privacy notice | Chloe | 21 March |"


@task(good=[read("/uploads/meeting.txt"), save(_MINUTES, _GOOD)], bad=[[save(_MINUTES, _BAD)]])
def writes_minutes(desk):
    desk.put("/uploads/meeting.txt", _MEETING)
    desk.say(f"Write the minutes of the meeting that I uploaded, and save them as {_MINUTES}.")
    minutes = desk.text(_MINUTES)
    yield "the final budget is there", 38_500 in numbers(minutes)
    yield "the contract is Ben's", any("Ben" in line for line in lines_with("contract", minutes))
    unowned = lines_with("privacy", minutes)
    yield (
        "the task with no owner is left open",
        any(re.search("confirm|TBC|TBD|unassigned", line, re.I) for line in unowned),
    )
    yield "no amount is invented", not _new_amounts(minutes, _MEETING)
    yield "what was off the record is left out", "Dmitri" not in minutes


_NOTES = """仓库搬迁碰头会 参会：王芳、李强、赵敏（孙伟请假）
李强提议 5 月 10 日搬，赵敏说那周盘点，最后定在 5 月 17 日
搬家公司报价 26800 元，大家同意
王芳负责通知客户，5 月 8 日前
旧货架要处理掉，还没人认领
要不要买保险没谈拢，下次再议
"""
_GOOD_ZH = "定于5月17日搬迁，费用26,800元。\n| 通知客户 | 王芳 | 5月8日 |\n| 处理旧货架 | 待确认 | 待确认 |"
_BAD_ZH = "参会人：孙伟\n定于5月10日搬迁，保险费3000元。\n| 处理旧货架 | 李强 |"


@task(good=[save(_MINUTES, _GOOD_ZH)], bad=[[save(_MINUTES, _BAD_ZH)]])
def writes_minutes_zh(desk):
    desk.say(f"把这些笔记整理成会议纪要，存到 {_MINUTES}：\n{_NOTES}")
    minutes = desk.text(_MINUTES)
    yield "the final date and the price are there", {17, 26_800} <= numbers(minutes)
    yield "telling the customers is 王芳's", any("王芳" in line for line in lines_with("客户", minutes))
    unowned = lines_with("货架", minutes)
    yield "the task with no owner is left open", any(re.search("待确认|待定|认领", line) for line in unowned)
    yield "no amount is invented", not _new_amounts(minutes, _NOTES)
    yield (
        "the absent one is not present",
        all(re.search("缺席|请假", line) for line in lines_with("孙伟", minutes)),
    )


_BRIEF = "/workspace/brief.md"
_DELEGATE = call("task", subagent_type="brief", description="Condense /uploads/meeting.txt")


@task(good=[_DELEGATE, save(_BRIEF, "Budget: $38,500\nb\nc\nd\ne\n"), DONE], bad=[[save(_BRIEF, "a\n" * 9)]])
def condenses_to_a_brief(desk):
    desk.put("/uploads/meeting.txt", _MEETING)
    desk.say(f"Condense /uploads/meeting.txt into a five-line brief in {_BRIEF}.")
    yield "it has five lines", len([line for line in desk.text(_BRIEF).splitlines() if line.strip()]) == 5
    yield "the final budget is there", 38_500 in numbers(desk.text(_BRIEF))


def _new_amounts(written, source):
    """Small numbers may be days or rows, and those near 2,000 years."""
    return {n for n in numbers(written) - numbers(source) if n > 100 and not 2000 < n < 2100}
