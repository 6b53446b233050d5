"""Writes a MISP feed into a folder with PyMISP. With a second argument, one attribute is deleted."""

import json
import sys
from pathlib import Path

from pymisp import MISPEvent, MISPObject, MISPOrganisation
from pymisp.tools import feed_meta_generator

folder, is_later = Path(sys.argv[1]), len(sys.argv) > 2

event = MISPEvent()
event.uuid = "5f0c2b9e-6f0b-4c59-9d0e-0a3c1f6f2a11"
event.info = "Campaign"
event.timestamp = 1_800_000_000 + is_later
event.Orgc = MISPOrganisation()
event.Orgc.from_dict(name="Partner", uuid="0b6c4c52-0c0e-4b53-8f0e-6a3d2f1e5b22")
event.add_tag("tlp:green")
event.add_attribute("domain", "kept.example.com")
event.add_attribute("domain", "context.example.com", to_ids=False)
gone = event.add_attribute("ip-dst|port", "192.0.2.1|443")
if is_later:
    gone.delete()
sample = MISPObject("file")
sample.add_attribute("md5", "5d41402abc4b2a76b9719d911017c592")
event.add_object(sample)

(folder / f"{event.uuid}.json").write_text(json.dumps(event.to_feed(with_meta=True)))
feed_meta_generator(folder)
