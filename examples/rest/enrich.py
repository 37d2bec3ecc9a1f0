"""Adds each order's amount in euros."""

import json
import sys
from decimal import ROUND_HALF_EVEN, Decimal
from typing import Any

EUROS_PER_UNIT = {"EUR": Decimal("1"), "NOK": Decimal("0.0862"), "USD": Decimal("0.9215")}


def enrich(order: dict[str, Any]) -> dict[str, Any]:
    rate = EUROS_PER_UNIT.get(order["currency"])
    if rate is None:
        return {"error": "custom.currency", "message": f"no rate for {order['currency']}"}
    euros = (Decimal(order["amount"]) * rate).quantize(Decimal("0.01"), ROUND_HALF_EVEN)
    return {"item": {**order, "euros": str(euros)}}


if __name__ == "__main__":
    for line in sys.stdin:
        results = [enrich(order) for order in json.loads(line)["items"]]
        print(json.dumps({"results": results}), flush=True)
