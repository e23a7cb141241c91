"""A processor that masks all but the last four characters of each document's tax number."""
import decimal
import json
import re
import sys

# A float would round long numbers. Each Decimal is encoded as a string with this prefix, and then unquoted.
NUMBER_PREFIX = "\0number:"
QUOTED_NUMBER = re.compile(r'"\\u0000number:([^"]*)"')


def encode_json(value):
    text = json.dumps(value, default=lambda number: NUMBER_PREFIX + str(number))
    return QUOTED_NUMBER.sub(r"\1", text)


sys.stdin.reconfigure(encoding="utf-8")
for line in sys.stdin:
    request = json.loads(line, parse_float=decimal.Decimal)
    doc = request["doc"]
    tax_no = doc.get("tax_no")
    if tax_no:
        doc["tax_no"] = tax_no[-4:].rjust(len(tax_no), "*")
    print(encode_json([{"id": request["id"], "doc": doc}]), flush=True)
