import socket
import ssl
import subprocess

import pytest
from aiosmtpd.smtp import AuthResult

from support.channels import Mailbox, smtp_server
from support.pipeline import incident


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
        " -keyout key.pem -out cert.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return folder / "cert.pem", context


def check_password(server, session, envelope, mechanism, given):
    matches = given.login == b"bot@example.com" and given.password.decode() in ("p@ss/word", "päss")
    return AuthResult(success=matches, handled=False)


@pytest.mark.parametrize(
    "job", ["x\r\nBcc: evil@example.com", "=?utf-8?q?x=0D=0ABcc:_evil@example.com?="]
)
def test_no_header_comes_from_data(pipeline, mail, job):
    pipeline.setenv("DBT_RCA_EMAIL_FROM", "Data <rca@example.com>")
    pipeline.fail(incident(batch="\r\n.\r\nRCPT TO:<evil@example.com>"), job=job)

    (message,) = mail.accepted
    assert mail.recipients == [["data@example.com", "oncall@example.com"]]
    assert message["From"] == "Data <rca@example.com>"
    assert "Bcc" not in message and "\n" not in message["Subject"]
    assert message.get_content_type() == "text/plain"


def test_a_temporary_refusal_is_retried_and_a_lasting_one_waits_for_the_next_run(pipeline, mail):
    mail.faults = ["451 Try again", "554 No"]
    assert "SMTP 554" in pipeline.fail().notes[0]
    assert not mail.accepted

    mail.faults = ["451 Try again"]
    assert pipeline.fail().notes == ()
    assert len(mail.accepted) == 1


def test_one_bad_address_does_not_make_the_others_hear_twice(pipeline, mail):
    pipeline.setenv("DBT_RCA_EMAIL_TO", "data@example.com,nobody@example.com")

    assert pipeline.fail().notes == ("The mail server refused the recipient nobody@example.com.",)
    pipeline.fail()
    assert mail.recipients == [["data@example.com"]]


def test_recipients_that_are_put_off_get_the_mail_later_and_the_others_once(pipeline, mail):
    everyone = [f"user{number}@example.com" for number in range(120)]
    pipeline.setenv("DBT_RCA_EMAIL_TO", ",".join(everyone))
    mail.put_off[everyone[0]] = 1

    assert pipeline.fail().notes == ()
    assert mail.recipients == [everyone[1:101], [everyone[0], *everyone[101:]]]


def test_a_recipient_that_is_put_off_for_long_hears_with_the_next_run(pipeline, mail):
    mail.put_off["oncall@example.com"] = 3
    assert "SMTP 450 for oncall@example.com" in pipeline.fail().notes[0]

    assert pipeline.fail().notes == ()
    assert "oncall@example.com" in mail.recipients[-1]


def test_a_server_that_never_greets_is_given_up_on(pipeline):
    pipeline.configure("alerts: {timeout: 0.1 seconds}")
    pipeline.setenv("DBT_RCA_EMAIL_TO", "data@example.com")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        pipeline.setenv("DBT_RCA_SMTP_URL", f"smtp://127.0.0.1:{silent.getsockname()[1]}")

        assert "the connection failed" in pipeline.fail().notes[0]


@pytest.mark.filterwarnings("ignore:Session.login_data")
@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
def test_it_logs_in_over_verified_tls(pipeline, certificate, scheme):
    file, context = certificate
    tls = {
        "smtp": {"tls_context": context, "require_starttls": True, "auth_required": True},
        "smtps": {"ssl_context": context, "auth_require_tls": False},
    }
    pipeline.setenv("DBT_RCA_EMAIL_TO", "data@example.com")
    with smtp_server(authenticator=check_password, **tls[scheme]) as mailbox:

        def notes_with(password):
            url = f"{scheme}://bot%40example.com:{password}@{mailbox.address}"
            pipeline.setenv("DBT_RCA_SMTP_URL", url)
            return "".join(pipeline.fail().notes)

        assert "certificate is not trusted" in notes_with("p%40ss%2Fword")
        pipeline.setenv("SSL_CERT_FILE", str(file))
        assert "SMTP 535" in notes_with("mistaken")
        assert notes_with("p%40ss%2Fword") == ""
        assert len(mailbox.accepted) == 1
        pipeline.succeed()
        assert "SMTP 535" in notes_with("m%C3%A4ss")
        assert notes_with("p%C3%A4ss") == ""
        assert len(mailbox.accepted) == 3


def test_a_password_is_never_sent_in_the_clear(pipeline, mail):
    pipeline.setenv("DBT_RCA_SMTP_URL", f"smtp://bot:a-password@{mail.address}")

    assert "offers no TLS" in pipeline.fail().notes[0]
    assert not mail.accepted


@pytest.mark.parametrize("url", ["127.0.0.1:25", "smtp://127.0.0.1:port", ""])
def test_a_bad_or_missing_url_is_explained(pipeline, url):
    pipeline.setenv("DBT_RCA_EMAIL_TO", "data@example.com")
    pipeline.setenv("DBT_RCA_SMTP_URL", url)

    assert ("smtp://USER" if url else "DBT_RCA_SMTP_URL is not set") in pipeline.fail().notes[0]


def test_an_accepted_mail_is_not_sent_again_when_the_goodbye_fails(pipeline, monkeypatch):
    async def shutting_down(*_):
        return "421 Shutting down"

    monkeypatch.setattr(Mailbox, "handle_QUIT", shutting_down, raising=False)
    pipeline.setenv("DBT_RCA_EMAIL_TO", "data@example.com")
    with smtp_server() as mailbox:
        pipeline.setenv("DBT_RCA_SMTP_URL", f"smtp://{mailbox.address}")

        assert (pipeline.fail().notes, len(mailbox.accepted)) == ((), 1)


def test_what_the_server_does_not_support_is_not_called_a_failed_connection(pipeline):
    pipeline.setenv("DBT_RCA_EMAIL_TO", "zoë@example.com")
    with smtp_server(enable_SMTPUTF8=False) as mailbox:
        pipeline.setenv("DBT_RCA_SMTP_URL", f"smtp://{mailbox.address}")

        assert "no address outside ASCII" in pipeline.fail().notes[0]
