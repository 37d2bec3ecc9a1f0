"""Adds each payment's fee: one percent, and at least 0.10."""

import json
import sys
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

LEAST = Decimal("0.10")


def with_fee(payment: dict[str, Any]) -> dict[str, Any]:
    fee = (Decimal(payment["amount"]) / 100).quantize(LEAST, ROUND_HALF_UP)
    return {"item": {**payment, "fee": str(max(fee, LEAST))}}


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps({"results": [with_fee(payment) for payment in json.loads(line)["items"]]}), flush=True)
