"""Runs ioc-finder and iocextract over the texts in a JSON file, and prints their values and CPU seconds as JSON."""

import json
import statistics
import sys
import time

import iocextract
from ioc_finder import find_iocs

KINDS = ["ipv4s", "ipv6s", "domains", "urls", "email_addresses", "md5s", "sha1s", "sha256s"]


def with_ioc_finder(text):
    found = find_iocs(text, parse_domain_from_email_address=False, parse_from_url_path=False)
    return [value for kind in KINDS for value in found.get(kind, [])]


def with_iocextract(text):
    return [
        *iocextract.extract_ips(text, refang=True),
        *iocextract.extract_urls(text, refang=True),
        *iocextract.extract_emails(text, refang=True),
        *iocextract.extract_md5_hashes(text),
        *iocextract.extract_sha1_hashes(text),
        *iocextract.extract_sha256_hashes(text),
    ]


def measure(read, texts, rounds):
    values = [read(text) for text in texts]
    seconds = []
    for _ in range(rounds):
        start = time.process_time()
        for text in texts:
            read(text)
        seconds.append(time.process_time() - start)
    return {"values": values, "seconds": statistics.median(seconds)}


with open(sys.argv[1], encoding="utf-8") as file:
    TEXTS = json.load(file)
PEERS = {"ioc-finder": with_ioc_finder, "iocextract": with_iocextract}
print(json.dumps({name: measure(read, TEXTS, int(sys.argv[2])) for name, read in PEERS.items()}))
