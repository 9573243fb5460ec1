"""What `fq doctor` says of schedules and notifications. It sends nothing."""

import time
from collections.abc import Sequence
from pathlib import Path

from fq.core.errors import FqError
from fq.protocol.schedules import ScheduleInfo
from fq.service.checkup import Advice
from fq.workers.notifications import outbox, sender


def check_schedules(listed: Sequence[ScheduleInfo]) -> str:
    if failing := [schedule.id for schedule in listed if schedule.state == "failing"]:
        raise Advice(f"Paused after repeated failures: {', '.join(failing[:5])}. `fq schedule show ID` says why.")
    if warning := next((schedule.warning for schedule in listed if schedule.warning), ""):
        raise Advice(warning)
    return f"{sum(schedule.state == 'active' for schedule in listed)} active" if listed else "none"


def check_notifications(addresses: Sequence[str], state_dir: Path) -> str:
    check_addresses(addresses)
    failed: dict[str, list[outbox.Delivery]] = {}
    for delivery in outbox.read_all(state_dir).values():
        if delivery.error:
            failed.setdefault(delivery.label, []).append(delivery)
    if failed:
        raise Advice("\n".join(_failures(label, failed[label]) for label in sorted(failed)))
    return ", ".join(outbox.label_of(*each) for each in enumerate(addresses)) or "off; the setting `notify` turns it on"


def check_addresses(addresses: Sequence[str], kind: type[FqError] = FqError) -> None:
    for position, fault in enumerate(sender.faults_in(addresses)):
        if fault:
            forms = "ntfy://TOPIC, mailtos://USER:PASSWORD@DOMAIN, or a webhook's https:// address"
            raise kind(f"notify, {outbox.label_of(position, addresses[position])}: {fault} Write it as {forms}.")


def _failures(label: str, deliveries: Sequence[outbox.Delivery]) -> str:
    retried = [delivery.due for delivery in deliveries if delivery.address]
    outlook = f"The next try is in {max(0, min(retried) - time.time()):.0f} s." if retried else "fq has given up."
    return f"{len(deliveries)} not delivered to {label}: {deliveries[-1].error} {outlook}"
