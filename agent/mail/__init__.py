"""Mail: build a message, then save it as a draft or send it by SMTP."""

from agent.mail.headers import MailError
from agent.mail.message import Attachment, as_eml, compose
from agent.mail.replies import references
from agent.mail.report import Delivery
from agent.mail.smtp import check, send

__all__ = ["Attachment", "Delivery", "MailError", "as_eml", "check", "compose", "references", "send"]
