"""Schemathesis against the server's own OpenAPI description."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]


@pytest.mark.parametrize("mode", GenerationMode)
def test_every_answer_is_described_and_none_is_a_server_error(server, port, mode):
    """Made-up files and ids would all be refused at the door, so real ones take their place."""
    for found in schemathesis.openapi.from_url(f"{server.url}/openapi.json").get_all_operations():
        operation = found.ok()
        if mode == GenerationMode.POSITIVE or operation.body or operation.query:
            image = server.upload(port).json()["id"]
            ids = {"image": image, "job": server.finish(server.start(image, "detect"))["id"]}
            fuzz(operation, mode, ids, port.read_bytes())
            server.http.delete(f"/v1/images/{image}")


def fuzz(operation, mode, ids, content):
    @settings(max_examples=4, suppress_health_check=[*HealthCheck], phases=[Phase.generate])
    @given(operation.as_strategy(generation_mode=mode))
    def check(case):
        case.path_parameters = {
            key: ids.get(key, value) for key, value in (case.path_parameters or {}).items()
        }
        if isinstance(case.body, dict) and "image" in case.body and "{" not in operation.path:
            case.body["image"] = content
        case.call_and_validate(checks=CHECKS, timeout=120)

    check()
