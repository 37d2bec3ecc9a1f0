"""Reads a paged API. Its state is a watermark: the id of the last order of the last page."""

import json
import sys
from typing import Any
from urllib.error import HTTPError
from urllib.request import urlopen


def send(line: dict[str, Any]) -> None:
    print(json.dumps(line), flush=True)


def page(api: str, after: int) -> list[dict[str, Any]]:
    with urlopen(f"{api}/orders?after={after}", timeout=30) as response:
        # A number with a fraction stays text, so that no float rounds it.
        orders: list[dict[str, Any]] = json.load(response, parse_float=str)["orders"]
        return orders


def main(api: str) -> None:
    watermark: int = json.loads(sys.stdin.readline())["state"] or 0
    try:
        while orders := page(api, watermark):
            watermark = orders[-1]["id"]
            send({"items": orders, "state": watermark})
    except OSError as error:
        # The step retries a transient failure by starting this program again, from the last committed state.
        is_refusal = isinstance(error, HTTPError) and error.code < 500 and error.code != 429
        send({"failure": "custom.http" if is_refusal else "transient.connection", "message": str(error)})


if __name__ == "__main__":
    main(sys.argv[1])
