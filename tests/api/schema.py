"""Makes the JSON Schema from the types: python -m tests.api.schema > docs/messages.schema.json"""

import json
from typing import get_args

import msgspec

from fvdevice.api.messages import Done, Failed, Health, Progress, Prompt, Verdict, Working
from fvdevice.daemon.server import AnyRequest

SENT = Verdict | Health | Prompt | Working | Progress | Done | Failed


def schema():
    requests = {kind: get_args(kind.__orig_bases__[0]) for kind in get_args(AnyRequest)}
    types = [SENT, *(each for kind, replies in requests.items() for each in (kind, *replies))]
    (sent, *parts), definitions = msgspec.json.schema_components(types)
    table = {
        kind.__struct_config__.tag: dict(
            zip(["request", "progress", "result"], parts[3 * n : 3 * n + 3], strict=True)
        )
        for n, kind in enumerate(requests)
    }
    for reply, part in ("Progress", "progress"), ("Done", "result"):
        choices = {json.dumps(row[part]): row[part] for row in table.values()}
        definitions[reply]["properties"]["data"] = {"anyOf": list(choices.values())}
    return json.loads(json.dumps({**sent, "x-requests": table, "$defs": definitions}))


if __name__ == "__main__":
    print(json.dumps(schema(), indent=1))
