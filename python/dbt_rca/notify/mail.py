"""E-mail over SMTP, as plain text so that nothing in it can be markup."""

import smtplib
import ssl
from base64 import b64encode
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from email.errors import MessageError
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from urllib.parse import SplitResult, unquote, urlsplit

from dbt_rca.domain.alerts import Message
from dbt_rca.domain.wording import listed
from dbt_rca.external.retrying import retrying
from dbt_rca.notify.card import cards
from dbt_rca.notify.undelivered import Undelivered

_MOST_ENTRIES = 50


def send(message: Message, url: str, timeout: float, sender: str, to: Sequence[str]) -> list[str]:
    """Returns the recipients that the server refused while it accepted others."""
    try:
        server = urlsplit(url)
        if server.scheme not in ("smtp", "smtps") or not server.hostname or server.port == 0:
            raise ValueError
    except ValueError:
        raise Undelivered("its URL must read smtp://USER:PASSWORD@HOST:PORT, or smtps://") from None
    mail = _compose(message, sender, to)
    waiting = [each.addr_spec for each in mail["To"].addresses]
    refused: list[str] = []

    def attempt() -> None:
        # A server may put off some recipients with a 4xx, as greylisting does, and take the rest.
        codes = _attempt(mail, waiting, server, timeout)
        refused.extend(address for address, code in codes.items() if code >= 500)
        waiting[:] = [address for address, code in codes.items() if code < 500]
        if waiting:
            reason = f"SMTP {codes[waiting[0]]} for {listed(waiting, limit=3)}"
            raise Undelivered(reason, transient=True)

    retrying(attempt)
    return refused


def _compose(message: Message, sender: str, to: Sequence[str]) -> EmailMessage:
    card = next(cards(message, _MOST_ENTRIES))
    mail = EmailMessage()
    try:
        mail["From"] = sender
        mail["To"] = ", ".join(to)
    except (ValueError, IndexError, MessageError):
        raise Undelivered("its sender or a recipient is not an e-mail address") from None
    # The library would decode an encoded word, and with it any line break inside.
    mail["Subject"] = f"[dbt-rca] {card.headline}".replace("=?", "= ?")
    mail["Date"] = formatdate(usegmt=True)
    mail["Message-ID"] = make_msgid(domain="dbt-rca.invalid")
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_content(card.as_text(), cte="quoted-printable")
    return mail


def _attempt(
    mail: EmailMessage, to: Sequence[str], server: SplitResult, timeout: float
) -> Mapping[str, int]:
    """The reply to each recipient that was not accepted."""
    try:
        with closing(_connect(server, timeout)) as smtp:
            _log_in(smtp, server)
            refused = smtp.send_message(mail, to_addrs=to)
            with suppress(OSError):  # The mail is accepted, and another attempt would repeat it.
                smtp.quit()
            return {address: code for address, (code, _) in refused.items()}
    except smtplib.SMTPNotSupportedError:
        raise Undelivered("the server takes no login, or no address outside ASCII") from None
    except smtplib.SMTPRecipientsRefused as error:
        code = min(code for code, _ in error.recipients.values()) if error.recipients else 550
        raise Undelivered(f"SMTP {code} for {listed(to, limit=3)}", transient=code < 500) from None
    except smtplib.SMTPResponseException as error:
        raise Undelivered(f"SMTP {error.smtp_code}", transient=error.smtp_code < 500) from None
    except ssl.SSLCertVerificationError:
        raise Undelivered("the server's certificate is not trusted (see SSL_CERT_FILE)") from None
    except (OSError, UnicodeError) as error:
        reason = f"the connection failed ({type(error).__name__})"
        raise Undelivered(reason, transient=True) from None


def _connect(server: SplitResult, timeout: float) -> smtplib.SMTP:
    host, port = server.hostname or "", server.port or 0
    if server.scheme == "smtps":
        return smtplib.SMTP_SSL(host, port, timeout=timeout, context=ssl.create_default_context())
    return smtplib.SMTP(host, port, timeout=timeout)


def _log_in(smtp: smtplib.SMTP, server: SplitResult) -> None:
    smtp.ehlo_or_helo_if_needed()
    if smtp.has_extn("starttls"):
        smtp.starttls(context=ssl.create_default_context())
    if not server.username:
        return
    if not isinstance(smtp.sock, ssl.SSLSocket):
        raise Undelivered("the server offers no TLS, so the password was not sent")
    user, password = unquote(server.username), unquote(server.password or "")
    if (user + password).isascii():
        smtp.login(user, password)
        return
    # AUTH PLAIN is in UTF-8, but the library encodes only ASCII.
    smtp.ehlo_or_helo_if_needed()
    plain = b64encode(f"\0{user}\0{password}".encode()).decode()
    code, reply = smtp.docmd("AUTH", f"PLAIN {plain}")
    if code != 235:
        raise smtplib.SMTPAuthenticationError(code, reply)
