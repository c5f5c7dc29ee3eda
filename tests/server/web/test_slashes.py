from urllib.parse import urljoin

import pytest

from tests.server.web.conftest import visit

PUBLIC = "https://hospital.example/tools/riskwatch"


@pytest.mark.parametrize(
    ("asked", "reached"),
    [
        ("/metrics/", "/metrics"),
        ("/api/v1/models/", "/api/v1/models"),
        ("/models/a%20%28v2%29/alerts/?group=A%26E", "/models/a%20%28v2%29/alerts?group=A%26E"),
        ("/https:elsewhere.example/", "/https:elsewhere.example"),
    ],
)
def test_a_redirect_keeps_a_proxys_scheme_host_and_prefix(project, asked, reached):
    answer = visit(project).get(asked, follow_redirects=False)
    assert answer.status_code == 307
    assert urljoin(PUBLIC + asked, answer.headers["location"]) == PUBLIC + reached
