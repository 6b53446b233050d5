"""Loads every event of a MISP feed with PyMISP, and prints each one's attributes."""
import json
import sys

import requests
from pymisp import MISPEvent

session = requests.Session()
session.trust_env = False
events = []
for uuid, entry in session.get(f"{sys.argv[1]}/manifest.json").json().items():
    event = MISPEvent(strict_validation=False)
    event.load(session.get(f"{sys.argv[1]}/{uuid}.json").json())
    assert event.uuid == uuid and int(event.timestamp.timestamp()) == entry["timestamp"]
    for each in event.attributes:
        assert each.type in event.describe_types["category_type_mappings"][each.category]
    events.append([[each.type, each.value, each.to_ids, each.deleted] for each in event.attributes])
print(json.dumps(events))
