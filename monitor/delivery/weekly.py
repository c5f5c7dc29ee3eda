"""The scheduled report: one email for each period and audience, archived as it was sent."""

from datetime import datetime

from monitor.config.model import Model
from monitor.config.root import Config
from monitor.delivery.failure import SendError, ServerError
from monitor.delivery.sending import send
from monitor.errors import InputError, RiskwatchError, UnavailableError, safe_to_show
from monitor.reports.links import alert_path, report_path
from monitor.reports.scope import WINDOWS_SHOWN
from monitor.results.slices import Slice
from monitor.results.snapshot import Snapshot
from monitor.store import archive, outbox
from monitor.store.database import Store
from monitor.store.runs import standing
from monitor.store.snapshots import load_snapshot
from monitor.text.freshness import aged, days_old


def queue_due_reports(config: Config, store: Store, now: datetime) -> int:
    """How many were put in the outbox. One model's fault is raised after the rest are done."""
    queued, faults = 0, []
    for model in config.models:
        try:
            queued += _queue(config, model, store, now) if model.report.audiences else 0
        except UnavailableError:
            raise
        except Exception as error:
            known = safe_to_show(error)
            faults.append(f'The report of "{model.name}" was not sent. {known}')
    if faults:
        raise RiskwatchError(" ".join(faults))
    return queued


def send_report_now(config: Config, model: Model, store: Store, now: datetime) -> None:
    """Not through the outbox: whoever is told of a failure will try again, and must not double it.

    The scheduled report still goes at its time.
    """
    if not model.report.audiences:
        raise InputError(f'"{model.name}" has nobody to send to. Set "to" in [models.report].')
    snapshot = _results(config, model, store, now)
    period, faults, sent = f"{archive.ON_REQUEST}{now.isoformat()}", [], []
    for site in model.report.audiences:
        message, entry, html = _write(config, model, store, snapshot, site, period, now)
        try:
            faults += [str(why) for why in send(config, message, now).values()]
        except SendError as error:
            faults.append(str(error))
            if isinstance(error, ServerError):
                break
            continue
        sent.append(site or "the whole model")
        with store.writing() as connection:
            archive.save_report(connection, entry, html)
    if faults:
        done = (
            f"Others were sent the report for {', '.join(sent)}." if sent else "Nothing was sent."
        )
        raise UnavailableError(" ".join([*faults, done]))


def _queue(config: Config, model: Model, store: Store, now: datetime) -> int:
    due = model.report.schedule.last_due(now, model.zone)
    period = due.astimezone(model.zone).date().isoformat()
    with store.reading() as connection:
        served = archive.audiences_served(connection, model.name, period, due, now)
        owed = [site for site in model.report.audiences if site not in served]
        if not owed:
            return 0
        runs = standing(connection, model.name)
    if runs.last_success is None:
        return 0
    is_old = days_old(config.service, runs.last_success.as_of, now) is not None
    if is_old and not runs.failures and now < due + config.service.interval:
        return 0  # the next run may yet bring fresh results

    snapshot = _results(config, model, store, now)
    queued = 0
    for site in owed:
        message, entry, html = _write(config, model, store, snapshot, site, period, now)
        with store.writing() as connection:
            if archive.save_report(connection, entry, html):  # else another replica was first
                outbox.abandon_thread(connection, message.thread, "A newer one replaced it.", now)
                outbox.enqueue(connection, message, now)
                queued += 1
    return queued


def _results(config: Config, model: Model, store: Store, now: datetime) -> Snapshot:
    with store.reading() as connection:
        snapshot = load_snapshot(connection, model.name, WINDOWS_SHOWN[model.window])
    if snapshot is None:
        raise InputError(f'"{model.name}" has no results yet. Run `riskwatch run` first.')
    return aged(snapshot, config.service, now)


def _write(
    config: Config,
    model: Model,
    store: Store,
    snapshot: Snapshot,
    site: str,
    period: str,
    now: datetime,
) -> tuple[outbox.Message, archive.Entry, str]:
    # Drawing is slow to load, and most calls find nothing due.
    from monitor.reports.building import build_report
    from monitor.reports.email import write_email

    focus = Slice("site", site) if site else None
    base = (config.service.public_url or "").rstrip("/")
    link = f"{base}/{report_path(model.name, focus)}" if base else None
    alert_link = (lambda one: f"{base}/{alert_path(model.name, one)}") if base else None
    html = build_report(store, model, focus=focus, alert_link=alert_link, snapshot=snapshot)
    email = write_email(model, snapshot, html, focus=focus, link=link, alert_link=alert_link)
    message = outbox.Message(
        id=outbox.message_id(["report", model.name, site], [period]),
        model=model.name,
        kind="report",
        subject=email.subject,
        body=email.text,
        recipients=model.report.audiences[site],
        mime=email.mime,
    )
    return (
        message,
        archive.Entry(model.name, site, period, now, snapshot.as_of, email.subject),
        html,
    )
