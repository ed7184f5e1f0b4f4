"""Finding, adding up and changing what is in the user's files."""

from tests.live.task import ANSWER, edit, numbers, read, save, task
from tests.support import office
from tests.support.deepseek import call


@task(good=[call("search_files", query="notice lease"), save(ANSWER, "75 天")], bad=[[save(ANSWER, "30 天")]])
def answers_from_a_document_in_the_other_language_zh(desk):
    for name, subject, days in [
        ("a", "cleaning services", 30),
        ("b", "lease of the warehouse", 75),
        ("c", "licence", 14),
    ]:
        clauses = [
            f"# Agreement: {subject}",
            f"Either party may terminate by giving {days} days' written notice.",
        ]
        desk.put(f"/uploads/scan-{name}.docx", office.docx(*clauses))
    desk.say(f"仓库租约要提前多少天通知才能解约？只把天数用阿拉伯数字写到 {ANSWER}。")
    yield "the answer is the lease's", numbers(desk.text(ANSWER)) == {75}


_DRAFT = "/workspace/notice.md"
_NOTICE = (
    "# Office closure\n\nWe close on 3 June for rewiring.\nTeh lifts stay in use.\nCall Ines on x4471.\n"
)


@task(
    good=[read(_DRAFT), edit(_DRAFT, "3 June", "10 June")],
    bad=[[read(_DRAFT), save(_DRAFT, "Closed on 10 June.\n")]],
)
def changes_only_what_was_asked(desk):
    desk.say(f"In {_DRAFT}, move the closure to 10 June. Change nothing else.", files={_DRAFT: _NOTICE})
    yield "only the date differs", desk.text(_DRAFT).strip() == _NOTICE.replace("3 June", "10 June").strip()
