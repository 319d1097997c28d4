"""Watches a run from outside."""

import re
import urllib.request

from prometheus_client.parser import text_string_to_metric_families


def start_watched(project):
    """Start pipeline.ttl, and return the URL of its live view."""
    return re.search(r"http://\S+", project.start("pipeline.ttl", "--ui").stderr.readline())[0]


def samples(url):
    """Each metric by its name, processor and host, and its state if it has one."""
    with urllib.request.urlopen(f"{url}/metrics") as answer:
        families = text_string_to_metric_families(answer.read().decode())
    return {
        (
            sample.name,
            *(sample.labels[name] for name in ("processor", "host", "state") if name in sample.labels),
        ): sample.value
        for family in families
        for sample in family.samples
    }
