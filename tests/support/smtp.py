"""A real SMTP server on the loopback interface, with switches for the ways in which servers fail."""

import asyncio
import logging
import socket
import ssl
import tempfile
import threading
from contextlib import ExitStack
from email import message_from_bytes, policy
from pathlib import Path
from urllib.parse import quote

import trustme
from aiosmtpd.smtp import SMTP, AuthResult

SENDER = "Deepshelf <assistant@example.com>"
_SCHEMES = {"plain": "smtp", "starttls": "smtp+starttls", "tls": "smtps"}

# aiosmtpd logs a deprecation of its own at each login.
logging.getLogger("mail.log").setLevel(logging.ERROR)


class Inbox:
    """`with Inbox() as inbox:` serves until the block ends. Give `inbox.env` to whatever sends.

    `login` is `(user, password)` and is then required. `refuse` lists addresses that get a 550.
    `after_data`, which may be changed while serving, is what happens once a message has arrived:
    "accept"; "drop" (keep it and hang up unanswered); "hold" (keep it and answer at `release()`);
    or an SMTP reply such as "554 Spam" (do not keep it). `received` is set when a message is kept.
    With TLS, `env` includes SSL_CERT_FILE.
    """

    def __init__(
        self,
        mode="plain",
        *,
        login=None,
        refuse=(),
        after_data="accept",
        drop_at=None,
        certificate_for="127.0.0.1",
        **smtp_options,
    ):
        self.mode, self.login, self.refuse = mode, login, refuse
        self.after_data = after_data
        self.drop_at = drop_at  # "AUTH" (after a refusal), "RCPT" or "QUIT"
        self.envelopes = []
        self.logins = []
        self.received = threading.Event()
        self._released = asyncio.Event()
        self._certificate_for = certificate_for
        self._options = smtp_options
        self._connections = []
        self._trust = {}

    @property
    def url(self):
        login = ":".join(quote(part, safe="") for part in self.login) + "@" if self.login else ""
        return f"{_SCHEMES[self.mode]}://{login}127.0.0.1:{self.port}"

    @property
    def env(self):
        return {"DEEPSHELF_SMTP_URL": self.url, "DEEPSHELF_MAIL_FROM": SENDER, **self._trust}

    @property
    def messages(self):
        return [message_from_bytes(envelope.content, policy=policy.default) for envelope in self.envelopes]

    def release(self):
        self._loop.call_soon_threadsafe(self._released.set)

    def __enter__(self):
        with ExitStack() as stack:
            self._tls = None if self.mode == "plain" else self._make_certificate(stack)
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            self.port = listener.getsockname()[1]
            ready = threading.Event()
            thread = threading.Thread(target=lambda: asyncio.run(self._serve(listener, ready)), daemon=True)
            thread.start()
            assert ready.wait(30), "the SMTP server did not start"
            stack.callback(thread.join)
            stack.callback(self._loop.call_soon_threadsafe, self._stop.set)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _make_certificate(self, stack):
        authority = trustme.CA()
        file = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "ca.pem"
        authority.cert_pem.write_to_path(file)
        self._trust = {"SSL_CERT_FILE": str(file)}
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(self._certificate_for).configure_cert(context)
        return context

    async def _serve(self, listener, ready):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        implicit_tls = self._tls if self.mode == "tls" else None
        server = await self._loop.create_server(self._connect, sock=listener, ssl=implicit_tls)
        ready.set()
        await self._stop.wait()
        server.close()
        for connection in self._connections:
            if connection.transport:
                connection.transport.abort()
        await asyncio.sleep(0.01)  # lets the transports close their sockets

    def _connect(self):
        starttls = self.mode == "starttls"
        options = {
            "hostname": "inbox.test",
            "tls_context": self._tls if starttls else None,
            "require_starttls": starttls,
            "authenticator": self._authenticate,
            "auth_require_tls": starttls,
        }
        self._connections.append(SMTP(self, **options | self._options))
        return self._connections[-1]

    def _authenticate(self, server, session, envelope, mechanism, data):
        login = (data.login.decode(), data.password.decode())
        self.logins.append(login)
        if self.login and login == tuple(self.login):
            return AuthResult(success=True)
        if self.drop_at == "AUTH":
            self._loop.call_soon(server.transport.close)
        # As careless as a server can be, so that tests see whether the client passes the password on.
        return AuthResult(success=False, handled=False, message=f"535 Wrong password {login[1]!a}")

    async def handle_MAIL(self, server, session, envelope, address, options):
        if self.login and not session.authenticated:
            return "530 Authentication required"
        envelope.mail_from = address
        return "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.drop_at == "RCPT":
            server.transport.abort()
        if address in self.refuse:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        action = self.after_data
        if action not in ("accept", "drop", "hold"):
            return action
        self.envelopes.append(envelope)
        self.received.set()
        if action == "drop":
            server.transport.abort()
        if action == "hold":
            await self._released.wait()
        return "250 Queued"

    async def handle_QUIT(self, server, session, envelope):
        if self.drop_at == "QUIT":
            server.transport.abort()
        return "221 Bye"
