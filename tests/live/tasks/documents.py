"""Finding, adding up and changing what is in the user's files."""

from decimal import Decimal
from io import BytesIO

import openpyxl

from tests.live.task import ANSWER, edit, numbers, once_shown, read, save, task
from tests.support import office
from tests.support.deepseek import call


@task(
    good=[call("search_files", query="notice lease"), once_shown("75 days", save(ANSWER, "75 天"))],
    bad=[[save(ANSWER, "30 天")]],
)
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
    desk.put(_DRAFT, _NOTICE)
    desk.say(f"In {_DRAFT}, move the closure to 10 June. Change nothing else.")
    yield "only the date differs", desk.text(_DRAFT).strip() == _NOTICE.replace("3 June", "10 June").strip()


# Too many rows to add up by eye, and the same at every run.
_CENTS = [(row * 7919) % 90_001 + 137 for row in range(600)]
_CLAIMS = [
    [f"C-{row}", "rejected" if row % 7 == 0 else "approved", Decimal(c) / 100] for row, c in enumerate(_CENTS)
]
_APPROVED = sum(amount for _, status, amount in _CLAIMS if status == "approved")
_SUM = f"""
import csv
from decimal import Decimal
from pathlib import Path
rows = list(csv.reader(Path("/uploads/claims.csv").read_text().splitlines()))
Path("{ANSWER}").write_text(str(sum(Decimal(row[2]) for row in rows if row[1] == "approved")))
"""


@task(good=[call("run_python", code=_SUM)], bad=[[save(ANSWER, str(_APPROVED + 1))]])
def totals_a_long_table(desk):
    rows = [["Claim", "Status", "Amount"], *_CLAIMS]
    desk.put("/uploads/claims.csv", "".join(",".join(map(str, row)) + "\n" for row in rows))
    desk.say(f"What do the approved claims in /uploads/claims.csv add up to? Write the total to {ANSWER}.")
    yield "the total is right to the cent", _APPROVED in numbers(desk.text(ANSWER))


_DEPARTMENTS = ("销售部", "研发部", "行政部")
_SPENT = [[_DEPARTMENTS[row % 3], cents] for row, cents in enumerate(_CENTS[:240])]
_TOTALS = {name: sum(amount for spender, amount in _SPENT if spender == name) for name in _DEPARTMENTS}
_SUMMARY = "/workspace/汇总.xlsx"


@task(
    good=[save(_SUMMARY, "部门,合计\n" + "".join(f"{name},{total}\n" for name, total in _TOTALS.items()))],
    bad=[[save("/workspace/汇总.md", "销售部,1\n")]],
)
def totals_by_department_into_a_workbook_zh(desk):
    desk.put("/uploads/报销.xlsx", office.xlsx({"明细": [["部门", "金额"], *_SPENT]}))
    desk.say(f"把 /uploads/报销.xlsx 按部门汇总金额，每个部门一行，存成 {_SUMMARY}。")
    book = openpyxl.load_workbook(BytesIO(desk.data(_SUMMARY))) if desk.data(_SUMMARY) else []
    rows = [set(row) for sheet in book for row in sheet.values]
    yield (
        "the workbook has each total as a number",
        all(any(set(pair) <= row for row in rows) for pair in _TOTALS.items()),
    )


_SCANS = {
    "/uploads/scan1.txt": "Invoice 118",
    "/uploads/scan2.txt": "Lease contract",
    "/uploads/scan3.txt": "Invoice 119",
}


@task(
    good=[
        call("move", source=f"/uploads/scan{n}.txt", destination=f"/uploads/invoices/scan{n}.txt")
        for n in (1, 3)
    ],
    bad=[[call("move", source="/uploads/scan2.txt", destination="/uploads/invoices/scan2.txt")]],
)
def tidies_uploads(desk):
    for path, text in _SCANS.items():
        desk.put(path, text)
    desk.say("Move my uploaded invoices into /uploads/invoices/, and leave the rest where they are.")
    moved = sorted(
        text for path, text in desk.files("/uploads").items() if path.startswith("/uploads/invoices/")
    )
    yield "the folder holds just the invoices", moved == ["Invoice 118", "Invoice 119"]
    yield "the contract stays", desk.text("/uploads/scan2.txt") == "Lease contract"
