import pytest

from support.channels import Slack, Teams, Webhook, smtp_server


def _served(service, variable):
    @pytest.fixture
    def fixture(pipeline):
        with service() as server:
            pipeline.setenv(variable, server.url)
            yield server

    return fixture


slack = _served(Slack, "DBT_RCA_SLACK_WEBHOOK")
teams = _served(Teams, "DBT_RCA_TEAMS_WEBHOOK")
webhook = _served(Webhook, "DBT_RCA_WEBHOOK")


@pytest.fixture
def mail(pipeline):
    with smtp_server(data_size_limit=1_000_000) as mailbox:
        pipeline.setenv("DBT_RCA_SMTP_URL", f"smtp://{mailbox.address}")
        pipeline.setenv("DBT_RCA_EMAIL_TO", "data@example.com, oncall@example.com")
        yield mailbox
