"""What keeps a Maintenance from starting a node."""

import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from fleet import await_drained
from step_jobs import FIX

from lab.api import ApiError
from lab.process import free_port
from lab.prometheus import Gauge, Prometheus
from lab.waiting import to_epoch


def test_a_node_starts_only_inside_a_window_of_its_zone_and_is_seen_through_after_it(night):
    first, _ = night.pool(2)
    now = datetime.now(ZoneInfo("Asia/Kolkata")).replace(second=0, microsecond=0)

    def window(hours):
        start = now + timedelta(hours=hours)
        times = {"start": f"{start:%H:%M}", "end": f"{start + timedelta(hours=2):%H:%M}"}
        return [{"days": [f"{start:%a}"], "timeZone": "Asia/Kolkata", **times}]

    run = night.plan(windows=window(1))
    night.start()
    status = run.await_status(phase="Waiting", reason="OutsideWindow")
    assert to_epoch(status["nextWindow"]) == now.timestamp() + 3600
    night.assert_nothing_starts()
    assert first.taints() == {}

    run.edit(windows=window(-1))
    night.await_job(first)
    run.edit(windows=window(-3))
    first.reboot()
    status = run.await_status(phase="Waiting", reason="OutsideWindow", done=1)
    assert to_epoch(status["nextWindow"]) > time.time() + 6 * 86400
    night.assert_nothing_starts()


def test_a_real_prometheus_holds_it_by_an_alert_by_an_error_and_by_silence(estate, night):
    first, second = night.pool(2)
    port, gauge = free_port(), estate.enter_context(Gauge(1))
    alerts = 'ALERTS{severity="critical",alertstate="firing"}'
    run = night.plan(holdWhile=["absent(trouble)", "trouble{ &"])
    night.start(f"--prometheus-url=http://127.0.0.1:{port}")
    run.await_status(reason="Gate", saying="has no answer")

    prometheus = Prometheus(estate.folder, gauge.port, port)
    estate.callback(prometheus.kill)
    run.await_status(reason="Gate", saying="parse error")
    run.edit(holdWhile=[alerts, "trouble > 0"])
    run.await_status(reason="Gate", saying='"alertname":"Trouble"')
    night.assert_nothing_starts()

    gauge.value = 0
    night.await_job(first)
    prometheus.kill()
    first.reboot()
    run.await_status(reason="Gate", saying="has no answer", done=1)
    night.assert_nothing_starts()
    assert run.operation_on(second) == {}


def test_each_pause_and_a_node_that_is_down_for_another_reason_hold_it(estate, night):
    first, down = night.pool(2)
    down.set_ready("False")
    pause = estate.pause(reason="incident")
    run = night.plan(paused=True)
    night.start()

    run.await_status(reason="Paused", saying=run.name)
    run.edit(paused=False)
    run.await_status(reason="Paused", saying="incident")
    estate.api.delete(pause)
    run.await_status(reason="TooManyUnavailable", saying=down.name)
    night.assert_nothing_starts()
    down.set_ready("True")
    night.await_job(first)


def test_a_pause_between_the_drain_and_the_reboot_stops_the_reboot(estate, night):
    node = night.node()
    estate.blocked_pod("db", node)
    run = night.plan()
    night.start()
    run.await_phase(node, "Draining")
    pause = estate.pause()
    estate.await_renewals()
    estate.ns.remove_pod("db")
    estate.await_renewals()
    assert night.new_jobs() == []

    estate.api.delete(pause)
    await_drained(node)
    night.await_job(node)


@pytest.mark.parametrize(
    ("field", "spec"),
    [
        ("steps", {"steps": ["Rebot"]}),
        ("steps", {"steps": ["Replace", "Reboot"]}),
        ("days", {"windows": [{"days": ["tuesday"]}]}),
        ("start", {"windows": [{"start": "10pm"}]}),
        ("maxUnavailable", {"maxUnavailable": 0}),
        ("returnTimeout", {"returnTimeout": "15"}),
        ("matchExpressions", {"nodeSelector": {"matchExpressions": [{"key": "pool", "operator": "In"}]}}),
    ],
)
def test_the_crd_refuses_a_wrong_field_by_name(night, field, spec):
    with pytest.raises(ApiError, match=field):
        night.plan(**spec)


def test_what_the_crd_cannot_know_is_in_the_status_by_name_and_nothing_is_drained(estate, night):
    night.node()
    estate.api.delete(f"{estate.ns.path}/podtemplates/lifeboat-reboot")
    cases = [
        ("InvalidSpec", "timeZone", {"windows": [{"timeZone": "Europe/Berlim"}]}),
        ("InvalidSpec", "nodeSelector matches no node", {"nodeSelector": {"matchLabels": {"age": "odl"}}}),
        ("InvalidSpec", "nodeSelector", {"nodeSelector": {"labels": {"age": "old"}}}),
        ("Gate", "--prometheus-url", {"holdWhile": ["up == 0"], "steps": ["Drain"]}),
        ("MissingPrerequisite", "no PodTemplate", {"steps": ["fix"], "actions": [FIX]}),
        ("MissingPrerequisite", "rebootJob.enabled", {}),
    ]
    night.start()
    for reason, saying, spec in cases:
        run = night.plan(**spec)
        run.await_status(phase="Waiting", reason=reason, saying=saying)
        run.delete()
    night.await_no_trace()
    assert estate.requests.of("patch", "nodes") == []
