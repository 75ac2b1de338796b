"""A JSON webhook."""

from __future__ import annotations

import re
from base64 import b64encode
from typing import Any

import requests

from dqc_runner.alerts import wording
from dqc_runner.alerts.channels.base import Channel, Letter, Undelivered, check_url, http_failure
from dqc_runner.alerts.notices import Message, Notice

RESULT_KEYS = (
    *("rule", "table", "column", "template", "partition", "strength", "verdict", "value", "baselines"),
    *("message", "limit", "query", "bizdate"),
)
SAYS_TAKEN = re.compile(r"(?i)\b(ok|succe\w+|accepted|received|queued|created|sent|done)\b|成功")
SAYS_REFUSED = re.compile(
    r"(?i)fail|(?<!no )error|invalid|denied|refus|reject|forbid|expired|exceed|missing|unauth|unsucc|unknown"
    r"|\b(not|cannot|bad|wrong|too)\b|失败|错误|异常|无效|拒绝|过期|[不未]"
)


class Webhook(Channel):
    def check(self) -> None:
        check_url(self.settings["url"].strip(), "url")

    def send(self, message: Message, address: str, key: str, reached: set[str]) -> None:
        notices = message.alerts or message.recoveries  # the outbox keeps the two kinds apart for webhooks
        newest = max((each.finding for each in notices), key=lambda f: (f.bizdate or "", f.cyctime or ""))
        body = {
            "kind": "alert" if message.alerts else "recovery",
            "bizdate": newest.bizdate,
            "cyctime": newest.cyctime,
            "target": newest.target,
            "blocked": list(message.blocked),
            "exposures": sorted({each["name"] for n in message.alerts for each in n.finding.exposures}),
            "failed_builds": [
                {"table": each.finding.table, "message": each.finding.message}
                for each in message.alerts
                if each.finding.topic == "build"
            ],
            "results": [_result(notice) for notice in notices],
            "subject": wording.subject(message),
        }
        self._post(body, key)

    def post(self, letter: Letter, address: str, key: str) -> None:
        files = {name: b64encode(data).decode() for name, data in letter.files.items()}
        kind = "report" if files else "test"
        self._post({"kind": kind, "subject": letter.subject, "text": letter.text, "files": files}, key)

    def _post(self, body: dict[str, Any], key: str) -> None:
        headers = {name: value.strip() for name, value in self.settings.get("headers", {}).items()}
        try:
            response = requests.post(
                self.settings["url"].strip(),
                json=body,
                headers={**headers, "Idempotency-Key": key},
                timeout=self.timeout,
                allow_redirects=False,  # a redirect turns the POST into a GET that succeeds without the alert
            )
        except requests.RequestException as error:
            raise self.unreachable(error) from None
        if response.status_code >= 300:
            raise http_failure(response.status_code, response.headers, response.text)
        if _refuses(response):
            raise Undelivered(f"HTTP {response.status_code} with an error in its body: {response.text}")


def _result(notice: Notice) -> dict[str, Any]:
    found = notice.finding
    result = {name: getattr(found, name) for name in RESULT_KEYS}
    if found.topic != "rule":
        result.update(rule=found.topic, template=found.topic)
    if notice.rows:
        result["bad_rows"] = [dict(zip(notice.rows[0], row, strict=True)) for row in notice.rows[1:]]
    return {**result, "rejected": found.rejected, "waived": False, "repeat": notice.kind == "repeat"}


def _refuses(response: requests.Response) -> bool:
    """DingTalk and WeCom (`errcode`), Feishu (`code`) and Slack (`ok`) refuse inside an HTTP 200."""
    try:
        answer = response.json()
    except ValueError:
        return False
    if not isinstance(answer, dict):
        return False
    errcode = _number(answer.get("errcode"))
    if answer.get("ok") is False or answer.get("success") is False or errcode not in (0, 200):
        return True
    code, said = _number(answer.get("code")), str(answer.get("msg"))
    if "msg" not in answer or code == 0 or 200 <= code < 300:
        return False
    # `code` has no agreed meaning: 1 and 10000 are success to some services, so their words decide.
    return bool(SAYS_REFUSED.search(said) or not (0 < code < 400 or SAYS_TAKEN.search(said)))


def _number(value: object) -> int:
    return int(str(value)) if re.fullmatch(r"-?[0-9]{1,30}", str(value)) else 0
