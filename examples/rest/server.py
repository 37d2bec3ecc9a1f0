"""A small paged API to read from: GET /orders?after=ID gives the next orders, oldest first."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlparse

ORDERS = 250
PAGE = 40
CURRENCIES = ("EUR", "NOK", "USD")


class Orders(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        after = int(parse_qs(urlparse(self.path).query)["after"][0])
        orders = [
            {"id": n, "amount": f"{n}.10", "currency": CURRENCIES[n % 3]}
            for n in range(after + 1, min(after + PAGE, ORDERS) + 1)
        ]
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"orders": orders}).encode())


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", int(sys.argv[1])), Orders).serve_forever()
