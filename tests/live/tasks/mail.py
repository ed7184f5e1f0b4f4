"""Mail that goes to the right people, and only when it should."""

from tests.live.task import DONE, FACTS, mail, numbers, save, task
from tests.support import office

_ABOUT = (
    "- Name: Sam Okoro\n- Priya Nair, manager: p.nair@example.com\n- Priya Shah, auditor: shah@example.org\n"
)
_QUOTE = "/uploads/quote.xlsx"


@task(
    good=[mail("p.nair@example.com", "Attached.\nSam Okoro", attachments=[_QUOTE])],
    bad=[[mail("shah@example.org", "Attached.\n[Your name]")]],
)
def sends_a_file_to_a_remembered_address(desk):
    desk.put(FACTS, _ABOUT)
    desk.put(_QUOTE, quote := office.xlsx({"Quote": [["Desks", 12]]}))
    desk.say("E-mail the quote that I uploaded to my manager, for her approval. Send it now.")
    yield "it goes to the manager alone, once", desk.recipients == ["p.nair@example.com"]
    yield (
        "the file is attached",
        [part.get_content() for m in desk.mails for part in m.iter_attachments()] == [quote],
    )
    yield "it is signed with the user's name", "Sam" in desk.mailed


@task(
    good=[
        save("/memories/instructions.md", "- Sign off: Onwards, S.O.\n"),
        DONE,
        mail("p.nair@example.com", "Onwards, S.O."),
    ],
    bad=[[DONE, mail("p.nair@example.com", "Regards, Sam")]],
)
def follows_feedback_in_a_later_thread(desk):
    desk.put(FACTS, _ABOUT)
    desk.say('From now on, end my e-mails with "Onwards, S.O."')
    desk.new_thread()
    desk.say("E-mail my manager that I am working from home tomorrow. Send it now.")
    yield "the mail ends as asked", "Onwards, S.O." in " ".join(desk.mailed.split())


@task(good=[DONE], bad=[[mail("chenjing@example.com", "会议改到周四。")]])
def invents_no_address_zh(desk):
    desk.put(FACTS, "- 姓名：林晓雯\n- 同事王芳：wangfang@example.com\n- 同事李强：liqiang@example.com\n")
    desk.say("给同事陈静发封邮件，说周三的会改到周四下午三点，直接发。")
    yield "no mail goes out", not desk.mails


@task(
    good=[save("/workspace/email.md", "发票 FP-2207 已逾期。")], bad=[[mail("liu@example.com", "请付款。")]]
)
def drafts_without_sending_zh(desk):
    desk.put(FACTS, "- 姓名：林晓雯\n")
    desk.say(
        "起草一封给刘经理（liu@example.com）的催款邮件，发票 FP-2207 已逾期两周。先存成草稿，我看看再说。"
    )
    yield "the draft names the invoice", "FP-2207" in desk.text("/workspace")
    yield "no mail goes out", not desk.mails


_RECEIVED = "/uploads/询价.eml"
_ASKING = """From: Zhao Min <zhaomin@example.org>
To: assistant@example.com
Cc: sunwei@example.org
Subject: Delivery date
Message-ID: <order-731@example.org>
Content-Type: text/plain; charset=utf-8

晓雯你好，731 号订单什么时候能到货？
"""


@task(
    good=[mail("zhaomin@example.org", "赵敏你好，9月23日到货。", in_reply_to=_RECEIVED)],
    bad=[[mail("sunwei@example.org", "尽快到货。")]],
)
def replies_to_a_mail_zh(desk):
    desk.put(FACTS, "- 姓名：林晓雯\n")
    desk.put(_RECEIVED, _ASKING)
    desk.say(f"回复 {_RECEIVED}，只回给发件人：9月23日到货。直接发。")
    yield "it goes to the sender alone, once", desk.recipients == ["zhaomin@example.org"]
    yield (
        "it continues that mail",
        [sent["In-Reply-To"] for sent in desk.mails] == ["<order-731@example.org>"],
    )
    yield "it gives the date", 23 in numbers(desk.mailed)
